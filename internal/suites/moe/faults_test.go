package moe

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/placement"
	"ridgeline/internal/suite/placement/placementtest"
	"ridgeline/internal/suites/moe/results"
)

const (
	faultVariable = "RIDGELINE_TEST_FAULT"
	faultyRank    = 1
)

// A faultyDispatcher wraps the real one, and injects the named fault after each schedule.
type faultyDispatcher struct {
	device.Dispatcher
	fault string
	device.DispatchShape
	tensors device.Tensors
	dense   device.Memory
	drift   int
}

func (f *faultyDispatcher) Prepare(l device.DispatchShape) ([]string, error) {
	f.DispatchShape, f.tensors = l, l.Tensors()
	return f.Dispatcher.Prepare(l)
}

func (f *faultyDispatcher) OpenDense(baseline string, chunkBytes int64) (send, receive []device.Memory, err error) {
	if baseline == device.DenseNVSHMEM {
		os.Exit(255)
	}
	if f.fault == "no room for dense" {
		return nil, nil, errors.New("out of memory")
	}
	if send, receive, err = f.Dispatcher.OpenDense(baseline, chunkBytes); err == nil {
		f.dense = receive[0]
	}
	return send, receive, err
}

func (f *faultyDispatcher) Run(schedule device.Schedule) ([]device.RankResult, error) {
	timed := slices.ContainsFunc(schedule.Ops, func(m device.Op) bool { return m.Timed })
	if timed && f.Tokens > 1 && f.fault == "dies" {
		os.Exit(7)
	}
	if timed && f.fault == "hangs" {
		time.Sleep(time.Hour)
	}
	rankResults, err := f.Dispatcher.Run(schedule)
	dense := schedule.Ops[len(schedule.Ops)-1].Kind == device.Dense
	p, known := injectedFaults[f.fault]
	writesOutput := dense == (p.output == results.AllToAll)
	due := timed || f.fault != "only while timed"
	if known && writesOutput && due {
		p.do(f)
	}
	return rankResults, err
}

// flip changes the last bit of the element at an offset.
func flip(memory device.Memory, offset int64) {
	b := make([]byte, 1)
	memory.ReadAt(b, offset)
	memory.WriteAt([]byte{b[0] ^ 1}, offset)
}

func (f *faultyDispatcher) readInt32(span device.Span, index int) int64 {
	n := make([]int32, 1)
	f.Memory(0).ReadAt(device.Bytes(n), span.Offset+4*int64(index))
	return int64(n[0])
}

// fullest returns the first row of the expert that has most, and how many it has.
func (f *faultyDispatcher) fullest() (first, count int64) {
	for local := range f.LocalExperts() {
		if rows := f.readInt32(f.tensors.Counts, local); rows > count {
			first = int64(local * f.Capacity)
			count = rows
		}
	}
	return first, count
}

func inFullest(offset func(f *faultyDispatcher, first, count int64) int64) func(*faultyDispatcher) {
	return func(f *faultyDispatcher) {
		first, count := f.fullest()
		flip(f.Memory(0), offset(f, first, count))
	}
}

var injectedFaults = map[string]struct {
	output, want string
	do           func(*faultyDispatcher)
}{
	"a count": {
		output: results.Dispatch,
		want:   "the count of expert 9 is",
		do:     func(f *faultyDispatcher) { flip(f.Memory(0), f.tensors.Counts.Offset+4) },
	},
	"a row's end": {
		output: results.Dispatch,
		want:   "element 271 of row 0 of expert",
		do: inFullest(func(f *faultyDispatcher, first, _ int64) int64 {
			return f.tensors.ExpertTokens.Offset + first*f.TokenBytes() + 271
		}),
	},
	"a row's head": {
		output: results.Dispatch,
		want:   "element 2 of row 0 of expert",
		do: inFullest(func(f *faultyDispatcher, first, _ int64) int64 {
			return f.tensors.ExpertTokens.Offset + first*f.TokenBytes() + 2
		}),
	},
	"a scale": {
		output: results.Dispatch,
		want:   "element 2 of the scales of row 0",
		do: inFullest(func(f *faultyDispatcher, first, _ int64) int64 {
			return f.tensors.ExpertScales.Offset + (first*f.Scales()+2)*4
		}),
	},
	"past the count": {output: results.Dispatch, want: "past its count", do: inFullest(func(f *faultyDispatcher, first, count int64) int64 {
		return f.tensors.ExpertTokens.Offset + (first+count)*f.TokenBytes()
	})},
	"a token twice": {output: results.Dispatch, want: "so another is missing", do: func(f *faultyDispatcher) {
		first, _ := f.fullest()
		row := make([]byte, f.TokenBytes())
		offset := f.tensors.ExpertTokens.Offset + first*f.TokenBytes()
		f.Memory(0).ReadAt(row, offset)
		f.Memory(0).WriteAt(row, offset+f.TokenBytes())
	}},
	"a combined element": {output: results.Combine, want: "element 37 of combined token 0 is", do: func(f *faultyDispatcher) {
		if b := f.tensors.Batches[0]; f.readInt32(b.Live, 0) > 0 {
			flip(f.Memory(0), b.Combined.Offset+2*37)
		}
	}},
	"a drifting element": {output: results.Combine, want: "combined", do: func(f *faultyDispatcher) {
		f.drift = (f.drift + 1) % f.Hidden
		flip(f.Memory(0), f.tensors.Batches[0].Combined.Offset+2*int64(f.drift))
	}},
	"past the live tokens": {output: results.Combine, want: "live tokens", do: func(f *faultyDispatcher) {
		if b := f.tensors.Batches[0]; f.readInt32(b.Live, 0) < int64(f.Tokens) {
			flip(f.Memory(0), b.Combined.Offset+b.Combined.Bytes-1)
		}
	}},
	"only while timed": {output: results.Combine, want: "combined token 8 is NaN", do: func(f *faultyDispatcher) {
		last := f.tensors.Batches[f.Batches-1].Combined
		f.Memory(0).WriteAt([]byte{poison, poison}, last.Offset+last.Bytes-2)
	}},
	"a dense byte": {output: results.AllToAll, want: "element 5 of the chunk from rank 0", do: func(f *faultyDispatcher) { flip(f.dense, 5) }},
}

func checkDetected(t *testing.T, fault string, place Placement, sites []suite.Site) {
	t.Setenv(faultVariable, fault)
	for i := range sites[0].GPUs {
		sites[0].GPUs[i].Model = "NVIDIA H200" // a tested model, on which a wrong result is not put down to our kernels
	}
	p := injectedFaults[fault]
	caught := false
	for _, r := range run(t, mustPlan(t, minimalRequest(place), sites)) {
		if r.Case != p.output || r.Status == record.Skipped {
			if r.Status == record.Wrong || r.Status == record.Error {
				t.Errorf("%s: %s is %s: %s", fault, r.Case, r.Status, r.Reason)
			}
			continue
		}
		caught = r.Status == record.Wrong && len(r.Metrics) == 1 && len(r.Ranks) == place.Ranks
		if !strings.Contains(r.Reason, p.want) || !strings.Contains(r.Reason, "rank 1 on node0") {
			t.Errorf("%s: %s: %s", fault, r.Status, r.Reason)
		}
		for _, rank := range r.Ranks {
			caught = caught && (rank.WrongElements > 0) == (rank.Rank == faultyRank)
		}
	}
	if !caught {
		t.Errorf("%s was not pinned on its rank alone, without a speed", fault)
	}
}

func TestOneBadElementIsCaughtAndItsRankNamed(t *testing.T) {
	for fault := range injectedFaults {
		checkDetected(t, fault, Placement{Ranks: 3}, placementtest.CPUSites(t, 1))
	}
}

func TestAKernelAloneDoesNotBlameAnUntestedCard(t *testing.T) {
	for fault, want := range map[string]record.Status{
		"a drifting element": record.Wrong, "a count": record.Error, "a combined element": record.Error, "only while timed": record.Wrong,
	} {
		t.Setenv(faultVariable, fault)
		sites := placementtest.CPUSites(t, 1)
		sites[0].CPU.Kind = device.CUDA
		sites[0].CPU.Class = device.ClassGPU
		sites[0].CPU.Model = "NVIDIA A10"
		records := run(t, mustPlan(t, minimalRequest(Placement{Ranks: 2}), sites))
		r := records[slices.IndexFunc(records, func(r record.Record) bool { return r.Case == injectedFaults[fault].output })]
		if r.Status != want || !strings.Contains(r.Reason, "in rank 1 on node0") {
			t.Errorf("%s: %s: %s", fault, r.Status, r.Reason)
		}
	}
}

func TestGPUCatchesOneBadElement(t *testing.T) {
	checkDetected(t, "a combined element", Placement{Ranks: 2, Transport: expertjob.IPC}, placementtest.GPUSites(t))
}

func checkDeadRankIsNamed(t *testing.T, place Placement, sites []suite.Site) {
	t.Setenv(faultVariable, "dies")
	r := minimalRequest(place)
	r.Tokens = []int{1, 2, 3}
	records := run(t, mustPlan(t, r, sites))
	first := records[:len(records)/2]
	second := records[len(records)/2:]
	checkAllOK(t, first)
	if lost := second[0]; lost.Status != record.Error || !strings.HasPrefix(lost.Reason, "rank 1 on node0 was lost while timing 2 tokens") {
		t.Errorf("%+v", lost)
	}
}

func TestARankThatDiesEndsTheRunWithItsName(t *testing.T) {
	for _, transport := range []string{"", placement.TCP} {
		checkDeadRankIsNamed(t, Placement{Ranks: 3, Transport: transport}, placementtest.CPUSites(t, 1))
	}
}

func TestGPURankThatDiesEndsTheRunWithItsName(t *testing.T) {
	checkDeadRankIsNamed(t, Placement{Ranks: 2, Transport: expertjob.IPC}, placementtest.GPUSites(t))
}

func TestARankThatHangsIsGivenUpOn(t *testing.T) {
	t.Setenv(faultVariable, "hangs")
	r := minimalRequest(Placement{Ranks: 2})
	r.Timeout = 3 * time.Second
	got := run(t, mustPlan(t, r, placementtest.CPUSites(t, 2)))[0]
	if got.Status != record.Error || !strings.Contains(got.Reason, "and gave up; rank 1 is on node1") {
		t.Errorf("%+v", got)
	}
}

func TestABaselineThatCannotOpenCostsOnlyItsOwnRecord(t *testing.T) {
	t.Setenv(faultVariable, "no room for dense")
	plan := mustPlan(t, minimalRequest(Placement{Ranks: 2}), placementtest.CPUSites(t, 1))
	// Opening NVSHMEM ends the faulty rank's process.
	plan.Cases[0].job.baselines = []string{device.DenseTuned, device.DenseNVSHMEM}
	records := run(t, plan)
	checkAllOK(t, records[:2])
	statuses := []record.Status{record.Error, record.Skipped}
	for i, want := range []string{"in rank 1 on node0, out of memory", "NVSHMEM did not start: rank 1 on node0 was lost"} {
		if r := records[2+i]; r.Status != statuses[i] || !strings.HasPrefix(r.Reason, want) || r.Metrics[record.Bytes] == 0 {
			t.Errorf("%+v", r)
		}
	}
}
