package measure

import "time"

const (
	// batchLength is how long the device works between two readings of its sensors.
	batchLength = 100 * time.Millisecond
	// A batch starts with one untimed call for every leadIn timed ones. They keep a GPU busy while the host queues the timed calls.
	leadIn = 16
)

// A Load keeps a device busy, as in a burn-in. It runs batches of calls, and sizes each from the speed of the one before.
type Load struct {
	// Time calls a launch back to back and returns the total time.
	Time   func(launch Launch, calls int) (time.Duration, error)
	Launch Launch
	Sensor Sensor
	// Pulsed leaves the device idle for half of the time, in pulses that every process of a node starts and ends together.
	Pulsed bool
	// call is the duration of one call in the last batch.
	call time.Duration
}

// An Interval is the work that a Load did in one call of Sustain.
type Interval struct {
	// Calls is the number of timed calls, and Timed their total time. Elapsed is the whole interval, by the host's clock.
	Calls          int64
	Timed, Elapsed time.Duration
	Conditions     Conditions
	// HasConditions is false if no sensor could be read.
	HasConditions bool
}

// Sustain runs the load for length, and for at least one call. With an error, it also returns the work done until then.
func (l *Load) Sustain(length time.Duration) (s Interval, err error) {
	var series Series
	start := time.Now()
	for s.Calls == 0 || s.Elapsed < length {
		remaining := length - s.Elapsed
		if l.Pulsed {
			on, off := nextPulse(time.Now())
			if s.Calls > 0 && time.Until(on) >= remaining {
				time.Sleep(remaining)
				s.Elapsed = time.Since(start)
				break
			}
			sleepUntil(on)
			remaining = min(length-time.Since(start), time.Until(off))
		}
		calls := l.batchSize(remaining)
		var took time.Duration
		took, err = l.batch(calls)
		if err != nil {
			s.Elapsed = time.Since(start)
			break
		}
		l.call = max(took/time.Duration(calls), time.Nanosecond)
		s.Calls += int64(calls)
		s.Timed += max(took, time.Nanosecond)
		series.Readings = append(series.Readings, l.Sensor.ReadSensors())
		s.Elapsed = time.Since(start)
	}
	s.Conditions, s.HasConditions = series.Conditions()
	return s, err
}

// batchSize returns how many calls fit in the next batch.
func (l *Load) batchSize(remaining time.Duration) int {
	if l.call == 0 {
		return 1
	}
	fit := int(min(batchLength, remaining) / l.call)
	return max(1, min(fit, maxCalls))
}

func (l *Load) batch(calls int) (time.Duration, error) {
	for range calls / leadIn {
		if err := l.Launch(); err != nil {
			return 0, err
		}
	}
	return l.Time(l.Launch, calls)
}
