package measure

import (
	"cmp"
	"math"
	"time"
)

// leadShare of a turn is not timed. A power cap takes tens of milliseconds to answer a change of load,
// so the start of a turn runs at the last subject's clock.
const leadShare = 0.4

// A lead is the untimed calls before a sample, and how long they keep the device.
type lead struct {
	calls  int
	length time.Duration
}

func (h Harness) mostCalls() int { return cmp.Or(h.MostCalls, maxCalls) }

// warmInTurns fits the turn to the subject anew after each one, as its clock settles.
func (h Harness) warmInTurns(s *subject) error {
	for start := time.Now(); ; {
		took, err := h.takeTurn(s)
		if err != nil {
			return err
		}
		call := max(took/time.Duration(s.Calls), time.Microsecond)
		inTurn := float64(h.Turn) / float64(call)
		s.Calls = min(max(int(math.Round(inTurn*(1-leadShare))), 1), h.mostCalls())
		// Calls so short that many more would fit draw too little power to move the clock.
		s.lead.calls = min(max(int(math.Round(inTurn))-s.Calls, 0), 8*h.mostCalls())
		s.lead.length = call * time.Duration(s.lead.calls)
		if time.Since(start) >= h.Warmup {
			return nil
		}
	}
}

// takeTurn queues the sample while its lead is still running, so that the device gets no rest between the two.
func (h Harness) takeTurn(s *subject) (time.Duration, error) {
	start := time.Now()
	for range s.lead.calls {
		if err := s.launch(); err != nil {
			return 0, err
		}
	}
	// The sensor is read as a sample is queued, and by now sees this subject's clock.
	if s.lead.calls > 0 && h.Sensor != nil {
		time.Sleep(s.lead.length*2/3 - time.Since(start))
	}
	return h.Time(s.launch, s.Calls)
}
