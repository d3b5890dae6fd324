package runner

import (
	"cmp"
	"errors"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A groupStage is a suite whose ranks wait for each other. One bad node would slow every measurement of it,
// so when its turn comes it is planned again, without the nodes that earlier suites found bad.
type groupStage struct {
	stage Stage
	state suite.RunState
	// earlierSuites are the names of those that run before it.
	earlierSuites []string
	deviceSets    []suite.DeviceSet
	// skipsCPU leaves out the set of CPUs, with a note.
	skipsCPU bool
	// sites are those that take part, and shrink as nodes are left out. plans are for the current sites.
	sites   []suite.Site
	plans   []suite.Plan
	started bool
}

// planGroup plans the stage at that index. It fails only if both the suite and the devices were asked for by name.
func (r *runner) planGroup(index int, sites []suite.Site, cpus hostCPUs) (suite.Plan, error) {
	stage := r.stages[index]
	g := &groupStage{
		stage:         stage,
		state:         r.state(stage),
		earlierSuites: stageNames(r.stages[:index]),
		deviceSets:    r.DeviceSets(),
		sites:         slices.Clone(sites),
	}
	if len(g.deviceSets) == 0 {
		g.deviceSets = defaultDeviceSets(sites)
		needsCPU := func(site suite.Site) bool { return !cpus.isOptional(stage.Name, site.Host) }
		g.skipsCPU = stage.Planner.CPUOnRequest && !slices.ContainsFunc(sites, needsCPU)
	}
	if err := g.plan(); err != nil && stage.Named && len(r.Devices) > 0 {
		return nil, err
	}
	return &deferredPlan{workers: r.Workers, plan: g.next, expected: remainingCases(g.plans)}, nil
}

// defaultDeviceSets returns the GPUs, if any node has some, and then the CPUs.
func defaultDeviceSets(sites []suite.Site) []suite.DeviceSet {
	if slices.ContainsFunc(sites, func(s suite.Site) bool { return len(s.GPUs) > 0 || s.GPUsOnBus > 0 }) {
		return []suite.DeviceSet{suite.AllGPUs, suite.AllCPUs}
	}
	return []suite.DeviceSet{suite.AllCPUs}
}

// next returns the stage's plans at its first call. At a later call, it returns new plans if a node was lost during the last ones.
func (g *groupStage) next(stored []record.Record) []suite.Plan {
	anyLost := slices.ContainsFunc(g.sites, func(s suite.Site) bool { return !s.Connected() })
	if g.started && !anyLost {
		return nil
	}
	g.started = true
	before := len(g.sites)
	notes := g.dropBadNodes(g.state.Judge.Unfit(g.state.Snapshot(stored), g.earlierSuites))
	if len(g.sites) < before {
		_ = g.plan() // its notes say why
	}
	return append([]suite.Plan{notePlan(notes...)}, g.plans...)
}

// dropBadNodes removes the sites that are lost, or whose host has a fault. It returns a note for each host that it drops for a fault.
func (g *groupStage) dropBadNodes(faults map[string]string) []record.Record {
	// If every node is bad, none is dropped for that: they can still be compared with each other.
	anyHealthy := slices.ContainsFunc(g.sites, func(s suite.Site) bool { return s.Connected() && faults[s.Host] == "" })
	var kept []suite.Site
	var notes []record.Record
	noted := map[string]bool{}
	for _, site := range g.sites {
		fault := faults[site.Host]
		if site.Connected() && (fault == "" || !anyHealthy) {
			kept = append(kept, site)
			continue
		}
		if fault == "" || noted[site.Host] {
			continue
		}
		noted[site.Host] = true
		why := &device.UnavailableError{What: "it was left out of the group, because " + fault}
		note := suite.LeftOut(g.stage.Name, record.Place{Host: site.Host}, why)
		note.Details = map[string]string{record.DetailFoundBad: fault}
		notes = append(notes, note)
	}
	g.sites = kept
	return notes
}

// plan plans each set of devices on the current sites. A set that cannot run gets a note, and the first such error is returned.
func (g *groupStage) plan() error {
	g.plans = nil
	if len(g.sites) == 0 {
		return nil
	}
	var firstErr error
	for _, devices := range g.deviceSets {
		if g.skipsCPU && devices.Kind == suite.AllCPUs.Kind {
			g.plans = append(g.plans, notePlan(cpuLeftOut(g.stage.Name, g.sites[0].Host)))
			continue
		}
		setup, err := g.stage.Planner.Group(g.state, slices.Clone(g.sites), devices)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			at := record.Place{Host: g.sites[0].Host, Device: devices.Kind}
			setup = suite.Setup{Notes: []record.Record{suite.LeftOut(g.stage.Name, at, asSkip(err))}}
		}
		if len(setup.Notes) > 0 {
			g.plans = append(g.plans, notePlan(setup.Notes...))
		}
		g.plans = append(g.plans, setup.Plans...)
	}
	return firstErr
}

// asSkip turns bad input into a reason to skip. Under `run`, a size or a count that does not fit was the preset's choice.
func asSkip(err error) error {
	if errors.As(err, new(suite.BadInput)) {
		return &device.UnavailableError{What: err.Error()}
	}
	return err
}
