package groupedgemm

import (
	"slices"
	"testing"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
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
	cudatest.SkipWithout(t, d.Supports(device.Grouped{Recipe: device.RecipeBF16}.Name(), device.BF16, device.Tuned))
	return d
}

func casesOf(t *testing.T, r Request, target suite.Target) []Case {
	t.Helper()
	plan, err := NewPlan(r, []suite.Target{target})
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(plan.Batches...)
}

// caseOn returns a case with every recipe and implementation that the device offers, and the shortest sampling.
// Without offsets, the rows are split among the groups at random.
func caseOn(t *testing.T, d device.Device, s Shape, offsets ...int32) Case {
	t.Helper()
	r := Request{Seed: 1, Shapes: []Shape{s}, Offsets: offsets}
	r.Recipes = slices.DeleteFunc(slices.Clone(device.Recipes), func(recipe device.Recipe) bool {
		return recipe.Check(s.N, s.K, true) != nil
	})
	c := casesOf(t, r, suite.Target{Host: "here", Info: d.Info(), Supports: d.Supports})[0]
	c.Effort = measure.Effort{}
	return c
}

func measureOn(d device.Device, c Case) []record.Record {
	trial := must(newTrial(c, d))
	defer trial.close()
	return trial.run()
}

// A distortion replaces the normal random value that an input element would have. stream says which input it is.
type distortion = func(stream uint64, index int64, normal float64) float64

// expectRight runs each entry once and checks its result. It times nothing, so that it can run under compute-sanitizer.
func expectRight(t *testing.T, d device.Device, c Case, distort distortion) []*candidate {
	t.Helper()
	trial := must(newTrial(c, d))
	defer trial.close()
	trial.distort = distort
	must(0, trial.load(results.FwdBwd))
	for _, entry := range c.Entries {
		e := trial.addCandidate(entry)
		e.Release()
		// cuBLASLt's block scales need a multiple of 4 rows in each group.
		refused := entry == Entry{device.FP8Block, device.Vendor} && e.Status == record.Skipped
		if !e.OK() && !refused {
			t.Errorf("%v, %s, %v: %s: %s", c.Shape, c.Rule, entry, e.Status, e.Reason)
		}
	}
	return suite.Passing(trial.candidates)
}
