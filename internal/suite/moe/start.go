package moe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/op"
	"ridgeline/internal/suite/roster"
)

const (
	// A CPU rank may have to wait for all the others to have their turn on its core.
	kernelPatience, cpuPatience = 20 * time.Second, 2 * time.Minute
	// nvshmemPatience is how long NVSHMEM may take to start.
	nvshmemPatience = time.Minute
)

// start tries NVSHMEM before any case depends on it, since it ends the process when it cannot start.
func (j *job) start(ctx context.Context) error {
	if err := j.assemble(ctx); err != nil || !slices.Contains(j.baselines, op.DenseNVSHMEM) || j.unusable[op.DenseNVSHMEM] != nil {
		return err
	}
	patience := min(nvshmemPatience, j.request.Timeout/3)
	trial, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %v", patience))
	defer cancel()
	err := j.try(trial, op.DenseNVSHMEM)
	if err == nil || ctx.Err() != nil {
		return err
	}
	j.unusable[op.DenseNVSHMEM] = fmt.Errorf("NVSHMEM did not start: %w", err)
	j.stop()
	return j.assemble(ctx)
}

func (j *job) try(ctx context.Context, baseline string) error {
	layer := op.Layer{
		Ranks: len(j.Ranks), DP: len(j.Ranks), Experts: len(j.Ranks), TopK: 1, Hidden: op.RowAlign, Tokens: 1, Capacity: len(j.Ranks),
		In: op.BF16, Expert: op.BF16, Out: op.BF16, Batches: 1,
	}
	s := &session{job: j, ctx: ctx, title: "a first trial of " + baseline, workload: workload{Layer: layer, Routing: Uniform}}
	if err := s.open(make([]int, layer.Experts)); err != nil {
		return err
	}
	if refusal, err := s.openDense(baseline); refusal != nil || err != nil {
		return errors.Join(refusal, err)
	}
	if _, err := s.run("running", op.Script{Moves: []op.Move{{Step: op.Dense, Baseline: baseline}}}); err != nil {
		return err
	}
	return s.close()
}

func (j *job) assemble(ctx context.Context) (err error) {
	if j.members, err = j.Start(); err != nil {
		return err
	}
	enrolments, passage := j.Enrolments(), op.Passage{Patience: min(cpuPatience, j.request.Timeout/2)}
	if j.Kind == op.CUDA {
		passage.NCCL, passage.Patience = j.unusable[op.DenseNCCL] == nil, min(passage.Patience, kernelPatience)
	}
	entries, err := enrol.CallAll(ctx, j.members, roster.Starting, func(i int) op.Passage {
		passage.Enrolment = enrolments[i]
		passage.Shared = j.shared()
		return passage
	})
	if err != nil {
		return err
	}
	j.pids = map[*roster.Process]int{}
	var all directory
	for i, p := range j.Processes {
		j.pids[p] = entries[i].PID
		for _, r := range p.Ranks {
			all.Peers, all.Hosts = append(all.Peers, op.Peer{Node: r.Node, Card: entries[i].Card}), append(all.Hosts, p.Site.Host)
		}
	}
	connections, err := connect.CallAll(ctx, j.members, roster.Connecting, func(int) directory { return all })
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
	roster.Stop(j.members)
	j.members = nil
}
