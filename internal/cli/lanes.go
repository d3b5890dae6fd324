package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"ridgeline/internal/cluster"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/stage"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

// A nodePlanner plans suites for the devices of one node. It is called for every node at once.
type nodePlanner func(targets []suite.Target) ([]suite.Plan, error)

// planNodes starts a plan for suites that take one device at a time. What is left out is noted in the given suite's name.
// Each machine gets a lane, which the nodes that share it take in turn.
func planNodes(ctx context.Context, workers *cluster.Pool, selection worker.Selection, suiteName string, planNode nodePlanner) (p plan, targets []suite.Target, err error) {
	surveys, err := worker.SurveyDevices(ctx, workers, selection)
	if err != nil {
		return p, nil, err
	}
	suites, failures := make([][]suite.Plan, len(surveys)), make([]error, len(surveys))
	var (
		all     sync.WaitGroup
		indices []int
	)
	for i, s := range surveys {
		targets, p.inventory, p.notes = append(targets, s.Targets...), append(p.inventory, s.Node), append(p.notes, s.Records(suiteName)...)
		indices = append(indices, i)
		all.Go(func() {
			if suites[i], failures[i] = planNode(slices.Clone(s.Targets)); failures[i] != nil && len(surveys) > 1 {
				failures[i] = fmt.Errorf("on %s, %w", s.Node.Host, failures[i])
			}
		})
	}
	all.Wait()
	for _, machine := range partition.By(indices, func(i int) string { return cmp.Or(surveys[i].Machine, surveys[i].Node.Host) }) {
		var lane stage.Lane
		for _, i := range machine {
			if lane.Hosts, lane.Suites = append(lane.Hosts, surveys[i].Node.Host), append(lane.Suites, suites[i]...); len(machine) > 1 {
				p.inventory[i].Facts = map[string]string{record.FactMachine: lane.Hosts[0]}
			}
		}
		p.lanes = append(p.lanes, lane)
	}
	return p, targets, cmp.Or(failures...)
}

// planOneSuite is planNodes for a command of one suite.
func planOneSuite[S suite.Plan](ctx context.Context, workers *cluster.Pool, selection worker.Selection, name string, newPlan func([]suite.Target) (S, error)) (plan, error) {
	p, _, err := planNodes(ctx, workers, selection, name, func(targets []suite.Target) ([]suite.Plan, error) {
		cases, err := newPlan(targets)
		return []suite.Plan{cases}, err
	})
	return p, err
}
