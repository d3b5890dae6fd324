package moe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/placement"
)

// nvshmemTimeout is how long NVSHMEM may take to start.
const nvshmemTimeout = time.Minute

// start starts the workers. NVSHMEM ends the process when it cannot start, so it is tried before any case depends on it. If
// that fails, new workers start without it.
func (j *job) start(ctx context.Context) error {
	if err := j.startWorkers(ctx); err != nil {
		return err
	}
	if !slices.Contains(j.baselines, device.DenseNVSHMEM) || j.unavailable[device.DenseNVSHMEM] != nil {
		return nil
	}
	timeout := min(nvshmemTimeout, j.request.Timeout/3)
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	err := j.smokeTest(limited, device.DenseNVSHMEM)
	if err == nil || ctx.Err() != nil {
		return err
	}
	j.unavailable[device.DenseNVSHMEM] = fmt.Errorf("NVSHMEM did not start: %w", err)
	j.Stop()
	return j.startWorkers(ctx)
}

// smokeTest runs a baseline once, on the smallest workload.
func (j *job) smokeTest(ctx context.Context, baseline string) error {
	shape := device.DispatchShape{
		Ranks:    len(j.Ranks),
		DP:       len(j.Ranks),
		Experts:  len(j.Ranks),
		TopK:     1,
		Hidden:   device.RowAlign,
		Tokens:   1,
		Capacity: len(j.Ranks),
		In:       device.BF16,
		Expert:   device.BF16,
		Out:      device.BF16,
		Batches:  1,
	}
	w := workload{DispatchShape: shape, Routing: expertjob.Uniform}
	s := &caseRun{job: j, ctx: ctx, title: "a first trial of " + baseline, workload: w}
	if err := s.open(make([]int, shape.Experts)); err != nil {
		return err
	}
	if refusal, err := s.openDense(baseline); refusal != nil || err != nil {
		return errors.Join(refusal, err)
	}
	if _, err := s.run("running", denseOnce(baseline)); err != nil {
		return err
	}
	return s.close()
}

// startWorkers starts and connects the workers, and notes the baselines that any of them cannot run.
func (j *job) startWorkers(ctx context.Context) error {
	config := func(comm device.CommConfig) device.DispatcherConfig {
		return j.DispatcherConfig(comm, j.unavailable[device.DenseNCCL] == nil, j.request.Timeout)
	}
	peers := func(byRank []device.Peer) peerList {
		all := peerList{Peers: byRank}
		for _, r := range j.Ranks {
			all.Hosts = append(all.Hosts, placement.ByHost(r))
		}
		return all
	}
	connections, err := bootstrap.Start(ctx, &j.Job, j.Layout.Layout, config, peers)
	if err != nil {
		return err
	}
	for i, c := range connections {
		for baseline, why := range c.Unavailable {
			if j.Hosts > 1 {
				why = fmt.Sprintf("on %s, %s", j.Processes[i].Site.Host, why)
			}
			if j.unavailable[baseline] == nil {
				j.unavailable[baseline] = errors.New(why)
			}
		}
	}
	return nil
}
