package collective

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// The sizes reach from the algorithms of fewest steps to several segments, and none is round.
var awkward = Sweep{Min: 1004, Max: 1004 * 53 * 53, Factor: 53}

func TestEveryOperationOnTheCPU(t *testing.T) {
	for _, c := range []struct {
		nodes, ranks int
		transport    string
	}{{1, 1, ""}, {1, 2, ""}, {1, 3, ""}, {1, 7, ""}, {1, 2, TCP}, {1, 4, TCP}, {2, 5, ""}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r := brief(c.ranks, device.Operations...)
			r.Sweep, r.Transport, r.Root = awkward, c.transport, c.ranks/2
			allRight(t, run(t, r, cpuSites(t, c.nodes)), 9*3*2)
		})
	}
}

func TestEveryRootAndEmptyMessages(t *testing.T) {
	r := brief(6, device.Broadcast, device.Reduce, device.Gather, device.Scatter)
	r.Sweep, r.Root = Sweep{Min: 1, Max: 400, Factor: 400}, EveryRoot
	records := run(t, r, cpuSites(t, 1))
	allRight(t, records, 4*6*2*2)
	for _, r := range records {
		if _, hasRate := r.Metrics[record.BusBW]; hasRate == (r.Params.Text("bytes") == "0") {
			t.Errorf("%v has %v", r.Params, r.Metrics)
		}
	}
}

func TestEveryTypeAndReductionOnTheCPU(t *testing.T) {
	for isa, c := range map[string]struct {
		ranks     int
		operation device.Operation
	}{"": {5, device.AllReduce}, "go": {3, device.ReduceScatter}} {
		t.Setenv("RIDGELINE_CPU_ISA", isa)
		r := brief(c.ranks, c.operation, device.Reduce)
		r.Sweep, r.DTypes, r.Reductions = Sweep{Min: 20008, Max: 20008}, device.DTypes, device.Reductions
		allRight(t, run(t, r, cpuSites(t, 1)), 2*12*6*2)
	}
}

func TestGroupsRunAtOnceWithTheirOwnFigures(t *testing.T) {
	for split, want := range map[string][]string{
		ByNode: {"3 shm", "2 shm"}, ByRail: {"2 tcp", "2 tcp", "1 shm"}, "% 2": {"3 shm+tcp", "2 tcp"},
	} {
		r := brief(5, device.AllGather)
		r.Sweep, r.Split = Sweep{Min: 4800, Max: 4800}, split
		records := run(t, r, cpuSites(t, 2))
		allRight(t, records, 2*len(want))
		for i, r := range records {
			ranks, _ := r.Params.Int("ranks")
			m := r.Metrics
			if got := fmt.Sprint(ranks, " ", r.Params["transport"]); got != want[i/2] {
				t.Errorf("%s: group %d is %s", split, i/2, got)
			}
			if _, hasRate := m[record.AlgBW]; ranks == 1 && (hasRate || !slices.Contains(r.Labels, record.LabelOneRank)) {
				t.Errorf("one rank: %+v", r)
			} else if ranks > 1 && !(math.Abs(m[record.BusBW]*m[record.TimeUS]*1e3/4800-float64(ranks-1)/float64(ranks)) < 1e-9) {
				t.Errorf("%d ranks: %v", ranks, m)
			}
		}
	}
}
