package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/simulated"
	"ridgeline/internal/simulated/network"
	"ridgeline/internal/suites/fabric"
)

// This file measures how well the fabric suite names faults, on simulated fleets. A design is a fleet's size, cabling and routing.
// Each seed of each design runs twice: healthy, and with one fault of each kind. A round is one set of pairs of nodes, and a step one
// set of measurements that run at once.

const maxRounds = 16

// blameOptions say which simulated fleets to run.
type blameOptions struct {
	firstSeed    uint64
	seeds, rails int
	// nodes is one of fleetDesigns, or 0 for all.
	nodes int
}

// A fleetDesign is a size of fleet, and how it is cabled.
type fleetDesign struct {
	nodes int
	network.Design
}

var fleetDesigns = []fleetDesign{
	{32, network.Design{NodesPerLeaf: 8}},
	{128, network.Design{NodesPerLeaf: 16}},
	{1024, network.Design{NodesPerLeaf: 32, LeavesPerPod: 8}},
}

// topologies are the kinds of topology file that the seeds get in turn. Half of the seeds get none.
var topologies = []simulated.TopologyFile{simulated.NoTopology, simulated.TopologyConf, simulated.NoTopology, simulated.IBNetDiscover}

// A faultTarget is a kind of fault, and the share of them that must be named.
type faultTarget struct {
	kind  simulated.Kind
	share float64
}

var faultTargets = []faultTarget{
	{simulated.SlowNIC, 0.99}, {simulated.SlowSending, 0.99}, {simulated.SlowReceiving, 0.99}, {simulated.DeadPort, 0.99},
	{simulated.DownPort, 0.99}, {simulated.SlowHost, 0.99}, {simulated.Unreachable, 0.99}, {simulated.FlappingLink, 0.99},
	{simulated.SlowPath, 0.95}, {simulated.LostUplinks, 0.95}, {simulated.SlowGPU, 0.95},
}

// A blameTrial is one seed of one design: a healthy fleet, and the same with one fault of each kind.
type blameTrial struct {
	fleet simulated.Fleet
	// failed says that the healthy fleet has a failure, and incomplete that it has a finding that keeps it from passing.
	failed, incomplete bool
	// planted are the kinds of fault in the faulty fleet, and named those that a finding named. falselyFailed says that a healthy part
	// of that fleet was failed.
	planted, named []simulated.Kind
	falselyFailed  bool
	// rounds is the greater of the two runs'.
	rounds, healthySteps, faultySteps int
}

func (t *blameTrial) run(ctx context.Context) error {
	healthy, err := t.fleet.Run(ctx, fabric.Request{})
	if err != nil {
		return err
	}
	isFailure := func(f record.Finding) bool { return f.Level == record.Fail }
	t.failed = slices.ContainsFunc(healthy.Findings, isFailure)
	t.incomplete = slices.ContainsFunc(healthy.Findings, func(f record.Finding) bool { return f.Incomplete })
	t.rounds = healthy.Rounds()
	t.healthySteps = healthy.Steps

	t.fleet.Plant(len(faultTargets), partition.Keys(faultTargets, func(target faultTarget) simulated.Kind { return target.kind })...)
	faulty, err := t.fleet.Run(ctx, fabric.Request{})
	for _, fault := range t.fleet.Faults {
		// A path that never met a healthy partner was not planted.
		if fault.Kind == simulated.SlowPath && fault.Other.Host == "" {
			continue
		}
		t.planted = append(t.planted, fault.Kind)
		if slices.ContainsFunc(faulty.Findings, func(f record.Finding) bool { return t.fleet.Names(f, fault) }) {
			t.named = append(t.named, fault.Kind)
		}
	}
	t.falselyFailed = t.fleet.FalselyBlamed(partition.Filter(faulty.Findings, isFailure)) != nil
	t.rounds = max(t.rounds, faulty.Rounds())
	t.faultySteps = faulty.Steps
	return err
}

// blameInFleets takes simulated fleets through the real planner and judge. It logs each design's result as it has it.
func (o blameOptions) blameInFleets(ctx context.Context) (line string, missed bool, err error) {
	// A trial keeps little memory and discards a lot, so fewer collections save a quarter of the time.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var all []blameTrial
	for _, design := range fleetDesigns {
		if o.nodes != 0 && o.nodes != design.nodes {
			continue
		}
		for _, design.Oversubscription = range []int{1, 2, 4} {
			for _, design.Routing = range []network.Routing{network.ECMP, network.Adaptive} {
				trials, err := o.runDesign(ctx, design)
				if err != nil {
					return "", false, err
				}
				log.Printf("%d nodes, %d:1, %s: %s", design.nodes, design.Oversubscription, design.Routing, describeDesign(trials))
				all = append(all, trials...)
			}
		}
	}
	if all == nil {
		return "", false, fmt.Errorf("no design has %d nodes", o.nodes)
	}
	table, missed := blameTable(all)
	lastSeed := o.firstSeed + uint64(o.seeds) - 1
	return fmt.Sprintf("simulated, %s, seeds %d to %d\n%s", human.Plural(o.rails, "rail"), o.firstSeed, lastSeed, table), missed, nil
}

func (o blameOptions) runDesign(ctx context.Context, design fleetDesign) ([]blameTrial, error) {
	trials := make([]blameTrial, o.seeds)
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for i := range trials {
		seed := o.firstSeed + uint64(i)
		fleet := simulated.HealthyFleet(design.nodes, o.rails, seed)
		fleet.Design = design.Design
		fleet.GPUs = true
		fleet.Topology = topologies[seed%uint64(len(topologies))]
		trials[i].fleet = fleet
		all.Go(func() error { return trials[i].run(ctx) })
	}
	return trials, all.Wait()
}

// describeDesign gives the median steps, and the seeds that went wrong.
func describeDesign(trials []blameTrial) string {
	var healthy, faulty []int
	var wrong []string
	for _, t := range trials {
		healthy = append(healthy, t.healthySteps)
		faulty = append(faulty, t.faultySteps)
		for _, kind := range t.planted {
			if !slices.Contains(t.named, kind) {
				wrong = append(wrong, fmt.Sprintf("%d missed a %s", t.fleet.Seed, kind))
			}
		}
		if t.failed || t.falselyFailed {
			wrong = append(wrong, fmt.Sprintf("%d failed a healthy part", t.fleet.Seed))
		} else if t.incomplete {
			wrong = append(wrong, fmt.Sprintf("%d was incomplete when healthy", t.fleet.Seed))
		}
	}
	slices.Sort(healthy)
	slices.Sort(faulty)
	steps := fmt.Sprintf("%d steps when healthy, and %d with faults", healthy[len(healthy)/2], faulty[len(faulty)/2])
	return human.Join("; seed ", steps, strings.Join(wrong, ", "))
}

// blameTable has a column for each size of fleet.
func blameTable(all []blameTrial) (table string, missed bool) {
	bySize := partition.By(all, func(t blameTrial) int { return t.fleet.Nodes })
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name, target string, cell func([]blameTrial) (text string, miss bool)) {
		fmt.Fprint(columns, "\t", name)
		for _, trials := range bySize {
			own, miss := cell(trials)
			fmt.Fprint(columns, "\t", own)
			missed = missed || miss
		}
		fmt.Fprintln(columns, "\t"+target)
	}
	countRow := func(name, target string, counts func(blameTrial) bool) {
		row(name, target, func(trials []blameTrial) (string, bool) {
			count := len(partition.Filter(trials, counts))
			return fmt.Sprintf("%d of %d", count, len(trials)), count > 0 && target != ""
		})
	}
	namedRow := func(name string, target faultTarget, chosen func(blameTrial) bool) {
		row(name, human.Percent(target.share), func(trials []blameTrial) (string, bool) {
			planted := partition.Filter(trials, func(t blameTrial) bool { return chosen(t) && slices.Contains(t.planted, target.kind) })
			named := partition.Filter(planted, func(t blameTrial) bool { return slices.Contains(t.named, target.kind) })
			return fmt.Sprintf("%d of %d", len(named), len(planted)), float64(len(named)) < target.share*float64(len(planted))
		})
	}
	row("nodes", "target", func(trials []blameTrial) (string, bool) { return fmt.Sprint(trials[0].fleet.Nodes), false })
	countRow("healthy fleets that failed", "0", func(t blameTrial) bool { return t.failed })
	countRow("healthy fleets that were incomplete", "", func(t blameTrial) bool { return t.incomplete })
	countRow("faulty fleets with a healthy part failed", "0", func(t blameTrial) bool { return t.falselyFailed })
	for _, target := range faultTargets {
		if target.kind != simulated.LostUplinks {
			namedRow(string(target.kind), target, func(blameTrial) bool { return true })
			continue
		}
		namedRow(string(target.kind)+", with a topology", target, func(t blameTrial) bool { return t.fleet.Topology != simulated.NoTopology })
		namedRow(string(target.kind)+", inferred", target, func(t blameTrial) bool { return t.fleet.Topology == simulated.NoTopology })
	}
	row("most rounds", fmt.Sprint(maxRounds), func(trials []blameTrial) (string, bool) {
		most := slices.MaxFunc(trials, func(a, b blameTrial) int { return a.rounds - b.rounds }).rounds
		return fmt.Sprint(most), most > maxRounds
	})
	columns.Flush()
	return text.String(), missed
}
