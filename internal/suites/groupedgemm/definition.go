package groupedgemm

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/suites/groupedgemm/results/torchao"
)

// Definition is the suite, for the registry.
var Definition = suite.Definition{
	Suite:    results.Suite,
	Rules:    results.Rules,
	Views:    results.Views,
	Importer: &torchao.Importer,
	Command:  newCommand,
	Stage:    suite.FixedStage(suite.Planner{PerDevice: planPreset, CPUOnRequest: true}),
	Serve:    func(handlers cluster.Handlers, backends suite.Backends) { Serve(handlers, backends.Open) },
}

// planPreset plans the suite's part of `run` on one node.
func planPreset(run suite.RunState, targets []suite.Target) (suite.Plan, error) {
	request := Request{Preset: run.Preset, Seed: run.Seed}
	return suite.GPUsSideBySide(targets, func(t suite.Target) (suite.Plan, error) { return NewPlan(request, []suite.Target{t}) })
}
