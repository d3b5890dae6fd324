package runner

import (
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

func TestACPUIsOptionalOnlyWhereNothingNeedsIt(t *testing.T) {
	cpu := record.Device{Name: record.CPU, Class: record.ClassCPU, Model: "Xeon"}
	gpu := record.Device{Name: "cuda:0", Class: record.ClassGPU, Model: "H200"}
	inventory := []record.Node{{Host: "gpu", Devices: []record.Device{cpu, gpu}}, {Host: "plain", Devices: []record.Device{cpu}}}
	expecting := func(model string) *record.Expectations {
		return &record.Expectations{Baselines: []record.Baseline{{Suite: "toy", Model: model}}}
	}
	for name, c := range map[string]struct {
		flags    []string
		expected *record.Expectations
		optional bool
	}{
		"by default":            {optional: true},
		"with the suite named":  {flags: []string{"--suite", "toy"}, optional: true},
		"with the CPU named":    {flags: []string{"--device", "cpu,cuda"}},
		"with the GPU expected": {expected: expecting("H200"), optional: true},
		"with the CPU expected": {expected: expecting("Xeon")},
	} {
		for _, scope := range []record.Scope{record.PerDevice, record.Group} {
			r := &runner{Config: Config{
				Judge:    judge.Judge{Suites: []judge.Suite{{Suite: record.Suite{Name: "toy", Scope: scope}}}},
				Manifest: record.Manifest{Command: append([]string{"ridgeline", "run"}, c.flags...)},
				Expected: c.expected,
			}}
			cpus := r.hostCPUsOf(inventory)
			if cpus.isOptional("toy", "gpu") != c.optional || cpus.isOptional("toy", "plain") {
				t.Errorf("%s, in scope %d: %+v", name, scope, cpus)
			}
		}
	}
}
