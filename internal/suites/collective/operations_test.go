package collective

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/collective/results"
)

// unevenSweep has no round sizes. The smallest uses the latency-optimal algorithms, and the largest takes several segments.
var unevenSweep = Sweep{Min: 1004, Max: 1004 * 53 * 53, Factor: 53}

// A cpuLayout says where a test's ranks are, and how they are linked.
type cpuLayout struct {
	nodes, ranks int
	transport    string
}

func checkEveryOperation(t *testing.T, layouts ...cpuLayout) {
	for _, c := range layouts {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r := minimalRequest(c.ranks, device.Operations...)
			r.Sweep = unevenSweep
			r.Transport = c.transport
			r.Root = c.ranks / 2
			checkAllOK(t, run(t, r, cpuSites(t, c.nodes)), 9*3*2)
		})
	}
}

func TestEveryOperationOnTheCPU(t *testing.T) {
	checkEveryOperation(t, cpuLayout{nodes: 1, ranks: 1}, cpuLayout{nodes: 1, ranks: 2}, cpuLayout{nodes: 1, ranks: 2, transport: TCP})
}

func TestEveryRootAndEmptyMessages(t *testing.T) {
	r := minimalRequest(6, device.Broadcast, device.Reduce, device.Gather, device.Scatter)
	r.Sweep = Sweep{Min: 1, Max: 400, Factor: 400}
	r.Root = EveryRoot
	records := run(t, r, cpuSites(t, 1))
	checkAllOK(t, records, 4*6*2*2)
	for _, r := range records {
		if _, hasRate := r.Metrics[record.BusBW]; hasRate == (r.Params.Text("bytes") == "0") {
			t.Errorf("%v has %v", r.Params, r.Metrics)
		}
	}
}

func TestGroupsRunAtOnceWithTheirOwnResults(t *testing.T) {
	for split, want := range map[string][]string{
		ByNode: {"3 shm", "2 shm"}, ByRail: {"2 tcp", "2 tcp", "1 shm"}, "% 2": {"3 shm+tcp", "2 tcp"},
	} {
		r := minimalRequest(5, device.AllGather)
		r.Sweep = Sweep{Min: 4800, Max: 4800}
		r.Split = split
		records := run(t, r, cpuSites(t, 2))
		checkAllOK(t, records, 2*len(want))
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

func TestCyclesRepeatTheSweep(t *testing.T) {
	r := minimalRequest(2, device.AllReduce)
	r.Sweep = Sweep{Min: 64, Max: 128, Factor: 2}
	r.Cycles = 3
	records := run(t, r, cpuSites(t, 1))
	checkAllOK(t, records, 3*2*2)
	for i, r := range records {
		if r.Params.Text("cycle") != []string{"", "2", "3"}[i/4] || (r.Ranks != nil) != (i == len(records)-1) {
			t.Errorf("record %d: %v, %v", i, r.Params, r.Ranks)
		}
	}
	if sweeps := results.Sweeps(records); len(sweeps) != 1 || len(sweeps[0].Sizes()) != 2 {
		t.Errorf("%d sweeps", len(sweeps))
	}
}
