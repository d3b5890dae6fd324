package roofline

import (
	"testing"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline/results"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openCPU(t *testing.T) device.Device {
	d := must(cpu.Open(0))
	t.Cleanup(d.Close)
	return d
}

func openGPU(t *testing.T) device.Device {
	_, err := cuda.Count()
	cudatest.SkipWithout(t, err)
	d := must(cuda.Open(0))
	t.Cleanup(d.Close)
	return d
}

func targetOf(d device.Device) suite.Target {
	return suite.Target{Host: "here", Info: d.Info(), Supports: d.Supports}
}

// casesOf plans a request, and returns its ceilings and its kernels, each to be sampled as briefly as can be.
func casesOf(t *testing.T, r Request, targets ...suite.Target) (ceilings, kernels []Case) {
	t.Helper()
	plan, err := NewPlan(r, targets)
	if err != nil {
		t.Fatal(err)
	}
	for _, batch := range plan.Batches {
		for _, c := range batch {
			c.Effort = (measure.Effort{})
			if c.Kernel == results.Peak {
				ceilings = append(ceilings, c)
			} else {
				kernels = append(kernels, c)
			}
		}
	}
	return ceilings, kernels
}

func openerOf(d device.Device) suite.Opener {
	return func(string, int) (device.Device, error) { return d, nil }
}

func measureOn(d device.Device, c Case) []record.Record { return must(measureHere(c, openerOf(d))) }

// expectRight runs each implementation once and checks its result. It times nothing, so that it can run under compute-sanitizer.
func expectRight(t *testing.T, d device.Device, c Case) {
	t.Helper()
	trial, err := c.beginTrial(openerOf(d))
	if err != nil {
		t.Fatalf("%s: %v", c.Title(), err)
	}
	defer trial.Close()
	for _, candidate := range trial.Candidates {
		// cuBLAS has FP8 only for aligned rows.
		unaligned := c.DType == device.FP8 && c.Size%16 != 0
		refused := unaligned && candidate.Impl == device.Vendor && candidate.Status == record.Skipped
		if !candidate.OK() && !refused {
			t.Errorf("%s %s: %s: %s", c.Title(), candidate.Impl, candidate.Status, candidate.Reason)
		}
	}
}
