package cli

import (
	"context"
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

// measureRanks is measure for a command that runs one job of ranks, on that kind of device.
func (in *invocation) measureRanks(ctx context.Context, flags *measuringFlags, kind string, planOn func([]suite.Site) (plan, error)) error {
	return in.measure(ctx, flags, func(workers *cluster.Pool, _ []result.Record) (plan, error) {
		sites, nodes, err := worker.Glance(ctx, workers, kind != op.CPU)
		if err != nil {
			return plan{}, err
		}
		p, err := planOn(sites)
		p.inventory = nodes
		return p, err
	})
}
