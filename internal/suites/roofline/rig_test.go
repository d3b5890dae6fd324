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
			if c.Effort = (measure.Effort{}); c.Kernel == record.Peak {
				ceilings = append(ceilings, c)
			} else {
				kernels = append(kernels, c)
			}
		}
	}
	return ceilings, kernels
}

func measureOn(d device.Device, c Case) []record.Record {
	return must(measureHere(c, func(string, int) (device.Device, error) { return d, nil }))
}

// expectRight runs each implementation once and checks it, with no timing, which a sanitizer could not do.
func expectRight(t *testing.T, d device.Device, c Case) {
	t.Helper()
	trial, err := beginTrial(c, d)
	if err != nil {
		t.Fatalf("%s: %v", c.Title(), err)
	}
	defer trial.close()
	for _, e := range trial.entrants {
		if e.status != record.OK {
			t.Errorf("%s %s: %s: %s", c.Title(), e.impl, e.status, e.reason)
		}
	}
}
