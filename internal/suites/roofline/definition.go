package roofline

import (
	"errors"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline/results"
)

// Definition is the suite, for the registry.
var Definition = suite.Definition{
	Suite:       results.Suite,
	Rules:       results.Rules,
	Views:       results.Views,
	Command:     newCommand,
	Stage:       suite.FixedStage(suite.Planner{PerDevice: planPreset}),
	Serve:       func(handlers cluster.Handlers, backends suite.Backends) { Serve(handlers, backends.Open) },
	CheckDevice: checkVendorLibraries,
}

// planPreset plans the suite's part of `run` on one node. It times no copy to a GPU, since the GPUs would share the host's links.
// A device on which nothing can run gets error records, and the others are still measured.
func planPreset(run suite.RunState, targets []suite.Target) (suite.Plan, error) {
	request, err := Request{Preset: run.Preset, Seed: run.Seed, SkipTransfer: true, SkipCPUBaselines: run.CPUIsOptional}.Resolve()
	if err != nil {
		return nil, err
	}
	return suite.GPUsSideBySide(targets, func(t suite.Target) (suite.Plan, error) {
		plan, _, err := request.plan([]suite.Target{t})
		return plan, err
	})
}

// checkVendorLibraries reports, for `doctor`, whether each kernel's vendor library loads for the CPU.
// The GPUs' libraries are listed once for the node, by their backend.
func checkVendorLibraries(target suite.Target) []suite.Check {
	if target.Name != device.CPU {
		return nil
	}
	var checks []suite.Check
	for _, kernelName := range KernelNames() {
		name := "vendor " + kernelName
		err := target.Supports(kernelName, device.F32, device.Vendor)
		if err == nil {
			checks = append(checks, suite.Check{Device: target.Name, Name: name, Status: suite.CheckOK, Detail: "its library loads"})
		} else if !errors.As(err, new(*device.UnsupportedError)) {
			checks = append(checks, suite.FailedCheck(target.Name, name, err))
		}
	}
	return checks
}
