package collective

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/collective/results"
)

// Definition is the suite, for the registry.
var Definition = suite.Definition{
	Suite:    results.Suite,
	Rules:    results.Rules,
	Views:    results.Views,
	Importer: &results.Importer,
	Command:  newCommand,
	Stage:    suite.FixedStage(suite.Planner{Group: planPreset}),
	PlanLoad: planLoad,
	Serve:    func(handlers cluster.Handlers, backends suite.Backends) { Serve(handlers, backends.OpenCommunicator) },
}

// planPreset plans the suite's part of `run` on one set of devices.
func planPreset(run suite.RunState, sites []suite.Site, devices suite.DeviceSet) (suite.Setup, error) {
	request := PresetRequest(devices.Kind, run.Preset == suite.Quick)
	request.GPUs = devices.GPUs
	request.Seed = run.Seed
	request.Interface = run.Interface
	return planWithNarrowing(run, request, sites, 0)
}

// planWithNarrowing plans the request, and then the search for the slow nodes behind any slow result of at least minBytes.
// The request of `run` is followed by each node's own all-reduce.
func planWithNarrowing(run suite.RunState, request Request, sites []suite.Site, minBytes int64) (suite.Setup, error) {
	cases, err := NewPlan(request, sites)
	if err != nil {
		return suite.Setup{}, err
	}
	narrowing := cases.Narrowing(sites, func(stored []record.Record, wholeGroup *record.Record) (bool, float64) {
		if record.ParamsAs[results.Params](wholeGroup).Bytes < minBytes {
			return false, 0
		}
		return run.Judge.NeedsNarrowing(run.Snapshot(stored), wholeGroup)
	})
	narrowing.Baselines = run.Failures.Baselines()
	plans := []suite.Plan{cases, narrowing}
	if request.Optional && needsNodeAllReduce(cases.job) {
		nodeSums, err := planNodeAllReduce(cases.job, sites)
		if err != nil {
			return suite.Setup{}, err
		}
		plans = append(plans, nodeSums)
	}
	return suite.Setup{Plans: plans}, nil
}
