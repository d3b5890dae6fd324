package measure

import (
	"cmp"
	"math"
	"time"
)

// Under a power cap, a GPU's clock depends on the kernel that it runs. Kernels that are compared there take long turns (Effort.Turn),
// so that each is timed at its own clock. A turn is some untimed calls, the lead, and then one timed sample.

// untimedShare is the part of a turn that is not timed. A power cap takes tens of milliseconds to react to a change of load,
// so the start of a turn still runs at the previous subject's clock.
const untimedShare = 0.4

// A lead is the untimed calls before a sample, and how long they keep the device.
type lead struct {
	calls  int
	length time.Duration
}

func (h Harness) callLimit() int { return cmp.Or(h.MaxCalls, maxCalls) }

// warmInTurns warms a subject up, and resizes its lead and its sample after each turn as the clock settles.
func (h Harness) warmInTurns(s *subject) error {
	start := time.Now()
	for {
		took, err := h.takeTurn(s)
		if err != nil {
			return err
		}
		call := max(took/time.Duration(s.Calls), time.Microsecond)
		inTurn := float64(h.Turn) / float64(call)
		s.Calls = min(max(int(math.Round(inTurn*(1-untimedShare))), 1), h.callLimit())
		// Limit the lead. Calls that are short enough to reach this limit draw too little power to change the clock.
		s.lead.calls = min(max(int(math.Round(inTurn))-s.Calls, 0), 8*h.callLimit())
		s.lead.length = call * time.Duration(s.lead.calls)
		if time.Since(start) >= h.Warmup {
			return nil
		}
	}
}

// takeTurn runs the lead and times one sample. The sample is queued while the lead still runs, so the device never idles.
func (h Harness) takeTurn(s *subject) (time.Duration, error) {
	start := time.Now()
	for range s.lead.calls {
		if err := s.launch(); err != nil {
			return 0, err
		}
	}
	// The sensor is read when the sample is queued. Wait for most of the lead, so that the reading shows this subject's clock.
	if s.lead.calls > 0 && h.Sensor != nil {
		time.Sleep(s.lead.length*2/3 - time.Since(start))
	}
	return h.Time(s.launch, s.Calls)
}
