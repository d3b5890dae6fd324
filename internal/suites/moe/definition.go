package moe

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/moe/results"
	"ridgeline/internal/suites/moe/results/pplx"
)

// Definition is the suite, for the registry.
var Definition = suite.Definition{
	Suite:    results.Suite,
	Rules:    results.Rules,
	Views:    results.Views,
	Importer: &pplx.Importer,
	Command:  newCommand,
	Stage:    suite.FixedStage(suite.Planner{Group: planPreset, CPUOnRequest: true}),
	Serve:    func(handlers cluster.Handlers, backends suite.Backends) { Serve(handlers, backends.OpenDispatcher) },
}

// planPreset plans the suite's part of `run` on one set of devices.
func planPreset(run suite.RunState, sites []suite.Site, devices suite.DeviceSet) (suite.Setup, error) {
	request := PresetRequest(devices.Kind, run.Preset == suite.Quick)
	request.GPUs = devices.GPUs
	request.Seed = run.Seed
	request.Timeout = run.Timeout
	request.Interface = run.Interface
	return planWithNotes(request, sites)
}

// planWithNotes plans the request, with a record for each part of it that cannot run on these sites.
func planWithNotes(request Request, sites []suite.Site) (suite.Setup, error) {
	cases, err := NewPlan(request, sites)
	if err != nil {
		return suite.Setup{}, err
	}
	setup := suite.Setup{Plans: []suite.Plan{cases}}
	at := record.Place{Host: sites[0].Host, Device: request.Kind}
	for _, why := range cases.Notes {
		setup.Notes = append(setup.Notes, suite.LeftOut(results.Suite.Name, at, why))
	}
	return setup, nil
}
