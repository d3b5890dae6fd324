package cli

import (
	"slices"

	"ridgeline/internal/op"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/collective"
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
