package moe

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/models"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
)

// fleet describes agents that are never started.
func fleet(hosts, gpus int) (sites []suite.Site) {
	for host := range hosts {
		s := suite.Site{
			Agent:        &cluster.Agent{Host: fmt.Sprint("n", host), Address: "127.0.0.1"},
			Machine:      "this",
			NCCL:         22809,
			SharedMemory: true,
		}
		s.CPU = device.Info{Name: device.CPU, Threads: 6, FreeBytes: 6e9}
		for card := range gpus {
			s.GPUs = append(s.GPUs, device.Info{
				Name:        fmt.Sprint("cuda:", card),
				MemoryBytes: 80e9,
				Facts:       map[string]string{"uuid": fmt.Sprint(host, ":", card)},
			})
		}
		sites = append(sites, s)
	}
	return sites
}

// boundTasks returns one node's tasks, each of which sees only its own GPU. permitted is how many GPUs its cgroup allows.
func boundTasks(gpus, permitted int) (sites []suite.Site) {
	node := fleet(1, gpus)[0]
	for _, gpu := range node.GPUs {
		gpu.Facts[device.FactPCI] = gpu.Name
		task := node
		task.GPUs = []device.Info{gpu}
		task.PermittedGPUs = permitted
		sites = append(sites, task)
	}
	return sites
}

func TestOnlyCgroupsTakePeerAccessFromNCCL(t *testing.T) {
	for permitted, want := range map[int]bool{1: true, 8: false, 0: false} {
		r := mustPlan(t, NewRequest(), boundTasks(8, permitted)).Cases[0].Unfinished("")[0]
		if slices.Contains(r.Labels, record.LabelIsolatedGPUs) != want {
			t.Errorf("with %d GPUs permitted, the labels are %v", permitted, r.Labels)
		}
	}
}

// describePlan returns "experts/ranks:transport" for each shape of each job.
func describePlan(p *Plan) string {
	var words []string
	for _, c := range p.Cases {
		words = append(words, fmt.Sprintf("%d/%d:%s", c.workload.Experts, c.workload.Ranks, c.job.Links()))
	}
	return strings.Join(slices.Compact(words), " ")
}

func TestJobsAndTheirTransports(t *testing.T) {
	oneShape := func(r *Request) { r.Experts = 64 }
	overPCIe := fleet(1, 2)
	for _, gpu := range overPCIe[0].GPUs {
		gpu.Facts[device.FactPeerAtomics] = "no"
	}
	for name, c := range map[string]struct {
		change func(*Request)
		sites  []suite.Site
		want   string
		notes  int
	}{
		"a node":         {change: func(*Request) {}, sites: fleet(1, 8), want: "64/8:ipc 256/8:ipc"},
		"eight nodes":    {change: oneShape, sites: fleet(8, 8), want: "64/8:ipc 64/16:ipc+nccl 64/32:ipc+nccl 64/64:ipc+nccl"},
		"three nodes":    {change: oneShape, sites: fleet(3, 8), want: "64/8:ipc 64/16:ipc+nccl", notes: 1},
		"six cores":      {change: oneShape, sites: fleet(1, 0), want: "64/4:shm", notes: 1},
		"a card a node":  {change: oneShape, sites: fleet(4, 1), want: "64/4:nccl"},
		"past one shape": {change: func(r *Request) { r.EPs = []int{128} }, sites: fleet(16, 8), want: "256/128:ipc+nccl", notes: 1},
		"degrees on a GPU": {
			change: func(r *Request) { oneShape(r); r.EPs = []int{8, 1} },
			sites:  fleet(1, 1),
			want:   "64/1:ipc 64/8:streams",
		},
		"processes": {
			change: func(r *Request) {
				oneShape(r)
				r.Ranks = 2
				r.Transport = expertjob.IPC
			},
			sites: fleet(1, 1),
			want:  "64/2:ipc",
		},
		"all over NCCL": {change: func(r *Request) { oneShape(r); r.Transport = expertjob.NCCL }, sites: fleet(1, 4), want: "64/4:nccl"},
		"a card as nodes": {
			change: func(r *Request) {
				oneShape(r)
				r.Ranks = 4
				r.NodeRanks = 2
			},
			sites: fleet(1, 1),
			want:  "64/4:ipc+nccl",
		},
		"DP sets a floor": {
			change: func(r *Request) { oneShape(r); r.DP = 16 },
			sites:  fleet(4, 8),
			want:   "64/16:ipc+nccl 64/32:ipc+nccl",
		},
		"cards on PCIe":        {change: oneShape, sites: overPCIe, want: "64/2:nccl"},
		"a task for each card": {change: oneShape, sites: boundTasks(8, 1), want: "64/8:nccl"},
		"tasks that see all":   {change: oneShape, sites: slices.Repeat(fleet(1, 4), 4), want: "64/4:ipc"},
		"one of those": {change: func(r *Request) {
			oneShape(r)
			r.Kind = device.CUDA
			r.GPUs = []string{"cuda:1"}
		}, sites: overPCIe, want: "64/1:ipc"},
		"part of run": {change: func(r *Request) { *r = PresetRequest(device.CUDA, false) }, sites: fleet(4, 8), want: "256/32:ipc+nccl"},
	} {
		r := NewRequest()
		c.change(&r)
		if p := mustPlan(t, r, c.sites); describePlan(p) != c.want || len(p.Notes) != c.notes || len(p.Cases)%7 != 0 && !r.Optional {
			t.Errorf("%s: %d cases, %s, %v", name, len(p.Cases), describePlan(p), p.Notes)
		}
	}
}

func TestAQuickRunStartsNCCLOnlyForInterNodeRanks(t *testing.T) {
	for nodes, wantsNCCL := range map[int]bool{1: false, 2: true} {
		unavailable := mustPlan(t, PresetRequest(device.CUDA, true), fleet(nodes, 8)).Cases[0].job.unavailable
		if (unavailable[device.DenseNCCL] == nil) != wantsNCCL || unavailable[device.DenseNVSHMEM] == nil {
			t.Errorf("%d nodes: %v", nodes, unavailable)
		}
	}
}

func TestPlansThatCannotRun(t *testing.T) {
	training := func(r *Request) {
		r.Models = []models.Model{models.Find("dsv3-671b")}
		r.Tokens = []int{16384}
	}
	for want, c := range map[string]struct {
		change func(*Request)
		sites  []suite.Site
	}{
		"which has 80 GB; --capacity 2":  {training, fleet(1, 8)},
		"which has 6 GB; lower --tokens": {training, fleet(1, 0)},
		"above the job's 16 ranks":       {func(r *Request) { r.EPs = []int{32} }, fleet(2, 8)},
		"--graph needs every rank":       {func(r *Request) { r.Graph = true }, fleet(2, 8)},
		"at most 64 ranks can be":        {func(r *Request) { r.Ranks, r.Experts = 128, 128 }, fleet(1, 1)},
		"which may hold only 4":          {func(r *Request) { r.MaxNodes = 1 }, fleet(16, 1)},
		"a multiple of --dp 16":          {func(r *Request) { r.DP = 16 }, fleet(1, 8)},
	} {
		r := NewRequest()
		c.change(&r)
		if _, err := NewPlan(r, c.sites); !errors.As(err, new(suite.BadInput)) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestWhatFits(t *testing.T) {
	r := NewRequest()
	r.Models = []models.Model{models.Find("dsv3-671b")}
	r.Tokens = []int{16384}
	r.Capacity = 1.5
	c := mustPlan(t, r, fleet(1, 8)).Cases[0]
	onlyOneBaselineFits := c.checkDenseMemory(1) == nil && c.checkDenseMemory(2) != nil
	if c.workload.Capacity != 6144 || c.routeStats.overflow(c.workload) != nil || !onlyOneBaselineFits {
		t.Errorf("room for %d rows; %v; %v", c.workload.Capacity, c.checkDenseMemory(1), c.checkDenseMemory(2))
	}
	// The buffers of these ranks span 45 GB, of which they touch little.
	r = NewRequest()
	r.Ranks = 64
	r.Experts = 256
	r.Tokens = []int{128}
	sites := fleet(1, 0)
	sites[0].CPU.FreeBytes = 8e9
	if c := mustPlan(t, r, sites).Cases[0]; c.checkDenseMemory(1) == nil {
		t.Error("31 GB of dense buffers fit")
	}
}

func TestARunInWhichNoSizeFitsIsIncomplete(t *testing.T) {
	for free, someFit := range map[int64]bool{1e6: false, 210e6: true} {
		sites := fleet(1, 0)
		sites[0].CPU.FreeBytes = free
		p := mustPlan(t, PresetRequest(device.CPU, false), sites)
		if why := p.Notes[len(p.Notes)-1]; errors.As(why, new(*device.UnavailableError)) != someFit || len(p.Cases) > 0 != someFit {
			t.Errorf("with %d bytes free, %d cases: %v", free, len(p.Cases), p.Notes)
		}
	}
}

func TestWithoutNCCLOnlyOneNodeRuns(t *testing.T) {
	sites := fleet(2, 2)
	absent := &device.UnavailableError{What: "no NCCL"}
	sites[0].NoNCCL = absent
	j := mustPlan(t, NewRequest(), sites[:1]).Cases[0].job
	if !errors.Is(j.unavailable[device.DenseNCCL], absent) || j.unavailable[device.DenseNVSHMEM] != nil {
		t.Error(j.unavailable)
	}
	if _, err := NewPlan(NewRequest(), sites); !errors.Is(err, absent) {
		t.Error(err)
	}
}

func TestAnOverflowNamesTheLeastCapacityThatWouldDo(t *testing.T) {
	overflow := func(tokens int, capacity float64) error {
		r := minimalRequest(Placement{Ranks: 4})
		r.Routing = expertjob.Zipf
		r.Tokens = []int{tokens}
		r.Capacity = capacity
		c := mustPlan(t, r, fleet(1, 0)).Cases[0]
		return c.routeStats.overflow(c.workload)
	}
	for tokens := 1; tokens < 300; tokens += 7 {
		var enough float64
		_, advice, _ := strings.Cut(fmt.Sprint(overflow(tokens, 1)), "--capacity")
		fmt.Sscan(advice, &enough)
		if enough <= 1 || overflow(tokens, enough) != nil || overflow(tokens, enough-0.011) == nil {
			t.Errorf("%d tokens: %v", tokens, overflow(tokens, 1))
		}
	}
}
