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
	Stage:   suite.FixedStage(suite.Planner{WholeNode: true, PerDevice: planSideBySide}),
	Serve:   func(handlers cluster.Handlers, backends suite.Backends) { Serve(handlers, backends.Open) },
}

// presetPlanner serves the suite's own command, which measures one device at a time.
var presetPlanner = suite.Planner{
	WholeNode: true,
	PerDevice: func(run suite.RunState, targets []suite.Target) (suite.Plan, error) {
		return NewPlan(Request{Preset: run.Preset, Seed: run.Seed}, targets)
	},
}

// planSideBySide plans the suite's part of `run` on one node.
func planSideBySide(run suite.RunState, targets []suite.Target) (suite.Plan, error) {
	return Request{Preset: run.Preset, Seed: run.Seed}.steps(targets)
}
