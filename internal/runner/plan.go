package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"ridgeline/internal/device"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

// This file plans a suite's own command, and has the parts of planning that `run` shares with it.

// A runPlan is all that a run will do.
type runPlan struct {
	inventory    []record.Node
	expectations record.Expectations
	// state is the first reading of the nodes, and notes are the records of what is left out.
	state, notes []record.Record
	// lanes run first, and then plans. resumable and lost become the Executor's Resumable and Lost.
	lanes     []Lane
	plans     []suite.Plan
	resumable bool
	lost      func(host, during string) record.Record
	// recordCount sums the RecordCount of the suites' setups, and started collects their Started functions.
	recordCount int
	started     []func(record.Directory)
	// stageEnds and hostCPUs are for `run`.
	stageEnds stageEnds
	hostCPUs  hostCPUs
}

// state returns what a stage's planner may know of the run.
func (r *runner) state(stage Stage) suite.RunState {
	return suite.RunState{
		Options:  r.Options,
		Workers:  r.Workers,
		Earlier:  r.run.Records,
		Failures: r.Failures,
		Judge:    r.Judge,
		Snapshot: r.snapshot,
		Selected: stage.Selected,
		Named:    stage.Named,
	}
}

// planSuite plans a suite's own command. Unlike `run`, it fails for anything that cannot be planned.
func (r *runner) planSuite(ctx context.Context) (*runPlan, error) {
	stage := r.stages[0]
	planner := stage.Planner
	if planner.Load != nil {
		if err := planner.Load(ctx); err != nil {
			return nil, err
		}
	}
	query := worker.Query{
		Selection: worker.Selection{Devices: r.Devices, Threads: planner.Threads},
		Targets:   stage.needsTargets(),
		Sites:     stage.Scope == record.Group,
	}
	if planner.CPUOnly {
		query.Devices = []string{device.CPU}
	}
	plan := new(runPlan)
	descriptions, err := r.describeNodes(ctx, plan, query, stage.Name)
	if err != nil {
		return nil, err
	}

	state := r.state(stage)
	var setup suite.Setup
	switch stage.Scope {
	case record.PerDevice:
		err = plan.addLanes(descriptions, func(targets []suite.Target) ([]suite.Plan, error) {
			cases, err := planner.PerDevice(state, targets)
			return []suite.Plan{cases}, err
		})
	case record.PerNode:
		setup, err = planner.PerNode(state, allTargets(descriptions))
	case record.Pairs:
		setup, err = planner.Pairs(ctx, state)
	case record.Group:
		var devices suite.DeviceSet
		devices, err = r.OneDeviceSet()
		if err == nil {
			setup, err = planner.Group(state, worker.Sites(r.Workers, descriptions), devices)
		}
	}
	plan.add(setup)
	return plan, err
}

func (s Stage) needsTargets() bool { return s.Scope == record.PerDevice || s.Scope == record.PerNode }

func stageNames(stages []Stage) []string {
	var names []string
	for _, stage := range stages {
		names = append(names, stage.Name)
	}
	return names
}

// describeNodes asks each node what it has, if the query needs anything, and starts the plan's inventory.
// Unusable devices are noted in the name of the given suite.
func (r *runner) describeNodes(ctx context.Context, plan *runPlan, query worker.Query, suiteName string) ([]worker.Description, error) {
	if !query.Targets && !query.Sites {
		return nil, nil
	}
	descriptions, err := worker.Describe(ctx, r.Workers, query)
	if err != nil {
		return nil, err
	}
	for _, description := range descriptions {
		plan.inventory = append(plan.inventory, description.Node)
		plan.notes = append(plan.notes, description.Records(suiteName)...)
	}
	return descriptions, nil
}

func allTargets(descriptions []worker.Description) []suite.Target {
	var targets []suite.Target
	for _, description := range descriptions {
		targets = append(targets, description.Targets...)
	}
	return targets
}

// addLanes calls planNode for all nodes at once. Each machine gets a lane, which the nodes that share it take in turn.
func (p *runPlan) addLanes(descriptions []worker.Description, planNode func([]suite.Target) ([]suite.Plan, error)) error {
	plans := make([][]suite.Plan, len(descriptions))
	errs := make([]error, len(descriptions))
	indices := make([]int, len(descriptions))
	var group sync.WaitGroup
	for i, description := range descriptions {
		indices[i] = i
		group.Go(func() {
			plans[i], errs[i] = planNode(slices.Clone(description.Targets))
			if errs[i] != nil && len(descriptions) > 1 {
				errs[i] = fmt.Errorf("on %s, %w", description.Node.Host, errs[i])
			}
		})
	}
	group.Wait()

	machineOf := func(i int) string { return cmp.Or(descriptions[i].Machine, descriptions[i].Node.Host) }
	for _, machine := range partition.By(indices, machineOf) {
		var lane Lane
		for _, i := range machine {
			lane.Hosts = append(lane.Hosts, descriptions[i].Node.Host)
			lane.Suites = append(lane.Suites, plans[i]...)
			if len(machine) > 1 {
				p.inventory[i].Facts[record.FactMachine] = lane.Hosts[0]
			}
		}
		p.lanes = append(p.lanes, lane)
	}
	return cmp.Or(errs...)
}

// add appends a suite's setup.
func (p *runPlan) add(setup suite.Setup) {
	p.plans = append(p.plans, setup.Plans...)
	p.notes = append(p.notes, setup.Notes...)
	p.recordCount += setup.RecordCount
	p.addParts(setup.Nodes)
	if setup.Expectations != nil {
		p.expectations = *setup.Expectations
	}
	if setup.Started != nil {
		p.started = append(p.started, setup.Started)
	}
}

// addParts merges into the inventory the devices and facts that a suite found by itself, and any node that was not described.
func (p *runPlan) addParts(nodes []record.Node) {
	indexByHost := map[string]int{}
	for i, node := range p.inventory {
		indexByHost[node.Host] = i
	}
	for _, node := range nodes {
		i, known := indexByHost[node.Host]
		if !known {
			p.inventory = append(p.inventory, node)
			continue
		}
		described := p.inventory[i]
		node.Devices = append(described.Devices, node.Devices...)
		node.Bus = described.Bus
		if described.Facts != nil {
			maps.Copy(described.Facts, node.Facts)
			node.Facts = described.Facts
		}
		p.inventory[i] = node
	}
}
