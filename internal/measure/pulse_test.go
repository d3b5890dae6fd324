package measure

import (
	"testing"
	"time"
)

func TestPulsesFollowTheWallClock(t *testing.T) {
	base := time.Unix(1_800_000_000, 0) // a second of the longest period
	for now, want := range map[int][2]int{
		0: {0, 500}, 499: {0, 500}, 500: {1000, 1125}, 1130: {1250, 1375}, 1900: {2000, 2025}, 3012: {3010, 3015}, 3996: {4000, 4500},
	} {
		start, end := nextPulse(base.Add(time.Duration(now) * time.Millisecond))
		if got := [2]int{int(start.Sub(base).Milliseconds()), int(end.Sub(base).Milliseconds())}; got != want {
			t.Errorf("at %d ms: %v, want %v", now, got, want)
		}
	}
}

type noSensor struct{}

func (noSensor) ReadSensors() Reading { return Reading{} }

// A busy machine can delay a batch, so the test checks only that no batch starts before the next pulse.
func TestAPulsedLoadWaitsForEachPulse(t *testing.T) {
	var due time.Time
	batches := 0
	load := Load{Pulsed: true, Sensor: noSensor{}, Launch: func() error { return nil }}
	load.Time = func(Launch, int) (time.Duration, error) {
		if early := time.Until(due); early > 0 {
			t.Errorf("batch %d is %v early", batches, early)
		}
		batches++
		_, end := nextPulse(time.Now())
		sleepUntil(end)
		due, _ = nextPulse(end)
		return time.Millisecond, nil
	}
	for batches < 3 {
		if s, err := load.Sustain(50 * time.Millisecond); err != nil || s.Calls == 0 || s.Elapsed < 50*time.Millisecond {
			t.Fatalf("%+v, %v", s, err)
		}
	}
}
