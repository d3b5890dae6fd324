package roofline

import (
	"testing"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
)

func TestAGPUsTheoryIsAtItsRatedClock(t *testing.T) {
	h100 := op.Info{Kind: op.CUDA, ClockMHz: 2000, Arithmetic: []op.Arithmetic{{Unit: op.FMA, DType: op.F32, FLOPsPerClock: 2 * 128 * 132}}}
	ceiling := &trial{Case: Case{DType: op.F32, Ceiling: Ceiling{Unit: op.FMA}}, info: h100}
	for _, seenMHz := range []float64{0, 345, 2000, 2200} {
		if got := ceiling.theoretical(measure.Conditions{Reading: measure.Reading{ClockMHz: seenMHz}}); got != 67584 {
			t.Errorf("at %v MHz, theory is %v GFLOP/s", seenMHz, got)
		}
	}
}
