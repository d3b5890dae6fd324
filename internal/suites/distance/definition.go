package distance

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// Definition is the suite, for the registry.
var Definition = suite.Definition{
	Suite:   results.Suite,
	Rules:   results.Rules,
	Views:   results.Views,
	Command: newCommand,
	Stage:   suite.FixedStage(presetPlanner),
	Serve:   func(handlers cluster.Handlers, backends suite.Backends) { Serve(handlers, backends.Open) },
}

// presetPlanner serves both `run` and the suite's own command, which differ only in their preset.
var presetPlanner = suite.Planner{
	WholeNode: true,
	PerDevice: func(run suite.RunState, targets []suite.Target) (suite.Plan, error) {
		return NewPlan(Request{Preset: run.Preset, Seed: run.Seed}, targets)
	},
}
