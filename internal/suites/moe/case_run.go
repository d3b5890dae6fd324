package moe

import (
	"context"
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/suite/expertjob"
)

// A caseRun is the coordinator's side of one workload, from its allocation to its last check.
type caseRun struct {
	*job
	workload workload
	ctx      context.Context
	title    string

	// mismatches has an entry for each rank, summed over all the checks.
	mismatches []mismatches
	// peak has the greatest of each count over all ranks and calls, and rank 0's variant.
	peak device.RankResult
}

// callAll sends every worker the same request, and returns their replies. doing names the phase.
func callAll[Request, Reply any](s *caseRun, method expertjob.Method[Request, Reply], doing string, body Request) ([]Reply, error) {
	return method.CallAll(s.ctx, &s.job.Job, doing+" "+s.title, body)
}

// open has the workers allocate the workload's buffers, map each other's, and load the inputs.
func (s *caseRun) open(maxRows []int) error {
	s.resetMismatches()
	keys, err := callAll(s, prepare, "allocating", prepareRequest{Workload: s.workload, MaxRows: maxRows})
	if err == nil {
		_, err = callAll(s, join, "loading", slices.Concat(keys...))
	}
	return err
}

func (s *caseRun) resetMismatches() {
	s.mismatches = make([]mismatches, len(s.Ranks))
	for rank := range s.mismatches {
		s.mismatches[rank] = mismatches{}
	}
}

// openDense has the workers open a baseline. refusal says why one could not, and leaves the job usable.
func (s *caseRun) openDense(baseline string) (refusal, err error) {
	refusals, err := callAll(s, openDense, "opening the "+baseline+" all-to-all for", baseline)
	if i := slices.IndexFunc(refusals, func(why string) bool { return why != "" }); i >= 0 {
		refusal = fmt.Errorf("in %s, %s", s.Workers[i].Name, refusals[i])
	}
	return refusal, err
}

func (s *caseRun) close() error {
	_, err := callAll(s, leave, "ending", expertjob.Empty{})
	return err
}

// run runs a schedule, and returns each rank's result. The only error after which the job can go on is a *device.OverflowError.
func (s *caseRun) run(doing string, schedule device.Schedule) (rankResults []device.RankResult, err error) {
	replies, err := callAll(s, runSchedule, doing, schedule)
	for _, r := range replies {
		if r.Overflow != nil {
			return nil, r.Overflow
		}
		rankResults = append(rankResults, r.Results...)
	}
	return rankResults, err
}

// runSparse runs ops of dispatch and combine, in a CUDA graph if that was asked for, and updates the peak counts.
func (s *caseRun) runSparse(doing string, ops []device.Op) ([]device.RankResult, error) {
	schedule := device.Schedule{Ops: ops}
	if s.request.Graph {
		schedule.Replays = 2 // the first launch also loads the graph
	}
	rankResults, err := s.run(doing, schedule)
	greater := func(a, b device.WireCounts) device.WireCounts {
		return device.WireCounts{Messages: max(a.Messages, b.Messages), Bytes: max(a.Bytes, b.Bytes)}
	}
	for _, result := range rankResults {
		s.peak = device.RankResult{
			Dispatched:   greater(s.peak.Dispatched, result.Dispatched),
			Combined:     greater(s.peak.Combined, result.Combined),
			StagingBytes: max(s.peak.StagingBytes, result.StagingBytes),
			Variant:      rankResults[0].Variant,
		}
	}
	return rankResults, err
}

// runChecked poisons the scope's outputs, calls execute, and adds what is then wrong to the mismatches. execute may set the
// scope's Last.
func (s *caseRun) runChecked(scope checkScope, execute func(*checkScope) error) error {
	if _, err := callAll(s, poisonOutputs, "poisoning the outputs of", scope); err != nil {
		return err
	}
	if err := execute(&scope); err != nil {
		return err
	}
	replies, err := callAll(s, check, "checking", scope)
	for rank, found := range slices.Concat(replies...) {
		for output, f := range found {
			all := s.mismatches[rank][output]
			all.addf(int(f.Wrong), "%s", f.First)
			all.Bits += f.Bits
			s.mismatches[rank][output] = all
		}
	}
	return err
}

// iteration returns the ops of one batch, with no barrier. inHalves splits dispatch and combine into their sends and receives.
func iteration(batch int, inHalves bool) (ops []device.Op) {
	steps := []device.OpKind{device.Dispatch, device.Experts, device.Combine}
	if inHalves {
		steps = []device.OpKind{device.DispatchSend, device.DispatchReceive, device.Experts, device.CombineSend, device.CombineReceive}
	}
	for _, step := range steps {
		ops = append(ops, device.Op{Kind: step, Batch: batch})
	}
	return ops
}

// denseOnce returns the schedule of one untimed call of a baseline.
func denseOnce(baseline string) device.Schedule {
	return device.Schedule{Ops: []device.Op{{Kind: device.Dense, Baseline: baseline}}}
}

// verify checks the first batch twice: ragged and in halves, and then as it will be timed, with the baselines.
func (s *caseRun) verify(baselines []string) error {
	execute := func(scope *checkScope) error {
		_, err := s.runSparse("running", iteration(0, scope.Ragged))
		if err != nil {
			return err
		}
		for _, baseline := range scope.Baselines {
			if _, err := s.run("running the "+baseline+" all-to-all for", denseOnce(baseline)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.runChecked(checkScope{Batches: 1, Ragged: true}, execute); err != nil {
		return err
	}
	return s.runChecked(checkScope{Batches: 1, Baselines: baselines}, execute)
}
