package placement

import (
	"fmt"
	"strings"
	"testing"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/suite"
)

// gpuSite describes an agent that is never started. It sees the host's cards with those numbers.
func gpuSite(host string, gpus ...int) suite.Site {
	s := suite.Site{Agent: &cluster.Agent{Host: host}, NCCL: 22809}
	for i, card := range gpus {
		s.GPUs = append(s.GPUs, device.Info{
			Name: fmt.Sprint("cuda:", i), MemoryBytes: 80e9, Facts: map[string]string{"uuid": fmt.Sprint(host, card), "isa": "sm_80"},
		})
	}
	return s
}

// describeLayout lists the processes, each as its ranks' GPUs joined by "+".
func describeLayout(l *Layout) string {
	var words []string
	for _, p := range l.Processes {
		var gpus []string
		for _, r := range p.Ranks {
			gpus = append(gpus, ByGPU(r))
		}
		words = append(words, strings.Join(gpus, "+"))
	}
	return strings.Join(words, " ")
}

func TestRanksAreAssignedToGPUs(t *testing.T) {
	two := []suite.Site{gpuSite("a", 0, 1), gpuSite("b", 0, 1)}
	for name, c := range map[string]struct {
		Request
		sites []suite.Site
		want  string
	}{
		"every GPU":             {sites: two, want: "a0 a1 b0 b1"},
		"one process a node":    {Request: Request{PerProcess: 2}, sites: two, want: "a0+a1 b0+b1"},
		"fewer than there are":  {Request: Request{PerProcess: 1, FirstGPU: 1}, sites: two, want: "a1 b1"},
		"by name":               {Request: Request{GPUs: []string{"cuda:1"}}, sites: two, want: "a1 b1"},
		"more ranks than cards": {Request: Request{Ranks: 5}, sites: two, want: "a0 a1 a0 b0 b1"},
		"a node's only task":    {sites: []suite.Site{gpuSite("a", 0, 1), gpuSite("b", 0, 1)}, want: "a0 a1 b0 b1"},
		"tasks dealt in turn": {sites: []suite.Site{
			gpuSite("a", 0, 1, 2), gpuSite("b", 0, 1, 2), gpuSite("a", 0, 1, 2), gpuSite("b", 0, 1, 2)}, want: "a0 b0 a1 b1"},
		"the first few":         {Request: Request{First: 2}, sites: two, want: "a0 a1"},
		"streams":               {Request: Request{Ranks: 5, Streams: true}, sites: two[:1], want: "a0+a0+a0 a1+a1"},
		"streams not needed":    {Request: Request{Streams: true}, sites: two[:1], want: "a0 a1"},
		"tasks bound to a card": {sites: []suite.Site{gpuSite("a", 3), gpuSite("a", 5)}, want: "a3 a5"},
		"tasks of two cards": {
			Request: Request{PerProcess: 2},
			sites:   []suite.Site{gpuSite("a", 0, 1, 2, 3), gpuSite("a", 0, 1, 2, 3)},
			want:    "a0+a1 a2+a3",
		},
	} {
		l, err := c.Place(c.sites)
		if err != nil {
			t.Fatal(name, err)
		}
		env := strings.Join(l.Environment(l.Processes[1]), " ")
		hostIDRight := strings.Contains(env, "NCCL_HOSTID") == l.SharesGPUs
		loopbackRight := strings.Contains(env, "IFNAME==lo") == (l.Hosts == 1)
		queuesRight := strings.Contains(env, "MAX_CONNECTIONS=32") == (name == "streams")
		if describeLayout(l) != c.want || l.SharesGPUs != (c.Ranks == 5) || !hostIDRight || !loopbackRight || !queuesRight {
			t.Errorf("%s: %s, with %s", name, describeLayout(l), env)
		}
	}
}

func TestCPURanksGetACoreEachOrNone(t *testing.T) {
	task := func(cpus ...int) suite.Site {
		return suite.Site{Agent: &cluster.Agent{Host: "a"}, CPUs: inventory.ReadCPUs(t.TempDir(), cpus), SharedMemory: true}
	}
	for want, sites := range map[string][]suite.Site{
		"[0 1]": {task(0, 1, 2), task(0, 1, 2)}, "[4 2]": {task(4, 5), task(2, 3)}, "[-1 -1 -1]": {task(0, 1), task(0, 1), task(0, 1)},
	} {
		l, err := Request{}.Place(sites)
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		for _, r := range l.Ranks {
			got = append(got, r.Device)
		}
		if fmt.Sprint(got) != want || l.Processes[0].Oversubscribed != (got[0] < 0) {
			t.Errorf("pinned to %v, want %s", got, want)
		}
	}
}

func TestNodesOfOneHostConnectOverLoopback(t *testing.T) {
	l, err := Request{Ranks: 5, NodeRanks: 2}.Place([]suite.Site{{Agent: &cluster.Agent{Host: "a"}, SharedMemory: true}})
	if err != nil {
		t.Fatal(err)
	}
	if l.Hosts != 1 || l.Nodes != 3 || l.Ranks[3].Node != 1 || l.Transport(l.Ranks) != "shm+tcp" || l.CommConfigs()[4].Listen != "127.0.0.1" {
		t.Errorf("%+v", l)
	}
}
