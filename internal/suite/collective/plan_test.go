package collective

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/cluster"
	"ridgeline/internal/node"
	"ridgeline/internal/op"
	"ridgeline/internal/suite"
)

// gpuSite describes an agent that is never started. It sees the host's cards with those numbers.
func gpuSite(host string, cards ...int) suite.Site {
	s := suite.Site{Agent: &cluster.Agent{Host: host}, NCCL: 22809}
	for i, card := range cards {
		s.GPUs = append(s.GPUs, op.Info{
			Name: fmt.Sprint("cuda:", i), MemoryBytes: 80e9, Facts: map[string]string{"uuid": fmt.Sprint(host, card), "isa": "sm_80"},
		})
	}
	return s
}

// picture has a word for each process, of its ranks' cards.
func picture(l *layout) string {
	var words []string
	for _, p := range l.processes {
		var cards []string
		for _, r := range p.ranks {
			cards = append(cards, byCard(r))
		}
		words = append(words, strings.Join(cards, "+"))
	}
	return strings.Join(words, " ")
}

func TestRanksFindTheirCards(t *testing.T) {
	two := []suite.Site{gpuSite("a", 0, 1), gpuSite("b", 0, 1)}
	for name, c := range map[string]struct {
		Placement
		sites []suite.Site
		want  string
	}{
		"every GPU":             {Placement{}, two, "a0 a1 b0 b1"},
		"one process a node":    {Placement{PerProcess: 2}, two, "a0+a1 b0+b1"},
		"fewer than there are":  {Placement{PerProcess: 1, FirstGPU: 1}, two, "a1 b1"},
		"by name":               {Placement{GPUs: []string{"cuda:1"}}, two, "a1 b1"},
		"more ranks than cards": {Placement{Ranks: 5}, two, "a0 a1 a0 b0 b1"},
		"a node's only task":    {Placement{}, []suite.Site{gpuSite("a", 0, 1), gpuSite("b", 0, 1)}, "a0 a1 b0 b1"},
		"tasks dealt in turn": {Placement{}, []suite.Site{
			gpuSite("a", 0, 1, 2), gpuSite("b", 0, 1, 2), gpuSite("a", 0, 1, 2), gpuSite("b", 0, 1, 2)}, "a0 b0 a1 b1"},
		"tasks bound to a card": {Placement{}, []suite.Site{gpuSite("a", 3), gpuSite("a", 5)}, "a3 a5"},
		"tasks of two cards":    {Placement{PerProcess: 2}, []suite.Site{gpuSite("a", 0, 1, 2, 3), gpuSite("a", 0, 1, 2, 3)}, "a0+a1 a2+a3"},
	} {
		l, err := c.layOut(c.sites)
		if err != nil {
			t.Fatal(name, err)
		}
		env := strings.Join(l.environment(l.processes[1]), " ")
		if picture(l) != c.want || l.sharesGPUs != (c.Ranks == 5) || strings.Contains(env, "NCCL_HOSTID") != l.sharesGPUs || strings.Contains(env, "IFNAME==lo") != (l.nodes == 1) {
			t.Errorf("%s: %s, with %s", name, picture(l), env)
		}
	}
}

func TestPlansThatCannotRun(t *testing.T) {
	amd := suite.Site{Agent: &cluster.Agent{Host: "a"}, NoGPU: errors.New("no backend"), GPUsOnBus: 8}
	for want, c := range map[string]struct {
		change   func(*Request)
		site     suite.Site
		badInput bool
	}{
		"--device cpu tests its CPU instead": {func(*Request) {}, amd, false},
		"a offers 2":                         {func(r *Request) { r.PerProcess = 8 }, gpuSite("a", 0, 1), false},
		"e4m3 needs sm_90":                   {func(r *Request) { r.DTypes = []op.DType{op.E4M3} }, gpuSite("a", 0), false},
		"which has 80 GB":                    {func(r *Request) { r.Min = 40 << 30 }, gpuSite("a", 0), true},
		"no size of the sweep":               {func(r *Request) { r.MinBusBW = map[int64]float64{usualAllReduce: 1} }, gpuSite("a", 0), true},
	} {
		r := NewRequest(op.AllReduce)
		c.change(&r)
		if _, err := NewPlan(r, []suite.Site{c.site}); err == nil || !strings.Contains(err.Error(), want) || errors.As(err, new(suite.BadInput)) != c.badInput {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestNodesWithDifferentLibrariesAreToldSo(t *testing.T) {
	sites := []suite.Site{gpuSite("a", 0), gpuSite("b", 0)}
	sites[1].NCCL = 22103
	if _, err := NewPlan(NewRequest(op.AllReduce), sites); err == nil || !strings.Contains(err.Error(), "b has NCCL 2.21.3, and a has NCCL 2.28.9") {
		t.Error(err)
	}
}

func TestCountsFollowNCCLTests(t *testing.T) {
	c := op.Collective{Operation: op.AllGather, DType: op.F64, Bytes: 33554432}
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
		if got, err := sweep.sizes(op.AllReduce); err != nil || !slices.Equal(got, want) {
			t.Errorf("%+v: %v, %v", sweep, got, err)
		}
	}
}

func TestCPURanksGetACoreEachOrNone(t *testing.T) {
	task := func(cpus ...int) suite.Site {
		return suite.Site{Agent: &cluster.Agent{Host: "a"}, CPUs: node.ReadCPUs(t.TempDir(), cpus), SharedMemory: true}
	}
	for want, sites := range map[string][]suite.Site{
		"[0 1]": {task(0, 1, 2), task(0, 1, 2)}, "[4 2]": {task(4, 5), task(2, 3)}, "[-1 -1 -1]": {task(0, 1), task(0, 1), task(0, 1)},
	} {
		l, err := Placement{}.layOut(sites)
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		for _, r := range l.ranks {
			got = append(got, r.Device)
		}
		if fmt.Sprint(got) != want || l.processes[0].crowded != (got[0] < 0) {
			t.Errorf("pinned to %v, want %s", got, want)
		}
	}
}

func TestEveryRankIsProbedWithTwoPartnersOfEachKind(t *testing.T) {
	l, err := Placement{}.layOut([]suite.Site{gpuSite("a", 0, 1, 2, 3), gpuSite("b", 0, 1, 2, 3), gpuSite("c", 0, 1, 2, 3)})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range l.ranks {
		near, far := map[int]bool{}, map[int]bool{}
		for _, partners := range l.probeRounds() {
			switch partner := l.ranks[partners[r.Rank]]; {
			case partners[partner.Rank] != r.Rank:
				t.Fatalf("%v is not in pairs", partners)
			case partner.node != r.node:
				far[partner.Rank] = partner.rail == r.rail
			case partner != r:
				near[partner.Rank] = true
			}
		}
		if len(near) != 2 || len(far) != 2 || strings.Contains(fmt.Sprint(far), "false") {
			t.Errorf("%v meets %v and %v", r, near, far)
		}
	}
}

// No test can start this many ranks, so it adds up their values as a ring would: in the type, from any rank on.
func TestTheReferenceHoldsForManyRanksAndMissesNone(t *testing.T) {
	const ranks = 1000
	for _, dtype := range []op.DType{op.F32, op.F64, op.F16, op.BF16, op.E4M3, op.E5M2} {
		r, missed := recipe{dtype, op.Sum, ranks, 1}, 0
		sum := func(class, without int) (bits uint64) {
			for i := range ranks {
				if rank := (class*7 + i) % ranks; rank != without {
					bits = dtype.Bits(dtype.Float(bits) + dtype.Float(r.held(class, rank)))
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
	for _, r := range []recipe{{op.BF16, op.Sum, maxGPURanks, 1}, {op.E5M2, op.MulSum, maxGPURanks, 1}, {op.F32, op.Prod, 9001, 1}, {op.I32, op.Max, maxGPURanks, 1}} {
		for rank := 0; rank < r.ranks; rank += 61 {
			values := map[uint64]bool{}
			for class := range op.Classes {
				values[r.held(class, rank)] = true
			}
			if len(values) == 1 {
				t.Fatalf("%v: rank %d holds only the identity", r, rank)
			}
		}
	}
	if (recipe{op.E4M3, op.Avg, 1024, 1}).checkable() || !(recipe{op.E4M3, op.Avg, 512, 1}).checkable() {
		t.Error("a mean that rounds to zero would pass, or one that does not is refused")
	}
}
