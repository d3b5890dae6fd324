package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/stage"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin"
	"ridgeline/internal/suites/distance"
	"ridgeline/internal/suites/fabric"
	"ridgeline/internal/suites/groupedgemm"
	"ridgeline/internal/suites/roofline"
	"ridgeline/internal/worker"
)

// deviceStages need no more than one node.
var deviceStages = record.Stages[:4]

// A runPlanner plans `run`.
type runPlanner struct {
	runFlags
	in      *invocation
	workers *cluster.Pool
	links   fabric.Request
	// earlier are the records of the run that is resumed.
	earlier []record.Record
}

// plan starts again without any node that stops answering meanwhile, so that it is a finding like one that never did.
func (r runPlanner) plan(ctx context.Context) (plan, error) {
	for {
		p, err := r.planReached(ctx)
		silent, blamed := errors.AsType[worker.NoAnswerError](err)
		if !blamed || ctx.Err() != nil || len(r.workers.Nodes()) == 1 {
			return p, err
		}
		r.workers.Drop(silent.Host, silent.Cause)
	}
}

func (r runPlanner) planReached(ctx context.Context) (p plan, err error) {
	hosts, anyReached := r.workers.Hosts(), len(r.workers.Agents()) > 0
	var targets []suite.Target
	if first := slices.IndexFunc(deviceStages, r.wants); first >= 0 && anyReached {
		if p, targets, err = planNodes(ctx, r.workers, r.selection, deviceStages[first], r.planNode); err != nil {
			return p, err
		}
	}
	var groups plan
	if anyReached {
		if groups, err = r.planGroups(ctx); err != nil {
			return p, err
		} else if p.inventory == nil {
			p.inventory = groups.inventory
		}
	}
	if named := slices.Contains(r.suites, record.Fabric) || r.config != ""; (r.wants(record.Fabric) && len(hosts) > 1 || named) && r.failed.Has(record.Fabric) {
		r.links.Earlier, r.links.Focus = r.earlier, r.failed.Hosts(record.Fabric)
		r.links.Baselines = r.failed.Baselines()
		if err = r.in.addFabric(ctx, r.workers, hosts, r.links, &p); r.isPast(record.Fabric) {
			p.suites = nil
		}
	} else {
		p.notes = append(p.notes, fabric.Absence(r.workers, r.wants(record.Fabric))...)
	}
	p.suites = append(p.suites, groups.suites...)
	if r.wants(record.BurnIn) && !r.isPast(record.BurnIn) {
		request := burnin.Request{Duration: r.burnIn, Seed: r.seed, Timeout: r.timeout, Settle: len(p.suites) > 0, Earlier: r.earlier}
		p.suites = slices.Insert(p.suites, 0, suite.Plan(burnin.NewPlan(request, r.chosen(record.BurnIn, targets))))
	}
	p.parent = r.retest
	p.failed = r.failed
	p.expectations.Figures = r.figures
	p.expectations.Inherited = r.failed.Baselines()
	p.notes = append(p.notes, r.vanished(p.inventory)...)
	p.resumable, p.lost = true, func(host, during string) record.Record {
		return fabric.Unreachable(host, fmt.Errorf("the connection to it was lost during %s", during))
	}
	return p, err
}

// vanished has an error for each GPU that a resumed run began with and has no longer, since its cases are not planned again.
func (r runPlanner) vanished(nodes []record.Node) (notes []record.Record) {
	if r.resume == "" {
		return nil
	}
	now := map[string][]record.Device{}
	for _, node := range nodes {
		now[node.Host] = node.Devices
	}
	for _, lost := range r.workers.Unreached() {
		delete(now, lost.Host)
	}
	for _, node := range r.in.manifest.Inventory {
		for _, was := range node.Devices {
			devices, reached := now[node.Host]
			if reached && record.IsGPU(was.Name) && !hasSamePart(devices, was) {
				at := record.Place{Host: node.Host, Device: was.Name}
				notes = append(notes, worker.LeftOut(record.Stages[slices.IndexFunc(record.Stages, r.wants)], at, fmt.Errorf("%v was gone when the run was resumed", at)))
			}
		}
	}
	return notes
}

// hasSamePart is false where another GPU has taken the name, since the name's records would then be of two parts.
func hasSamePart(devices []record.Device, was record.Device) bool {
	name, found := record.Node{Devices: devices}.Find(was.Name, was.Identity())
	return found && name == was.Name
}

// isPast says that the run which is resumed had gone on to a later stage. This one is not planned again, since a node that
// has gone meanwhile would make all its cases new.
func (r runPlanner) isPast(name string) bool {
	later := record.Stages[slices.Index(record.Stages, name)+1:]
	return slices.ContainsFunc(record.SinceReconnection(r.earlier), func(e record.Record) bool {
		return (e.Ends != "" || e.OnLink()) && slices.Contains(later, e.Suite)
	})
}

// chosen leaves out what a retest has no doubt of. The suites that compare a node's devices with each other take them all.
func (r runPlanner) chosen(name string, targets []suite.Target) []suite.Target {
	return slices.DeleteFunc(slices.Clone(targets), func(t suite.Target) bool {
		device := record.Device{Name: t.Name, Facts: t.Facts}
		if name == record.Distance || name == record.BurnIn {
			device = record.Device{}
		}
		return !r.wants(name) || !r.failed.Covers(name, t.Host, device)
	})
}

// planNode costs a fleet only the one node's suite, where that cannot be planned.
func (r runPlanner) planNode(all []suite.Target) (suites []suite.Plan, err error) {
	breadth := suite.Standard
	if r.quick {
		breadth = suite.Quick
	}
	for _, name := range record.Stages[:3] {
		var cases suite.Plan
		targets := r.chosen(name, all)
		switch {
		case len(targets) == 0:
			continue
		case name == record.Roofline:
			cases, err = roofline.NewPlan(roofline.Request{Breadth: breadth, Seed: r.seed}, targets)
		case name == record.Distance:
			cases, err = distance.NewPlan(distance.Request{Breadth: breadth, Seed: r.seed}, targets)
		default:
			cases, err = groupedgemm.NewPlan(groupedgemm.Request{Breadth: breadth, Seed: r.seed}, targets)
		}
		if err != nil && len(r.workers.Hosts()) == 1 {
			return nil, err
		} else if err != nil {
			cases = stage.Notes(worker.LeftOut(name, record.Place{Host: targets[0].Host}, errors.New(err.Error())))
		}
		suites = append(suites, cases)
	}
	return suites, nil
}
