package measure

import "time"

const (
	// batchLength is how long the device is left to itself between two readings.
	batchLength = 100 * time.Millisecond
	// One untimed call for every leadIn timed ones keeps a GPU at work while the host queues those.
	leadIn = 16
)

// A Load keeps a device at work, in batches of calls that it sizes as it goes.
type Load struct {
	// Time is a Harness's.
	Time   func(launch Launch, calls int) (time.Duration, error)
	Launch Launch
	Sensor Sensor
	// call is how long the last one took.
	call time.Duration
}

// A Interval is a Load's work over some time.
type Interval struct {
	// Calls were timed, and took Timed between them. Elapsed is by the host's clock.
	Calls          int64
	Timed, Elapsed time.Duration
	Conditions     Conditions
	// Sensed is false where there are no Conditions.
	Sensed bool
}

// Sustain makes at least one call. Beside an error, it returns the work until then.
func (l *Load) Sustain(length time.Duration) (s Interval, err error) {
	var series Series
	for start := time.Now(); err == nil && (s.Calls == 0 || s.Elapsed < length); s.Elapsed = time.Since(start) {
		calls := 1
		if l.call > 0 {
			calls = max(1, min(int(min(batchLength, length-s.Elapsed)/l.call), maxCalls))
		}
		var took time.Duration
		if took, err = l.batch(calls); err == nil {
			l.call = max(took/time.Duration(calls), time.Nanosecond)
			s.Calls, s.Timed = s.Calls+int64(calls), s.Timed+max(took, time.Nanosecond)
			series.Readings = append(series.Readings, l.Sensor.ReadSensors())
		}
	}
	s.Conditions, s.Sensed = series.Conditions()
	return s, err
}

func (l *Load) batch(calls int) (time.Duration, error) {
	for range calls / leadIn {
		if err := l.Launch(); err != nil {
			return 0, err
		}
	}
	return l.Time(l.Launch, calls)
}
