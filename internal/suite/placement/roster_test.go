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
func gpuSite(host string, cards ...int) suite.Site {
	s := suite.Site{Agent: &cluster.Agent{Host: host}, NCCL: 22809}
	for i, card := range cards {
		s.GPUs = append(s.GPUs, device.Info{
			Name: fmt.Sprint("cuda:", i), MemoryBytes: 80e9, Facts: map[string]string{"uuid": fmt.Sprint(host, card), "isa": "sm_80"},
		})
	}
	return s
}

// picture has a word for each process, of its ranks' cards.
func picture(l *Layout) string {
	var words []string
	for _, p := range l.Processes {
		var cards []string
		for _, r := range p.Ranks {
			cards = append(cards, ByCard(r))
		}
		words = append(words, strings.Join(cards, "+"))
	}
	return strings.Join(words, " ")
}

func TestRanksFindTheirCards(t *testing.T) {
	two := []suite.Site{gpuSite("a", 0, 1), gpuSite("b", 0, 1)}
	for name, c := range map[string]struct {
		Request
		sites []suite.Site
		want  string
	}{
		"every GPU":             {Request{}, two, "a0 a1 b0 b1"},
		"one process a node":    {Request{PerProcess: 2}, two, "a0+a1 b0+b1"},
		"fewer than there are":  {Request{PerProcess: 1, FirstGPU: 1}, two, "a1 b1"},
		"by name":               {Request{GPUs: []string{"cuda:1"}}, two, "a1 b1"},
		"more ranks than cards": {Request{Ranks: 5}, two, "a0 a1 a0 b0 b1"},
		"a node's only task":    {Request{}, []suite.Site{gpuSite("a", 0, 1), gpuSite("b", 0, 1)}, "a0 a1 b0 b1"},
		"tasks dealt in turn": {Request{}, []suite.Site{
			gpuSite("a", 0, 1, 2), gpuSite("b", 0, 1, 2), gpuSite("a", 0, 1, 2), gpuSite("b", 0, 1, 2)}, "a0 b0 a1 b1"},
		"the first few":         {Request{First: 2}, two, "a0 a1"},
		"streams":               {Request{Ranks: 5, Streams: true}, two[:1], "a0+a0+a0 a1+a1"},
		"streams not needed":    {Request{Streams: true}, two[:1], "a0 a1"},
		"tasks bound to a card": {Request{}, []suite.Site{gpuSite("a", 3), gpuSite("a", 5)}, "a3 a5"},
		"tasks of two cards":    {Request{PerProcess: 2}, []suite.Site{gpuSite("a", 0, 1, 2, 3), gpuSite("a", 0, 1, 2, 3)}, "a0+a1 a2+a3"},
	} {
		l, err := c.Place(c.sites)
		if err != nil {
			t.Fatal(name, err)
		}
		env := strings.Join(l.Environment(l.Processes[1]), " ")
		if picture(l) != c.want || l.SharesGPUs != (c.Ranks == 5) || strings.Contains(env, "NCCL_HOSTID") != l.SharesGPUs || strings.Contains(env, "IFNAME==lo") != (l.Hosts == 1) ||
			strings.Contains(env, "MAX_CONNECTIONS=32") != (name == "streams") {
			t.Errorf("%s: %s, with %s", name, picture(l), env)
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
		if fmt.Sprint(got) != want || l.Processes[0].Crowded != (got[0] < 0) {
			t.Errorf("pinned to %v, want %s", got, want)
		}
	}
}

func TestAHostCutIntoNodesMeetsOnLoopback(t *testing.T) {
	l, err := Request{Ranks: 5, NodeRanks: 2}.Place([]suite.Site{{Agent: &cluster.Agent{Host: "a"}, SharedMemory: true}})
	if err != nil {
		t.Fatal(err)
	}
	if l.Hosts != 1 || l.Nodes != 3 || l.Ranks[3].Node != 1 || l.Transport(l.Ranks) != "shm+tcp" || l.CommConfigs()[4].Listen != "127.0.0.1" {
		t.Errorf("%+v", l)
	}
}
