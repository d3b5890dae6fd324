package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

// This file plans `ridgeline run`, which runs several suites. Each suite is a stage.
// The PerDevice stages run in lanes, one for each machine and all in parallel.
// The other stages then run in turn over the whole fleet.

// planAll plans `run`. If a node stops answering meanwhile, it starts again without that node,
// which is then reported in the same way as one that was never reached.
func (r *runner) planAll(ctx context.Context) (*runPlan, error) {
	for {
		plan, err := r.planReachedNodes(ctx)
		noAnswer, isNodesFault := errors.AsType[worker.NoAnswerError](err)
		if !isNodesFault || ctx.Err() != nil || len(r.Workers.Nodes()) == 1 {
			return plan, err
		}
		r.Workers.Drop(noAnswer.Host, noAnswer.Cause)
	}
}

func (r *runner) planReachedNodes(ctx context.Context) (*runPlan, error) {
	query := worker.Query{Selection: worker.Selection{Devices: r.Devices}}
	// Unusable devices are noted in the name of the first suite that would have measured them.
	var firstDeviceSuite string
	anyReached := len(r.Workers.Agents()) > 0
	for i, stage := range r.stages {
		if !stage.Selected || !anyReached {
			continue
		}
		if stage.needsTargets() && !query.Targets {
			query.Targets = true
			firstDeviceSuite = stage.Name
		}
		if stage.Scope == record.Group && !r.isPast(i) {
			query.Sites = true
		}
	}
	plan := &runPlan{resumable: true, lost: r.lostNodeRecorder()}
	descriptions, err := r.describeNodes(ctx, plan, query, firstDeviceSuite)
	if err != nil {
		return nil, err
	}
	plan.hostCPUs = r.hostCPUsOf(plan.inventory)
	if query.Targets {
		planNode := func(targets []suite.Target) ([]suite.Plan, error) { return r.planNode(plan, targets) }
		if err := plan.addLanes(descriptions, planNode); err != nil {
			return nil, err
		}
	}
	setups, err := r.planFleetStages(ctx, descriptions, plan.hostCPUs)
	if err != nil {
		return nil, err
	}
	for i, setup := range setups {
		plan.add(setup)
		if len(setup.Plans) > 0 {
			plan.plans = append(plan.plans, r.watchAfter(r.stages[i], "")...)
			plan.plans = append(plan.plans, plan.stageEnds.marker(r.stages[i].Name))
		}
	}
	plan.notes = append(plan.notes, r.missingGPUs(plan.inventory)...)
	return plan, nil
}

// planNode plans the PerDevice suites for one node. In a fleet, a suite that cannot be planned there becomes an error record.
func (r *runner) planNode(whole *runPlan, nodeTargets []suite.Target) ([]suite.Plan, error) {
	var plans []suite.Plan
	for _, stage := range r.stages {
		if stage.Scope != record.PerDevice || !stage.Selected {
			continue
		}
		targets := r.targetsFor(stage, nodeTargets)
		if len(targets) == 0 {
			continue
		}
		host := targets[0].Host
		state := r.state(stage)
		state.CPUIsOptional = whole.hostCPUs.isOptional(stage.Name, host)
		if state.CPUIsOptional && stage.Planner.CPUOnRequest && slices.ContainsFunc(targets, isCPU) {
			plans = append(plans, notePlan(cpuLeftOut(stage.Name, host)))
			targets = slices.DeleteFunc(targets, isCPU)
		}
		plan, err := stage.Planner.PerDevice(state, targets)
		if err != nil && len(r.Workers.Hosts()) == 1 {
			return nil, err
		}
		if err != nil {
			plan = notePlan(suite.LeftOut(stage.Name, record.Place{Host: host}, errors.New(err.Error())))
		}
		plans = append(plans, plan)
		plans = append(plans, r.watchAfter(stage, host)...)
		plans = append(plans, whole.stageEnds.marker(stage.Name))
	}
	return plans, nil
}

func isCPU(target suite.Target) bool { return target.Name == record.CPU }

// planFleetStages returns a setup for each stage, which is empty for those that run in lanes.
func (r *runner) planFleetStages(ctx context.Context, descriptions []worker.Description, cpus hostCPUs) ([]suite.Setup, error) {
	setups := make([]suite.Setup, len(r.stages))
	sites := worker.Sites(r.Workers, descriptions)
	for i, stage := range r.stages {
		if stage.Scope != record.Group || !stage.Selected || len(sites) == 0 || r.isPast(i) {
			continue
		}
		plan, err := r.planGroup(i, sites, cpus)
		if err != nil {
			return nil, err
		}
		setups[i].Plans = []suite.Plan{plan}
	}

	// The others are planned from last to first, so that each knows whether any work follows it.
	followed := false
	for i, stage := range slices.Backward(r.stages) {
		state := r.state(stage)
		state.Followed = followed
		var err error
		switch {
		case stage.Scope == record.Pairs:
			// It is planned even if a resumed run has finished it, since planning finds the ports and the notes.
			setups[i], err = stage.Planner.Pairs(ctx, state)
			if r.isPast(i) {
				setups[i].Plans = nil
			}
		case stage.Scope == record.PerNode && stage.Selected && !r.isPast(i):
			setups[i], err = stage.Planner.PerNode(state, r.targetsFor(stage, allTargets(descriptions)))
		}
		if err != nil {
			return nil, err
		}
		followed = followed || len(setups[i].Plans) > 0
	}
	return setups, nil
}

// targetsFor returns the targets that a stage measures: all of them, or in a retest those that failed.
// A suite that compares a node's devices with each other retests the whole node.
func (r *runner) targetsFor(stage Stage, targets []suite.Target) []suite.Target {
	wholeNode := stage.Planner.WholeNode || stage.Scope == record.PerNode
	var chosen []suite.Target
	for _, target := range targets {
		var part record.Device
		if !wholeNode {
			part = record.Device{Name: target.Name, Facts: target.Facts}
		}
		if r.Failures.Covers(stage.Name, target.Host, part) {
			chosen = append(chosen, target)
		}
	}
	return chosen
}

// lostNodeRecorder returns an Executor's Lost, from the first suite that records unreachable nodes.
func (r *runner) lostNodeRecorder() func(host, during string) record.Record {
	for _, stage := range r.stages {
		if unreachable := stage.Planner.Unreachable; unreachable != nil {
			return func(host, during string) record.Record {
				return unreachable(host, fmt.Errorf("the connection to it was lost during %s", during))
			}
		}
	}
	return nil
}
