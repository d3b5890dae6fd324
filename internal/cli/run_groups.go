package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/stage"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/collective"
	"ridgeline/internal/suites/moe"
	"ridgeline/internal/worker"
)

// A groupStage is a suite whose ranks wait for each other. One bad node would spoil every figure of it,
// so when its turn comes it is planned again without any nodes that have been found bad.
type groupStage struct {
	runPlanner
	name   string
	places []collective.Placement
	// sites shrink each time that the stage is planned.
	sites []suite.Site
	// suites are the plan for these sites.
	suites []suite.Plan
	begun  bool
}

// planGroups fails only for what was asked for by name.
func (r runPlanner) planGroups(ctx context.Context) (p plan, err error) {
	names := slices.DeleteFunc([]string{record.Collective, record.MoE}, func(name string) bool { return !r.wants(name) || r.isPast(name) })
	if len(names) == 0 {
		return p, nil
	}
	places := placements(r.selection.Devices)
	sites, nodes, err := worker.ListDevices(ctx, r.workers, len(places) == 0 || places[0].Kind == device.CUDA)
	if p.inventory = nodes; err != nil {
		return p, err
	}
	if len(places) == 0 {
		if slices.ContainsFunc(sites, func(s suite.Site) bool { return len(s.GPUs) > 0 || s.GPUsOnBus > 0 }) {
			places = append(places, collective.Placement{Kind: device.CUDA})
		}
		places = append(places, collective.Placement{Kind: device.CPU})
	}
	for _, name := range names {
		g := &groupStage{runPlanner: r, name: name, places: places, sites: slices.Clone(sites)}
		if err := g.plan(); err != nil && len(r.suites) > 0 && len(r.selection.Devices) > 0 {
			return p, err
		}
		later := &stage.Later{Workers: r.workers, Plan: g.next}
		for _, s := range g.suites {
			later.Expected += s.Remaining()
		}
		p.suites = append(p.suites, later)
	}
	return p, nil
}

// next gives the stage's suites, and new ones if a node was lost in them.
func (g *groupStage) next(sofar []record.Record) []suite.Plan {
	if g.begun && !slices.ContainsFunc(g.sites, func(s suite.Site) bool { return !s.Connected() }) {
		return nil
	}
	unfit, before := registry.Judge().Unfit(g.in.soFar(sofar), record.Stages[:slices.Index(record.Stages, g.name)]), len(g.sites)
	g.sites = slices.DeleteFunc(g.sites, func(s suite.Site) bool { return !s.Connected() && unfit[s.Host] == "" })
	// Where every node is bad, they are at least alike.
	sound := slices.ContainsFunc(g.sites, func(s suite.Site) bool { return unfit[s.Host] == "" })
	var notes []record.Record
	g.sites = slices.DeleteFunc(g.sites, func(s suite.Site) bool {
		out := unfit[s.Host] != "" && (sound || !s.Connected())
		if out && !slices.ContainsFunc(notes, func(r record.Record) bool { return r.At.Host == s.Host }) {
			note := worker.LeftOut(g.name, record.Place{Host: s.Host}, &device.UnavailableError{What: "it was left out of the group, because " + unfit[s.Host]})
			note.Details = map[string]string{record.DetailFoundBad: unfit[s.Host]}
			notes = append(notes, note)
		}
		return out
	})
	if g.begun = true; len(g.sites) < before {
		_ = g.plan() // its notes say why
	}
	return append([]suite.Plan{stage.Notes(notes...)}, g.suites...)
}

// plan puts a note in the place of what cannot run, and returns the first such reason.
func (g *groupStage) plan() (first error) {
	g.suites = nil
	for i := 0; i < len(g.places) && len(g.sites) > 0; i++ {
		planned, err := g.planOn(g.places[i])
		if err != nil {
			planned = []suite.Plan{g.note(g.places[i], ourChoice(err))}
		}
		g.suites, first = append(g.suites, planned...), cmp.Or(first, err)
	}
	return first
}

func (g *groupStage) note(place collective.Placement, why error) suite.Plan {
	return stage.Notes(worker.LeftOut(g.name, record.Place{Host: g.sites[0].Host, Device: place.Kind}, why))
}

func (g *groupStage) planOn(place collective.Placement) (suites []suite.Plan, err error) {
	sites := slices.Clone(g.sites)
	if g.name == record.MoE {
		request := moe.Everyday(place.Kind, g.quick)
		request.GPUs, request.Seed, request.Timeout, request.Interface = place.GPUs, g.seed, g.timeout, g.network
		cases, err := moe.NewPlan(request, sites)
		if err != nil {
			return nil, err
		}
		for _, why := range cases.Notes {
			suites = append(suites, g.note(place, why))
		}
		return append(suites, cases), nil
	}
	request := collective.Everyday(place.Kind, g.quick)
	request.GPUs, request.Seed, request.Interface = place.GPUs, g.seed, g.network
	cases, err := collective.NewPlan(request, sites)
	if err != nil {
		return nil, err
	}
	narrowing := cases.Narrowing(sites, func(sofar []record.Record, whole *record.Record) (bool, float64) {
		return registry.Judge().SlowCollective(g.in.soFar(sofar), whole)
	})
	narrowing.Baselines = g.failed.Baselines()
	return []suite.Plan{cases, narrowing}, nil
}

// ourChoice makes a size or a count that does not fit a reason to skip, where the user did not choose it.
func ourChoice(err error) error {
	if errors.As(err, new(suite.BadInput)) {
		return &device.UnavailableError{What: err.Error()}
	}
	return err
}
