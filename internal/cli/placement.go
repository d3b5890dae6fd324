package cli

import (
	"context"
	"errors"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/collective"
	"ridgeline/internal/worker"
)

// placements has an entry for each kind of device that --device names.
func placements(devices []string) (places []collective.Placement) {
	gpus := slices.DeleteFunc(slices.Clone(devices), func(name string) bool { return name == op.CPU })
	if slices.Contains(gpus, op.CUDA) {
		places = append(places, collective.Placement{Kind: op.CUDA})
	} else if len(gpus) > 0 {
		places = append(places, collective.Placement{Kind: op.CUDA, GPUs: gpus})
	}
	if slices.Contains(devices, op.CPU) {
		places = append(places, collective.Placement{Kind: op.CPU})
	}
	return places
}

// onePlacement is --device, for a command that runs one job of ranks.
func onePlacement(devices []string) (kind string, gpus []string, err error) {
	switch places := placements(devices); len(places) {
	case 0:
		return "", nil, nil
	case 1:
		return places[0].Kind, places[0].GPUs, nil
	}
	return "", nil, suite.BadInputf("the ranks of a job are on the CPU or on GPUs, and --device has both")
}

// addOnEachKind adds a suite of ranks to `run`, on the GPUs and on the CPU.
// It fails only for what was asked for by name. Anything else that cannot run leaves a note.
func (f runFlags) addOnEachKind(ctx context.Context, workers *cluster.Pool, p *plan, suiteName string, add func(collective.Placement, []suite.Site) error) error {
	places := placements(f.selection.Devices)
	sites, nodes, err := worker.Glance(ctx, workers, len(places) == 0 || places[0].Kind == op.CUDA)
	if err != nil {
		return err
	}
	p.inventory = nodes
	if len(places) == 0 {
		if slices.ContainsFunc(sites, func(s suite.Site) bool { return len(s.GPUs) > 0 || s.GPUsOnBus > 0 }) {
			places = append(places, collective.Placement{Kind: op.CUDA})
		}
		places = append(places, collective.Placement{Kind: op.CPU})
	}
	for _, place := range places {
		switch err = add(place, sites); {
		case err == nil:
			continue
		case len(f.suites) > 0 && len(f.selection.Devices) > 0:
			return err
		case errors.As(err, new(suite.BadInput)):
			err = &op.Absent{What: err.Error()} // the sizes and the ranks were our choice
		}
		p.notes = append(p.notes, worker.LeftOut(suiteName, result.Place{Host: sites[0].Host, Device: place.Kind}, err))
	}
	return nil
}
