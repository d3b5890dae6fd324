package moe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/suite/placement"
)

const (
	// A CPU rank may have to wait for all the others to have their turn on its core.
	kernelPatience, cpuPatience = 20 * time.Second, 2 * time.Minute
	// nvshmemPatience is how long NVSHMEM may take to start.
	nvshmemPatience = time.Minute
)

// start tries NVSHMEM before any case depends on it, since it ends the process when it cannot start.
func (j *job) start(ctx context.Context) error {
	if err := j.startWorkers(ctx); err != nil {
		return err
	}
	if !slices.Contains(j.baselines, device.DenseNVSHMEM) || j.unusable[device.DenseNVSHMEM] != nil {
		return nil
	}
	patience := min(nvshmemPatience, j.request.Timeout/3)
	trial, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %v", patience))
	defer cancel()
	err := j.try(trial, device.DenseNVSHMEM)
	if err == nil || ctx.Err() != nil {
		return err
	}
	j.unusable[device.DenseNVSHMEM] = fmt.Errorf("NVSHMEM did not start: %w", err)
	j.Stop()
	return j.startWorkers(ctx)
}

func (j *job) try(ctx context.Context, baseline string) error {
	layer := device.Layer{
		Ranks: len(j.Ranks), DP: len(j.Ranks), Experts: len(j.Ranks), TopK: 1, Hidden: device.RowAlign, Tokens: 1, Capacity: len(j.Ranks),
		In: device.BF16, Expert: device.BF16, Out: device.BF16, Batches: 1,
	}
	s := &session{job: j, ctx: ctx, title: "a first trial of " + baseline, workload: workload{Layer: layer, Routing: Uniform}}
	if err := s.open(make([]int, layer.Experts)); err != nil {
		return err
	}
	if refusal, err := s.openDense(baseline); refusal != nil || err != nil {
		return errors.Join(refusal, err)
	}
	if _, err := s.run("running", device.Schedule{Ops: []device.Op{{Kind: device.Dense, Baseline: baseline}}}); err != nil {
		return err
	}
	return s.close()
}

// startWorkers starts and connects the workers, and notes the baselines that any of them cannot run.
func (j *job) startWorkers(ctx context.Context) error {
	config := func(comm device.CommConfig) device.DispatcherConfig {
		c := device.DispatcherConfig{CommConfig: comm, Timeout: min(cpuPatience, j.request.Timeout/2)}
		c.Shared = j.shared()
		if j.Kind != device.CPU {
			c.NCCL = j.unusable[device.DenseNCCL] == nil
			c.Timeout = min(c.Timeout, kernelPatience)
		}
		return c
	}
	peers := func(byRank []device.Peer) directory {
		all := directory{Peers: byRank}
		for _, r := range j.Ranks {
			all.Hosts = append(all.Hosts, placement.ByHost(r))
		}
		return all
	}
	connections, err := bootstrap.Start(ctx, &j.Job, j.Layout, config, peers)
	if err != nil {
		return err
	}
	for i, c := range connections {
		for baseline, why := range c.Unavailable {
			if j.Hosts > 1 {
				why = fmt.Sprintf("on %s, %s", j.Processes[i].Site.Host, why)
			}
			if j.unusable[baseline] == nil {
				j.unusable[baseline] = errors.New(why)
			}
		}
	}
	return nil
}
