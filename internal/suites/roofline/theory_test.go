package roofline

import (
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

func TestAGPUsTheoryIsAtItsRatedClock(t *testing.T) {
	gpu := device.Info{Kind: device.CUDA, ClockMHz: 2000, Arithmetic: []device.Arithmetic{{Unit: device.FMA, DType: device.F32, FLOPsPerClock: 2 * 128 * 132}}}
	c := Case{Kernel: record.Peak, DType: device.F32, Ceiling: Ceiling{Unit: device.FMA}}
	ceiling := &trial{Case: c, info: gpu, problem: c.problem()}
	for _, seenMHz := range []float64{0, 345, 2000, 2200} {
		series := measure.Series{Seconds: []float64{1}, Readings: []measure.Reading{{ClockMHz: seenMHz}}}
		got := ceiling.recordOf(&entrant{status: record.OK, series: series}).Metrics
		if got[record.TheoreticalGFLOPs] != 67584 || got["rated_clock_mhz"] != 2000 || got[record.ClockMHz] != seenMHz {
			t.Errorf("at %v MHz: %v", seenMHz, got)
		}
	}
}
