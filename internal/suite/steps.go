package suite

import (
	"cmp"
	"slices"
	"sync"

	"ridgeline/internal/device"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// Steps is a Plan of one node that is made of smaller plans. The steps run in turn, and the plans of one step run at the same time.
//
// Plans may share a step only if each keeps to a GPU of its own, and times its work by that GPU's clock.
// Their workers load the host, so whatever measures the CPU, host memory or a link needs a step to itself.
type Steps [][]Plan

// Next runs the plans one by one, for a caller that cannot run them at the same time.
func (s Steps) Next(stored []record.Record) []Case {
	for _, plan := range slices.Concat(s...) {
		if batch := plan.Next(stored); len(batch) > 0 {
			return batch
		}
	}
	return nil
}

// Remaining counts the cases of all the steps.
func (s Steps) Remaining() (n int) {
	for _, plan := range slices.Concat(s...) {
		n += plan.Remaining()
	}
	return n
}

// GPUsSideBySide plans each of a node's targets by itself. The CPU gets the first step, and all the GPUs share the next.
// It calls plan for all the targets at once, since a worker may take a second to load a library.
func GPUsSideBySide(targets []Target, plan func(Target) (Plan, error)) (Steps, error) {
	plans := make([]Plan, len(targets))
	errs := make([]error, len(targets))
	var planning sync.WaitGroup
	for i, target := range targets {
		planning.Go(func() { plans[i], errs[i] = plan(target) })
	}
	planning.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}

	var steps Steps
	var gpus []int
	for i, target := range targets {
		if device.ClassOf(target.Kind) == device.ClassGPU {
			gpus = append(gpus, i)
		} else {
			steps = append(steps, []Plan{plans[i]})
		}
	}
	// The MIG instances of one card share its power and its clock, so they take turns.
	var gpuSteps Steps
	for _, ofCard := range partition.By(gpus, func(i int) string { return cmp.Or(targets[i].Facts[record.FactPCI], targets[i].Name) }) {
		for turn, i := range ofCard {
			if turn == len(gpuSteps) {
				gpuSteps = append(gpuSteps, nil)
			}
			gpuSteps[turn] = append(gpuSteps[turn], plans[i])
		}
	}
	return append(steps, gpuSteps...), nil
}
