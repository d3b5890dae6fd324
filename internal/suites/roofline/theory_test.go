package roofline

import (
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline/results"
	"ridgeline/internal/workload"
)

func TestTheoreticalPeakUsesTheRatedClock(t *testing.T) {
	gpu := device.Info{
		Kind:       device.CUDA,
		ClockMHz:   2000,
		Arithmetic: []device.Arithmetic{{Unit: device.FMA, DType: device.F32, FLOPsPerClock: 2 * 128 * 132}},
	}
	c := Case{Kernel: results.Peak, DType: device.F32, Ceiling: Ceiling{Unit: device.FMA}}
	ceiling := &trial{Case: c, Trial: &workload.Trial{Info: gpu, Problem: c.problem()}}
	for _, seenMHz := range []float64{0, 345, 2000, 2200} {
		series := measure.Series{Seconds: []float64{1}, Readings: []measure.Reading{{ClockMHz: seenMHz}}}
		got := ceiling.recordOf(&workload.Candidate{Candidate: suite.Candidate{Status: record.OK, Series: series}}).Metrics
		if got[record.TheoreticalGFLOPs] != 67584 || got["rated_clock_mhz"] != 2000 || got[record.ClockMHz] != seenMHz {
			t.Errorf("at %v MHz: %v", seenMHz, got)
		}
	}
}
