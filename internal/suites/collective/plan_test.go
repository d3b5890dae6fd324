package collective

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// gpuSite describes an agent that is never started. cards are the numbers, on its host, of the GPUs that it sees.
func gpuSite(host string, cards ...int) suite.Site {
	s := suite.Site{Agent: &cluster.Agent{Host: host}, NCCL: 22809}
	for i, card := range cards {
		s.GPUs = append(s.GPUs, device.Info{
			Name: fmt.Sprint("cuda:", i), MemoryBytes: 80e9, Facts: map[string]string{"uuid": fmt.Sprint(host, card), "isa": "sm_80"},
		})
	}
	return s
}

func withNCCL(s suite.Site, version device.NCCLVersion) suite.Site {
	s.NCCL = version
	return s
}

func TestPlansThatCannotRun(t *testing.T) {
	amd := suite.Site{Agent: &cluster.Agent{Host: "a"}, NoGPU: errors.New("no backend"), GPUsOnBus: 8}
	for want, c := range map[string]struct {
		change   func(*Request)
		site     suite.Site
		badInput bool
	}{
		"--device cpu tests its CPU instead": {change: func(*Request) {}, site: amd},
		"a offers 2":                         {change: func(r *Request) { r.PerProcess = 8 }, site: gpuSite("a", 0, 1)},
		"e4m3 needs sm_90": {
			change: func(r *Request) { r.DTypes = []device.DType{device.E4M3} },
			site:   gpuSite("a", 0),
		},
		"-R 2 needs NCCL 2.27.0 or later, and this is NCCL 2.21.5": {
			change: func(r *Request) { r.Registration = device.RegisterSymmetric },
			site:   withNCCL(gpuSite("a", 0), 22105),
		},
		"-N 60000 makes more": {
			change: func(r *Request) {
				r.Sweep = Sweep{Min: 8, Max: 16, Factor: 2}
				r.Cycles = 60000
			},
			site:     gpuSite("a", 0),
			badInput: true,
		},
		"which has 80 GB": {change: func(r *Request) { r.Min = 40 << 30 }, site: gpuSite("a", 0), badInput: true},
		"no size of the sweep": {
			change:   func(r *Request) { r.MinBusBW = map[int64]float64{defaultAllReduceBytes: 1} },
			site:     gpuSite("a", 0),
			badInput: true,
		},
	} {
		r := NewRequest(device.AllReduce)
		c.change(&r)
		_, err := NewPlan(r, []suite.Site{c.site})
		if err == nil || !strings.Contains(err.Error(), want) || errors.As(err, new(suite.BadInput)) != c.badInput {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestDifferentNCCLVersionsAreRefused(t *testing.T) {
	sites := []suite.Site{gpuSite("a", 0), gpuSite("b", 0)}
	sites[1].NCCL = 22103
	_, err := NewPlan(NewRequest(device.AllReduce), sites)
	if err == nil || !strings.Contains(err.Error(), "b has NCCL 2.21.3, and a has NCCL 2.28.9") {
		t.Error(err)
	}
}

func TestCountsFollowNCCLTests(t *testing.T) {
	c := device.Collective{Operation: device.AllGather, DType: device.F64, Bytes: 33554432}
	if c.Count(10) != 419430 || c.Size(10) != 33554400 {
		t.Errorf("count %d, size %d", c.Count(10), c.Size(10))
	}
	for sweep, want := range map[Sweep][]int64{
		{}:                              {4 * (4<<20 + 611)},
		{Min: 8, Max: 100, Factor: 3}:   {8, 24, 72},
		{Min: 8, Max: 20, Step: 6}:      {8, 14, 20},
		{Min: 30 << 20}:                 {30 << 20, 31 << 20, 32 << 20},
		{Max: 64}:                       {64},
		{Min: 1 << 50, Factor: 1 << 30}: {1 << 50},
	} {
		if got, err := sweep.sizes(device.AllReduce); err != nil || !slices.Equal(got, want) {
			t.Errorf("%+v: %v, %v", sweep, got, err)
		}
	}
}

func TestSlotsRotateAsInNCCLTestsAndStayApart(t *testing.T) {
	for _, c := range []struct {
		bytes        int64
		calls, slots int
	}{{8, 0, 20}, {8, 5, 5}, {1001, 1000, maxSlots}, {1 << 26, 0, 16}, {1<<26 - 24, 0, 16}, {1<<29 + 8, 0, 1}, {1 << 30, 0, 1}} {
		r := NewRequest(device.AllReduce)
		r.Sweep = Sweep{Min: 1 << 30}
		r.Pace.Calls = c.calls
		plan, err := NewPlan(r, []suite.Site{gpuSite("a", 0, 1, 2)})
		if err != nil {
			t.Fatal(err)
		}
		j := plan.job
		for _, operation := range device.Operations {
			for _, call := range (Case{call: device.Collective{Operation: operation, DType: device.U8, Bytes: c.bytes}}).placements() {
				if got := j.slots(call); got != c.slots || j.pace().MinCalls != ncclTestsCalls {
					t.Fatalf("%+v: %d slots, %+v", c, got, j.pace())
				}
				checkSlotsStayApart(t, j, call)
			}
		}
	}
}

// checkSlotsStayApart checks that the regions of each slot come after those of the previous slot, and lie within the buffers.
func checkSlotsStayApart(t *testing.T, j *job, call device.Collective) {
	t.Helper()
	var previousEnd int64
	for slot := range j.slots(call) {
		end := previousEnd
		for _, s := range (valueTables{}).planMemory(call.InSlot(slot), j.Ranks[2].Rank, 0, 1).before {
			end = max(end, s.Offset+s.Len)
			if s.Offset < previousEnd || end > j.largest+j.paddingBytes() {
				t.Fatalf("%+v, slot %d: %s is at %d+%d, and the slot before ends at %d", call, slot, s.what, s.Offset, s.Len, previousEnd)
			}
		}
		previousEnd = end
	}
}

func TestEveryRankIsProbedWithTwoPartnersOfEachKind(t *testing.T) {
	l, err := Placement{}.layOut([]suite.Site{gpuSite("a", 0, 1, 2, 3), gpuSite("b", 0, 1, 2, 3), gpuSite("c", 0, 1, 2, 3)})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range l.Ranks {
		intraNode := map[int]bool{}
		interNode := map[int]bool{}
		for _, partners := range l.probeRounds() {
			switch partner := l.Ranks[partners[r.ID]]; {
			case partners[partner.ID] != r.ID:
				t.Fatalf("%v is not in pairs", partners)
			case partner.Node != r.Node:
				interNode[partner.ID] = partner.Rail == r.Rail
			case partner != r:
				intraNode[partner.ID] = true
			}
		}
		if len(intraNode) != 2 || len(interNode) != 2 || strings.Contains(fmt.Sprint(interNode), "false") {
			t.Errorf("%v meets %v and %v", r, intraNode, interNode)
		}
	}
}

// A test cannot start 1000 ranks, so this one adds their inputs as a ring would: rounding to the type, and starting at any rank.
func TestReferenceAcceptsRingSumsAndCatchesAMissingRank(t *testing.T) {
	const ranks = 1000
	for _, dtype := range []device.DType{device.F32, device.F64, device.F16, device.BF16, device.E4M3, device.E5M2} {
		r := inputSpec{dtype: dtype, reduction: device.Sum, ranks: ranks, seed: 1}
		missed := 0
		sum := func(class, without int) (bits uint64) {
			for i := range ranks {
				if rank := (class*7 + i) % ranks; rank != without {
					bits = dtype.Bits(dtype.Float(bits) + dtype.Float(r.contribution(class, rank)))
				}
			}
			return bits
		}
		for class := range 200 {
			low, high := r.reference(class)
			if bits := sum(class, -1); bits < low || bits > high {
				t.Fatalf("%s: %s is refused", dtype, dtype.Text(bits))
			}
			if bits := sum(class, 900); bits < low || bits > high {
				missed++
			}
		}
		if missed == 0 || r.inexact() && missed != 200 {
			t.Errorf("%s: a sum without one rank is caught in %d classes of 200", dtype, missed)
		}
	}
}

func TestEveryRankOfTheLargestJobContributes(t *testing.T) {
	for _, r := range []inputSpec{
		{dtype: device.BF16, reduction: device.Sum, ranks: placement.MaxGPURanks, seed: 1},
		{dtype: device.E5M2, reduction: device.MulSum, ranks: placement.MaxGPURanks, seed: 1},
		{dtype: device.F32, reduction: device.Prod, ranks: 9001, seed: 1},
		{dtype: device.I32, reduction: device.Max, ranks: placement.MaxGPURanks, seed: 1},
	} {
		for rank := 0; rank < r.ranks; rank += 61 {
			values := map[uint64]bool{}
			for class := range device.Classes {
				values[r.contribution(class, rank)] = true
			}
			if len(values) == 1 {
				t.Fatalf("%v: rank %d holds only the identity", r, rank)
			}
		}
	}
	if (inputSpec{dtype: device.E4M3, reduction: device.Avg, ranks: 1024, seed: 1}).checkable() ||
		!(inputSpec{dtype: device.E4M3, reduction: device.Avg, ranks: 512, seed: 1}).checkable() {
		t.Error("a mean that rounds to zero would pass, or one that does not is refused")
	}
}
