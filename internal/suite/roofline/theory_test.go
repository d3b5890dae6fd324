package roofline

import (
	"testing"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

func TestAGPUsTheoryIsAtItsRatedClock(t *testing.T) {
	gpu := op.Info{Kind: op.CUDA, ClockMHz: 2000, Arithmetic: []op.Arithmetic{{Unit: op.FMA, DType: op.F32, FLOPsPerClock: 2 * 128 * 132}}}
	c := Case{Kernel: result.Peak, DType: op.F32, Ceiling: Ceiling{Unit: op.FMA}}
	ceiling := &trial{Case: c, info: gpu, problem: c.problem()}
	for _, seenMHz := range []float64{0, 345, 2000, 2200} {
		series := measure.Series{Seconds: []float64{1}, Readings: []measure.Reading{{ClockMHz: seenMHz}}}
		got := ceiling.recordOf(&entrant{status: result.OK, series: series}).Metrics
		if got[result.TheoreticalGFLOPs] != 67584 || got["rated_clock_mhz"] != 2000 || got[result.ClockMHz] != seenMHz {
			t.Errorf("at %v MHz: %v", seenMHz, got)
		}
	}
}
