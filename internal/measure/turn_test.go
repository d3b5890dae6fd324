package measure

import (
	"strings"
	"testing"
	"time"
)

func TestATurnIsTimedAtItsSubjectsOwnClock(t *testing.T) {
	var d simulatedDevice
	// Until a subject has had the device for ten calls, it runs at half speed.
	lagging := func(name string, call time.Duration) Launch {
		return d.launch(name, func() time.Duration {
			if log := d.log.String(); len(log) > 1 && !strings.HasSuffix(log, strings.Repeat(name, min(10, len(log)))) {
				return 2 * call
			}
			return call
		})
	}
	series := interleave(t, Harness{
		Time:   d.time,
		Effort: Effort{Turn: 100 * time.Millisecond},
	}, lagging("A", time.Millisecond), lagging("B", 2*time.Millisecond))
	if ratio := Speedup(series[0], series[1]); ratio.Low != 2 || ratio.High != 2 || series[0].Calls != 60 {
		t.Errorf("%+v, from samples of %d calls", ratio, series[0].Calls)
	}
}

func TestATurnKeepsASampleWithinItsLimits(t *testing.T) {
	for call, want := range map[time.Duration]int{time.Microsecond: 32, time.Second: 1} {
		var d simulatedDevice
		h := Harness{Time: d.time, MaxCalls: 32, Effort: Effort{Turn: 40 * time.Millisecond}}
		if s := interleave(t, h, d.launch("", always(call)))[0]; s.Calls != want || s.Seconds[0] != call.Seconds() {
			t.Errorf("calls of %v: %d in a sample, of %v s each", call, s.Calls, s.Seconds[0])
		}
	}
}
