package measure

import (
	"math"
	"testing"
	"time"
)

func TestLockstepIsPacedByTheSlowestRank(t *testing.T) {
	for _, c := range []struct {
		slowest        time.Duration
		pace           LockstepConfig
		calls, samples int
	}{
		{10 * time.Microsecond, LockstepConfig{Budget: time.Hour}, 128, minSamples},
		{10 * time.Microsecond, LockstepConfig{Calls: 20}, 20, minSamples},
		{10 * time.Microsecond, LockstepConfig{MinCalls: 20}, 128, minSamples},
		{4 * time.Millisecond, LockstepConfig{MinCalls: 20}, 20, minSamples},
		{12 * time.Millisecond, LockstepConfig{MinCalls: 20}, 8, minSamples},
		{2 * time.Second, LockstepConfig{MinCalls: 20}, minLongCalls, minSlowSamples},
		{4 * time.Millisecond, LockstepConfig{MinCalls: 20, Calls: 1}, 1, minSamples},
		{2 * time.Second, LockstepConfig{}, 1, minSlowSamples},
	} {
		// This rank is quick, and the time of its slow peer arrives through Max.
		lastCalls := 0
		seconds, calls, err := Lockstep{
			LockstepConfig: c.pace,
			Time: func(calls int) ([]time.Duration, error) {
				lastCalls = calls
				return []time.Duration{time.Duration(calls) * time.Microsecond}, nil
			},
			Max: func(float64) (float64, error) { return float64(lastCalls) * c.slowest.Seconds(), nil },
		}.Sample()
		if err != nil || calls != c.calls || len(seconds[0]) != c.samples || math.Abs(seconds[0][0]-1e-6) > 1e-12 {
			t.Errorf("%+v: %d calls, %v, %v", c, calls, seconds, err)
		}
	}
}

func TestFitRecoversLatencyAndBandwidthOrDeclines(t *testing.T) {
	fit := func(first, last float64) (Fit, bool) {
		var bytes, seconds []float64
		for size, noise := first, 0.02; size <= last; size, noise = 4*size, -noise {
			bytes = append(bytes, size)
			seconds = append(seconds, (20e-6+size/100e9)*(1+noise))
		}
		return FitTransfer(bytes, seconds)
	}
	f, ok := fit(8, 1<<33)
	recovered := math.Abs(f.Latency/20e-6-1) <= 0.02 && math.Abs(f.Bandwidth/100e9-1) <= 0.02
	if !ok || !recovered || f.WorstError < 0.01 || f.WorstError > 0.04 {
		t.Errorf("%+v", f)
	}
	for _, sizes := range [][2]float64{{8, 4096}, {1 << 28, 1 << 34}, {1 << 20, 1 << 22}} {
		if f, ok := fit(sizes[0], sizes[1]); ok {
			t.Errorf("%v cannot show both latency and bandwidth, and gave %+v", sizes, f)
		}
	}
}
