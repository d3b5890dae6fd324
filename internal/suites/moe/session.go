package moe

import (
	"context"
	"fmt"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
)

// A session is the coordinator's side of one workload, from its allocation to its last check.
type session struct {
	*job
	workload workload
	ctx      context.Context
	title    string

	// flaws are by rank, over all the checks.
	flaws []flaws
	// most is the greatest of each count of any rank's outcome, with the code path of rank 0.
	most device.RankResult
}

// tell gives every process the same order, and returns their replies.
func tell[T, Reply any](s *session, method cluster.Method[order[T], Reply], doing string, body T) ([]Reply, error) {
	o := order[T]{doing + " " + s.title, body}
	return method.CallAll(s.ctx, s.Workers, o.Phase, func(int) order[T] { return o })
}

func (s *session) open(reach []int) error {
	s.forgetFlaws()
	keys, err := tell(s, prepare, "allocating", preparation{s.workload, reach})
	if err == nil {
		_, err = tell(s, join, "loading", slices.Concat(keys...))
	}
	return err
}

func (s *session) forgetFlaws() {
	s.flaws = make([]flaws, len(s.Ranks))
	for rank := range s.flaws {
		s.flaws[rank] = flaws{}
	}
}

func (s *session) openDense(baseline string) (refusal, err error) {
	refusals, err := tell(s, openDense, "opening the "+baseline+" all-to-all for", baseline)
	if i := slices.IndexFunc(refusals, func(why string) bool { return why != "" }); i >= 0 {
		refusal = fmt.Errorf("in %s, %s", s.Workers[i].Name, refusals[i])
	}
	return refusal, err
}

func (s *session) close() error {
	_, err := tell(s, leave, "ending", none{})
	return err
}

// run returns an outcome for each rank. After an *device.Overflow, and no other error, the job can go on.
func (s *session) run(doing string, script device.Schedule) (outcomes []device.RankResult, err error) {
	reports, err := tell(s, runScript, doing, script)
	for _, r := range reports {
		if r.Overflow != nil {
			return nil, r.Overflow
		}
		outcomes = append(outcomes, r.Outcomes...)
	}
	return outcomes, err
}

// sparse runs iterations of dispatch and combine, in a graph if that was asked for.
func (s *session) sparse(doing string, moves []device.Op) ([]device.RankResult, error) {
	script := device.Schedule{Ops: moves}
	if s.request.Graph {
		script.Replays = 2 // the first launch also loads the graph
	}
	outcomes, err := s.run(doing, script)
	greater := func(a, b device.WireCounts) device.WireCounts {
		return device.WireCounts{Messages: max(a.Messages, b.Messages), Bytes: max(a.Bytes, b.Bytes)}
	}
	for _, o := range outcomes {
		s.most = device.RankResult{
			Dispatched: greater(s.most.Dispatched, o.Dispatched), Combined: greater(s.most.Combined, o.Combined),
			StagingBytes: max(s.most.StagingBytes, o.StagingBytes), Variant: outcomes[0].Variant,
		}
	}
	return outcomes, err
}

// checked poisons a scene's outputs, plays it, and adds what is then wrong to the flaws. play may set the scene's Last.
func (s *session) checked(sc scene, play func(*scene) error) error {
	if _, err := tell(s, arm, "poisoning the outputs of", sc); err != nil {
		return err
	}
	if err := play(&sc); err != nil {
		return err
	}
	replies, err := tell(s, check, "checking", sc)
	for rank, found := range slices.Concat(replies...) {
		for output, f := range found {
			all := s.flaws[rank][output]
			all.note(int(f.Wrong), "%s", f.First)
			all.Bits += f.Bits
			s.flaws[rank][output] = all
		}
	}
	return err
}

// iteration is one batch, with no barrier.
func iteration(batch int, inHalves bool) (moves []device.Op) {
	steps := []device.OpKind{device.Dispatch, device.Experts, device.Combine}
	if inHalves {
		steps = []device.OpKind{device.DispatchSend, device.DispatchReceive, device.Experts, device.CombineSend, device.CombineReceive}
	}
	for _, step := range steps {
		moves = append(moves, device.Op{Kind: step, Batch: batch})
	}
	return moves
}

// verify checks the first batch twice: ragged and in halves, and then as it will be timed, with the baselines.
func (s *session) verify(baselines []string) error {
	play := func(sc *scene) error {
		_, err := s.sparse("running", iteration(0, sc.Ragged))
		for i := 0; i < len(sc.Baselines) && err == nil; i++ {
			_, err = s.run("running the "+sc.Baselines[i]+" all-to-all for", device.Schedule{Ops: []device.Op{{Kind: device.Dense, Baseline: sc.Baselines[i]}}})
		}
		return err
	}
	if err := s.checked(scene{Batches: 1, Ragged: true}, play); err != nil {
		return err
	}
	return s.checked(scene{Batches: 1, Baselines: baselines}, play)
}
