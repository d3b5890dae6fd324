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
	if err := j.assemble(ctx); err != nil || !slices.Contains(j.baselines, device.DenseNVSHMEM) || j.unusable[device.DenseNVSHMEM] != nil {
		return err
	}
	patience := min(nvshmemPatience, j.request.Timeout/3)
	trial, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %v", patience))
	defer cancel()
	err := j.try(trial, device.DenseNVSHMEM)
	if err == nil || ctx.Err() != nil {
		return err
	}
	j.unusable[device.DenseNVSHMEM] = fmt.Errorf("NVSHMEM did not start: %w", err)
	j.stop()
	return j.assemble(ctx)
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

func (j *job) assemble(ctx context.Context) (err error) {
	if j.members, err = j.Start(); err != nil {
		return err
	}
	enrolments, passage := j.CommConfigs(), device.DispatcherConfig{Timeout: min(cpuPatience, j.request.Timeout/2)}
	if j.Kind == device.CUDA {
		passage.NCCL, passage.Timeout = j.unusable[device.DenseNCCL] == nil, min(passage.Timeout, kernelPatience)
	}
	entries, err := enrol.CallAll(ctx, j.members, placement.Starting, func(i int) device.DispatcherConfig {
		passage.CommConfig = enrolments[i]
		passage.Shared = j.shared()
		return passage
	})
	if err != nil {
		return err
	}
	j.pids = map[*placement.Process]int{}
	var all directory
	for i, p := range j.Processes {
		j.pids[p] = entries[i].PID
		for _, r := range p.Ranks {
			all.Peers, all.Hosts = append(all.Peers, device.Peer{Node: r.Node, Address: entries[i].Card}), append(all.Hosts, p.Site.Host)
		}
	}
	connections, err := connect.CallAll(ctx, j.members, placement.Connecting, func(int) directory { return all })
	if err != nil {
		return err
	}
	j.wiring = connections[0].Wiring
	for i, c := range connections {
		for baseline, why := range c.Unusable {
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

func (j *job) stop() {
	placement.Stop(j.members)
	j.members = nil
}
