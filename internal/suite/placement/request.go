package placement

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
)

// Limits of a job. Every CPU rank has a link to every other.
const (
	MaxCPURanks      = 1024
	MaxGPURanks      = 16384
	maxSiteProcesses = 256
	// maxStreams leaves each rank a few of a card's blocks. hardwareQueues is the most that the driver gives a process.
	maxStreams, hardwareQueues = 64, 32
	// usualCPURanks is the most that one node gets unasked.
	usualCPURanks = 8
)

// A Request says where the ranks should be. Its zero value is every GPU, or the CPU where there is none.
type Request struct {
	// Kind is device.CPU or device.CUDA. GPUs, if any, are the only devices to use, and FirstGPU skips some.
	Kind     string
	GPUs     []string
	FirstGPU int
	// Ranks counts over the job, and PerProcess is nccl-tests' -g.
	Ranks, PerProcess int
	// First, if above 0, keeps only so many of the ranks.
	First int
	// NodeRanks, if above 0, makes a node of every so many ranks of a host.
	NodeRanks int
	// Streams gives the ranks of a card one process between them.
	Streams bool
	// Transport is for CPU ranks. Interface carries the traffic between hosts.
	Transport, Interface string
}

// Place starts nothing. Its error is a suite.BadInput for what can never run, and otherwise says what is missing.
func (q Request) Place(sites []suite.Site) (_ *Layout, err error) {
	if q.Kind, err = q.chooseKind(sites); err != nil {
		return nil, err
	}
	if limit := map[string]int{device.CPU: MaxCPURanks, device.CUDA: MaxGPURanks}[q.Kind]; max(q.Ranks, len(sites)*max(q.PerProcess, 1)) > limit {
		return nil, suite.BadInputf("there can be at most %d ranks on %s", limit, q.Kind)
	}
	l := &Layout{Kind: q.Kind, request: q}
	if err := l.deal(sites); err != nil {
		return nil, err
	}
	l.number()
	if l.Kind == device.CPU {
		l.SharesMemory = q.Transport != TCP && !slices.ContainsFunc(sites, func(s suite.Site) bool { return !s.SharedMemory })
		l.pin()
		return l, l.checkRoutes()
	}
	l.SharesGPUs = Distinct(l.Ranks, ByCard) < len(l.Ranks)
	l.Isolated = slices.ContainsFunc(partition.By(l.Ranks, ByHost), isolated)
	return l, l.checkGPUs()
}

// chooseKind never lets the CPU stand in for GPUs that are there and cannot be used.
func (q Request) chooseKind(sites []suite.Site) (string, error) {
	if q.Kind != "" {
		return q.Kind, nil
	}
	if slices.ContainsFunc(sites, func(s suite.Site) bool { return len(s.GPUs) > 0 }) {
		return device.CUDA, nil
	}
	for _, s := range sites {
		if s.GPUsOnBus > 0 {
			return "", fmt.Errorf("%s has GPUs that cannot be used (%w); --device cpu tests its CPU instead", s.Host, s.NoGPU)
		}
	}
	return device.CPU, nil
}

func (l *Layout) deal(sites []suite.Site) error {
	q, agents, rails := l.request, map[string]int{}, map[string]int{}
	for _, s := range sites {
		agents[s.Host]++
	}
	for i := range sites {
		s := &sites[i]
		devices, err := q.devices(s)
		if err != nil {
			return err
		}
		processes, err := q.processCount(i, len(sites), agents[s.Host] == 1, devices)
		if err != nil {
			return err
		}
		count, streams := processes*q.ranksPerProcess(), q.Streams && q.Kind == device.CUDA && processes > len(devices)
		if streams && count > maxStreams*len(devices) {
			return suite.BadInputf("at most %d ranks can be streams on one card; --transport ipc gives each a process", maxStreams)
		}
		var worker *Process
		for k := range count {
			dev := devices[rails[s.Host]%len(devices)]
			if streams {
				dev = devices[k*len(devices)/count]
			}
			if k == 0 || streams && dev.Name != worker.Ranks[0].Info.Name || !streams && k%q.ranksPerProcess() == 0 {
				worker = &Process{Site: s}
				l.Processes = append(l.Processes, worker)
			}
			r := &Rank{Process: worker, Rail: rails[s.Host], Info: dev}
			r.Device = slices.IndexFunc(s.GPUs, func(gpu device.Info) bool { return gpu.Name == dev.Name })
			worker.Ranks, l.Ranks = append(worker.Ranks, r), append(l.Ranks, r)
			if rails[s.Host]++; len(l.Ranks) == q.First {
				return nil
			}
		}
	}
	return nil
}

func (l *Layout) number() {
	type part struct {
		host  string
		index int
	}
	nodes := map[part]int{}
	for i, r := range l.Ranks {
		p := part{ByHost(r), r.Rail / cmp.Or(l.request.NodeRanks, len(l.Ranks))}
		if _, seen := nodes[p]; !seen {
			nodes[p] = len(nodes)
		}
		r.ID, r.GroupRank, r.GroupSize, r.Node = i, i, len(l.Ranks), nodes[p]
	}
	l.Hosts, l.Nodes = Distinct(l.Ranks, ByHost), len(nodes)
}

func (q Request) ranksPerProcess() int {
	if q.Kind == device.CPU {
		return 1
	}
	return max(q.PerProcess, 1)
}

// devices are those that a site's ranks take in turn.
func (q Request) devices(s *suite.Site) (devices []device.Info, err error) {
	if q.Kind == device.CPU {
		return []device.Info{s.CPU}, nil
	}
	if s.NoGPU != nil {
		return nil, fmt.Errorf("on %s, %w", s.Host, s.NoGPU)
	}
	if len(q.GPUs) == 0 {
		devices = s.GPUs[min(q.FirstGPU, len(s.GPUs)):]
	}
	for _, name := range q.GPUs {
		i := device.FindGPU(s.GPUs, name)
		if i < 0 {
			return nil, fmt.Errorf("on %s, %w", s.Host, device.NoSuchGPU(name, s.GPUs))
		}
		devices = append(devices, s.GPUs[i])
	}
	if len(devices) < q.ranksPerProcess() {
		return nil, &device.UnavailableError{
			What:   fmt.Sprintf("each process is to drive %d of the GPUs, and %s offers %d", q.ranksPerProcess(), s.Host, len(devices)),
			Remedy: "lower -g, or let processes share a card with --ranks",
		}
	}
	return devices, nil
}

// processCount is for the site of that index. only says that no other site is on its node.
func (q Request) processCount(site, sites int, only bool, devices []device.Info) (count int, err error) {
	switch total := q.Ranks / q.ranksPerProcess(); {
	case q.Ranks > 0 && total < sites:
		return 0, suite.BadInputf("--ranks %d leaves some of the %d hosts or tasks without a rank", q.Ranks, sites)
	case q.Ranks > 0:
		count = (total + sites - 1 - site) / sites
	case q.Kind == device.CPU && sites == 1:
		count = cmp.Or(q.PerProcess, min(max(devices[0].Threads, 2), usualCPURanks))
	case q.Kind == device.CPU:
		count = max(q.PerProcess, 1)
	case q.PerProcess == 0 && only:
		count = len(devices)
	default:
		count = 1
	}
	if count > maxSiteProcesses {
		return 0, suite.BadInputf("%d ranks on one node are more than the limit of %d", count, maxSiteProcesses)
	}
	return count, nil
}
