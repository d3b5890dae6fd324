package cli

import (
	"context"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/collective"
	"ridgeline/internal/worker"
)

// placements has an entry for each kind of device that --device names.
func placements(devices []string) (places []collective.Placement) {
	gpus := slices.DeleteFunc(slices.Clone(devices), func(name string) bool { return name == device.CPU })
	if slices.Contains(gpus, device.CUDA) {
		places = append(places, collective.Placement{Kind: device.CUDA})
	} else if len(gpus) > 0 {
		places = append(places, collective.Placement{Kind: device.CUDA, GPUs: gpus})
	}
	if slices.Contains(devices, device.CPU) {
		places = append(places, collective.Placement{Kind: device.CPU})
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
	return in.measure(ctx, flags, func(workers *cluster.Pool, _ []record.Record) (plan, error) {
		sites, nodes, err := worker.ListDevices(ctx, workers, kind != device.CPU)
		if err != nil {
			return plan{}, err
		}
		p, err := planOn(sites)
		p.inventory = nodes
		return p, err
	})
}
