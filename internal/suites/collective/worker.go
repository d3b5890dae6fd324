package collective

import (
	"fmt"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

// A rankWorker is a worker's side of the suite: it fills its ranks' buffers, and checks and times each call.
// It makes the same calls whatever its checks find, since the other ranks would otherwise wait for it forever.
type rankWorker struct {
	comm       device.Communicator
	localRanks []device.Rank
	// valueTables has an entry for each of the worker's ranks, which is kept while the type and the reduction stay the same.
	valueTables []valueTables
}

// Each round of a call gets different data. The checks before the timing are rounds 0 and up, and these two come after them.
const (
	timedRound   = -1
	recheckRound = -2
)

// run checks the call, times it, and checks it again. It returns a result for each of the worker's ranks.
func (w *rankWorker) run(request measureRequest) ([]rankResult, error) {
	if request.Partners != nil {
		w.comm.Pair(request.Partners)
	}
	rankResults := make([]rankResult, len(w.localRanks))
	// Even with no checks there is one call, so that NCCL's set-up on first use is not captured into a CUDA graph.
	for round := range max(request.Checks, 1) {
		cluster.EnterPhase("checking " + title(request.Call))
		if err := w.runOnce(request, round, rankResults); err != nil {
			return nil, err
		}
	}
	plansBySlot, err := w.sample(request, rankResults)
	if err != nil || request.Checks == 0 {
		return rankResults, err
	}
	cluster.EnterPhase("checking " + title(request.Call) + " again")
	for slot, plans := range plansBySlot {
		// In place, each timed call has overwritten the next one's input, so the last check needs fresh input and a call of its own.
		if request.Call.InPlace {
			err = w.runOnce(request.inSlot(slot), recheckRound, rankResults)
		} else {
			err = w.check(plans, rankResults)
		}
		if err != nil {
			return nil, err
		}
	}
	return rankResults, nil
}

// runOnce makes one call on a round's data, and checks it if the request has checks.
func (w *rankWorker) runOnce(request measureRequest, round int, rankResults []rankResult) error {
	plans, err := w.load(request, round)
	if err != nil {
		return err
	}
	algorithm, err := w.comm.Run(request.Call)
	if err != nil {
		return err
	}
	for i := range rankResults {
		rankResults[i].Algorithm = algorithm
	}
	if request.Checks == 0 {
		return nil
	}
	return w.check(plans, rankResults)
}

// sample times the call. The timed calls rotate through several parts of the buffers, called slots, which it fills first.
// It returns the memory plans of the slots that were used.
func (w *rankWorker) sample(request measureRequest, rankResults []rankResult) (plansBySlot [][]memoryPlan, err error) {
	for slot := range request.Slots {
		plans, err := w.load(request.inSlot(slot), timedRound)
		if err != nil {
			return nil, err
		}
		plansBySlot = append(plansBySlot, plans)
	}
	phase := "timing " + title(request.Call)
	seconds, calls, err := measure.Lockstep{
		LockstepConfig: request.Pace,
		Time:           func(calls int) ([]time.Duration, error) { return w.comm.Time(request.Call, calls, request.Slots) },
		// Each barrier reports progress, so if the job hangs, the rank that never reached the barrier can be told from those waiting.
		Max: func(value float64) (float64, error) {
			cluster.EnterPhase(phase)
			return w.comm.Max(value)
		},
	}.Sample()
	if err != nil {
		return nil, err
	}
	for i := range rankResults {
		rankResults[i].Seconds = seconds[i]
		rankResults[i].Calls = calls
	}
	return plansBySlot[:min(calls, request.Slots)], nil
}

// load fills each rank's buffers for a call. Each round and slot has other data, so that the result of one cannot pass
// for another's.
func (w *rankWorker) load(request measureRequest, round int) (plans []memoryPlan, err error) {
	if w.valueTables == nil {
		w.valueTables = make([]valueTables, len(w.localRanks))
	}
	for i, self := range w.localRanks {
		want := inputSpec{dtype: request.Call.DType, reduction: request.Call.Reduction, ranks: self.GroupSize, seed: request.Seed}
		if w.valueTables[i].inputSpec != want {
			w.valueTables[i] = want.valueTables(self.GroupRank)
		}
		key := device.Hash(device.Hash(request.Seed, uint64(request.Call.Bytes)), uint64(round))
		key = device.Hash(key, uint64(request.Call.Slot))
		partner := 0
		if request.Partners != nil {
			partner = request.Partners[i]
		}
		s := w.valueTables[i].planMemory(request.Call, self, partner, key)
		for _, span := range s.before {
			if err := w.comm.Memory(i).Fill(span.Region, span.Pattern); err != nil {
				return nil, err
			}
		}
		plans = append(plans, s)
	}
	return plans, nil
}

// check compares each rank's buffers with its plan, and adds what it finds to the rank's result.
func (w *rankWorker) check(plans []memoryPlan, rankResults []rankResult) error {
	for i, s := range plans {
		r := &rankResults[i]
		for _, span := range s.after {
			checked, err := w.comm.Memory(i).Check(span.Region, span.Pattern)
			if err != nil {
				return err
			}
			if span.what == resultName {
				r.Digest = device.Hash(r.Digest, checked.Digest)
			}
			r.Wrong += checked.Wrong
			if checked.Wrong > 0 && r.FirstMismatch == "" {
				r.FirstMismatch = span.describe(checked)
			}
		}
	}
	return nil
}

// describe says which element of the span is the first wrong one, and what it should be.
func (s span) describe(checked device.CheckResult) string {
	class := s.Class(checked.First)
	want := s.DType.Text(s.Low[class])
	if s.High[class] != s.Low[class] {
		want = fmt.Sprintf("from %s to %s", want, s.DType.Text(s.High[class]))
	}
	return fmt.Sprintf("element %d of %s is %s, and should be %s", s.index+checked.First, s.what, s.DType.Text(checked.Got), want)
}
