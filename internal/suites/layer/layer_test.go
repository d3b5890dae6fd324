package layer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/models"
	"ridgeline/internal/record"
	"ridgeline/internal/runner"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/placement"
	"ridgeline/internal/suite/placement/placementtest"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/suites/layer/results"
)

var smallModel = models.Model{Experts: 8, TopK: 3, Hidden: 160, Inner: 96, Shared: 64}

// smallRequest has the fewest samples that the harness allows. Its last block of 128 is a short one.
func smallRequest(place expertjob.Placement) Request {
	r := NewRequest()
	r.Placement = place
	r.Models = []models.Model{smallModel}
	r.Tokens = []int{9}
	r.Passes = []string{results.FwdBwd}
	r.Budget = 0
	return r
}

func runAll(t *testing.T, r Request, sites []suite.Site) (records []record.Record) {
	t.Helper()
	plan, err := NewPlan(r, sites)
	must(t, err)
	for batch := plan.Next(nil); batch != nil; batch = plan.Next(nil) {
		records = append(records, runner.RunCase(t.Context(), batch[0], nil, 5*time.Minute)...)
	}
	plan.Stop()
	for _, r := range records {
		if r.Status != record.OK {
			t.Fatalf("%s %v: %s: %s", r.Case, r.Params, r.Status, r.Reason)
		}
	}
	return records
}

// emptyCases has changes to a request that leave experts or ranks with nothing to do.
var emptyCases = map[string]func(*Request){
	"a rank with no tokens": func(r *Request) { r.Routing = ragged },
	"every token on one expert": func(r *Request) {
		r.Routing = expertjob.Hot
		r.Models[0].TopK = 1
		r.Models[0].Shared = 0
	},
}

func checkEmptyCases(t *testing.T, place expertjob.Placement, sites []suite.Site, transport string) {
	for name, change := range emptyCases {
		r := smallRequest(place)
		change(&r)
		records := runAll(t, r, sites)
		if len(records) != len(device.MoERecipes) {
			t.Fatalf("%s: %d records", name, len(records))
		}
		for _, got := range records {
			// A recipe that did not quantise would be as exact as bf16.
			low, high := 16.0, 30.0
			if got.Params.Text("recipe") == "bf16" {
				low, high = 42, 56
			}
			m := record.MetricsAs[results.Metrics](&got)
			if speedupLow, _ := results.SpeedupMetric.Interval(&got); (speedupLow > 0) != (m.Speedup > 0) {
				t.Errorf("%s: %v has a speedup with no interval", name, got.Params)
			}
			isLabelled := slices.Contains(got.Labels, results.LabelFolded) || slices.Contains(got.Labels, groupedgemm.LabelEmulated)
			if got.Params.Text("recipe") == "mxfp8" && !isLabelled {
				t.Errorf("%s: mxfp8 has the labels %v, and no path of ours is native", name, got.Labels)
			}
			if m.SQNR < low || m.SQNRY > high || got.Params.Text("transport") != transport {
				t.Errorf("%s: %v has %+v", name, got.Params, m)
			}
		}
	}
}

func TestEveryCPUTransport(t *testing.T) {
	for transport, place := range map[string]expertjob.Placement{
		"":        {Ranks: 1},
		"shm":     {Ranks: 2},
		"tcp":     {Ranks: 2, Transport: placement.TCP},
		"shm+tcp": {Ranks: 4, NodeRanks: 3},
	} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			checkEmptyCases(t, place, placementtest.CPUSites(t, 1), transport)
		})
	}
}

// The ranks share one card: as streams, as processes over CUDA IPC, and as processes over NCCL.
func TestGPURanksOnOneCard(t *testing.T) {
	for _, c := range []struct {
		ranks, nodeRanks int
		asked, used      string
	}{
		{1, 0, "", ""},
		{2, 0, "", expertjob.Streams},
		{8, 0, "", expertjob.Streams},
		{2, 0, expertjob.IPC, expertjob.IPC},
		{2, 0, expertjob.NCCL, expertjob.NCCL},
		{4, 3, "", "ipc+nccl"},
	} {
		t.Run(fmt.Sprint(c.ranks, c.used), func(t *testing.T) {
			sites := placementtest.GPUSites(t)
			if strings.Contains(c.used, expertjob.NCCL) && sites[0].NoNCCL != nil {
				t.Skip(sites[0].NoNCCL)
			}
			place := expertjob.Placement{Kind: device.CUDA, GPUs: []string{"cuda:0"}, Ranks: c.ranks, NodeRanks: c.nodeRanks, Transport: c.asked}
			checkEmptyCases(t, place, sites, c.used)
		})
	}
}

func TestAProjectionIsLabelledAndHasMoreTraffic(t *testing.T) {
	r := smallRequest(expertjob.Placement{Ranks: 2})
	r.EPs = []int{8}
	r.Recipes = []device.Recipe{device.RecipeBF16}
	got := runAll(t, r, placementtest.CPUSites(t, 1))[0]
	p := record.ParamsAs[results.Params](&got)
	if p.Ranks != 8 || p.MeasuredRanks != 2 || p.TopK != 3 || !slices.Contains(got.Labels, results.LabelProjected) {
		t.Errorf("%+v %v", p, got.Labels)
	}
	if want := 9 / got.Metrics[record.TimeUS] * 1e6; math.Abs(got.Metrics["tokens_s"]/want-1) > 1e-9 {
		t.Errorf("%v tokens a second, and not %v", got.Metrics["tokens_s"], want)
	}
	plan, err := NewPlan(r, placementtest.CPUSites(t, 1))
	must(t, err)
	// Seven rows in eight leave a rank, where one in two did.
	if growth := plan.Cases[0].trafficGrowth(); growth != 1.75 {
		t.Errorf("the traffic grows by %v", growth)
	}
}

func TestAStandInHasOneRanksWork(t *testing.T) {
	whole := configOf(models.Find("dsv3-671b"), 64)
	whole.Tokens = 4096
	for _, ranks := range []int{1, 2, 3, 8} {
		c := standIn(whole, ranks)
		must(t, c.Check())
		work := func(c device.MoEConfig) float64 { return flops(c, rankWork{Live: c.Tokens, Rows: c.Tokens * c.TopK}) }
		if c.LocalExperts() != 4 || work(c) != work(whole) {
			t.Errorf("on %d ranks: %+v", ranks, c)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*Request){
		"say which layer":      func(r *Request) { r.Models = nil },
		"shared evenly":        func(r *Request) { r.EPs = []int{3} },
		"multiples of 32":      func(r *Request) { r.Models[0].Inner = 100 },
		"would need about":     func(r *Request) { r.Models[0] = models.Model{Experts: 4096, TopK: 8, Hidden: 1 << 20, Inner: 1 << 20} },
		"only uniform routing": func(r *Request) { r.Ranks, r.EPs, r.Routing = 2, []int{8}, expertjob.Hot },
	} {
		r := smallRequest(expertjob.Placement{})
		change(&r)
		_, err := NewPlan(r, placementtest.CPUSites(t, 1))
		if !errors.As(err, new(suite.BadInput)) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestDefaultEPs(t *testing.T) {
	if got := NewRequest().epsOf(models.Find("dsv3-236b"), 24); !slices.Equal(got, []int{20, 16, 8, 4, 2, 1}) {
		t.Error(got)
	}
}
