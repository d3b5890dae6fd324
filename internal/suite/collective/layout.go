package collective

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

const (
	// Every CPU rank has a link to every other.
	maxCPURanks      = 1024
	maxGPURanks      = 16384
	maxSiteProcesses = 256
	// usualCPURanks is the most that one node gets unasked.
	usualCPURanks = 8
)

// A layout is where every rank of a job is.
type layout struct {
	Placement
	processes []*process
	ranks     []*rank
	groups    [][]*rank
	nodes     int
	// sharesGPUs says that some card has several ranks, and sharesMemory that the CPU ranks of a node use shared memory.
	sharesGPUs, sharesMemory bool
}

// A process is one worker.
type process struct {
	site  *suite.Site
	ranks []*rank
	// crowded says that its machine has more ranks than CPUs.
	crowded bool
}

type rank struct {
	op.Seat
	process *process
	device  op.Info
	// node numbers the hosts, and rail counts the ranks on each.
	node, rail int
}

func (r *rank) at() result.Place {
	return result.Place{Host: r.process.site.Host, Device: r.device.Name}
}

func (r *rank) String() string { return fmt.Sprintf("rank %d on %s", r.Rank, r.process.site.Host) }

// chooseKind never lets the CPU stand in for GPUs that are there and cannot be used.
func (p Placement) chooseKind(sites []suite.Site) (string, error) {
	if p.Kind != "" {
		return p.Kind, nil
	}
	if slices.ContainsFunc(sites, func(s suite.Site) bool { return len(s.GPUs) > 0 }) {
		return op.CUDA, nil
	}
	for _, s := range sites {
		if s.GPUsOnBus > 0 {
			return "", fmt.Errorf("%s has GPUs that cannot be used (%w); --device cpu tests its CPU instead", s.Host, s.NoGPU)
		}
	}
	return op.CPU, nil
}

func (p Placement) layOut(sites []suite.Site) (l *layout, err error) {
	l = &layout{Placement: p}
	if l.Kind, err = p.chooseKind(sites); err != nil {
		return nil, err
	}
	if limit := map[string]int{op.CPU: maxCPURanks, op.CUDA: maxGPURanks}[l.Kind]; max(p.Ranks, len(sites)*max(p.PerProcess, 1)) > limit {
		return nil, suite.BadInputf("there can be at most %d ranks on %s", limit, l.Kind)
	}
	nodes, agents := map[string]int{}, map[string]int{}
	for _, s := range sites {
		if agents[s.Host]++; agents[s.Host] == 1 {
			nodes[s.Host] = len(nodes)
		}
	}
	l.nodes = len(nodes)
	rails := map[string]int{}
	for i := range sites {
		s := &sites[i]
		devices, err := l.devices(s)
		if err != nil {
			return nil, err
		}
		processes, err := l.processCount(i, len(sites), agents[s.Host] == 1, devices)
		if err != nil {
			return nil, err
		}
		for range processes {
			worker := &process{site: s}
			l.processes = append(l.processes, worker)
			for range l.ranksPerProcess() {
				r := &rank{process: worker, node: nodes[s.Host], rail: rails[s.Host], device: devices[rails[s.Host]%len(devices)]}
				r.Rank, r.Device = len(l.ranks), slices.IndexFunc(s.GPUs, func(gpu op.Info) bool { return gpu.Name == r.device.Name })
				worker.ranks, l.ranks = append(worker.ranks, r), append(l.ranks, r)
				rails[s.Host]++
			}
		}
	}
	l.split()
	if l.Kind == op.CPU {
		l.sharesMemory = l.Transport != TCP && !slices.ContainsFunc(sites, func(s suite.Site) bool { return !s.SharedMemory })
		l.pin()
		return l, l.checkRoutes()
	}
	l.sharesGPUs = distinct(l.ranks, byCard) < len(l.ranks)
	return l, l.checkGPUs()
}

func (l *layout) ranksPerProcess() int {
	if l.Kind == op.CPU {
		return 1
	}
	return max(l.PerProcess, 1)
}

// devices are those that a site's ranks take in turn.
func (l *layout) devices(s *suite.Site) (devices []op.Info, err error) {
	if l.Kind == op.CPU {
		return []op.Info{s.CPU}, nil
	}
	if err := cmp.Or(s.NoGPU, s.NoNCCL); err != nil {
		return nil, fmt.Errorf("on %s, %w", s.Host, err)
	}
	if len(l.GPUs) == 0 {
		devices = s.GPUs[min(l.FirstGPU, len(s.GPUs)):]
	}
	for _, name := range l.GPUs {
		i, ok := op.GPUIndex(name)
		if !ok || i >= len(s.GPUs) {
			return nil, &op.Absent{What: fmt.Sprintf("%s has no %s: its last GPU is cuda:%d", s.Host, name, len(s.GPUs)-1)}
		}
		devices = append(devices, s.GPUs[i])
	}
	if len(devices) < l.ranksPerProcess() {
		return nil, &op.Absent{
			What:   fmt.Sprintf("each process is to drive %d of the GPUs, and %s offers %d", l.ranksPerProcess(), s.Host, len(devices)),
			Remedy: "lower -g, or let processes share a card with --ranks",
		}
	}
	return devices, nil
}

// processCount is for the site of that index. only says that no other site is on its node.
func (l *layout) processCount(site, sites int, only bool, devices []op.Info) (count int, err error) {
	switch total := l.Ranks / l.ranksPerProcess(); {
	case l.Ranks > 0 && total < sites:
		return 0, suite.BadInputf("--ranks %d leaves some of the %d hosts or tasks without a rank", l.Ranks, sites)
	case l.Ranks > 0:
		count = (total + sites - 1 - site) / sites
	case l.Kind == op.CPU && sites == 1:
		count = cmp.Or(l.PerProcess, min(max(devices[0].Threads, 2), usualCPURanks))
	case l.Kind == op.CPU:
		count = max(l.PerProcess, 1)
	case l.PerProcess == 0 && only:
		count = len(devices)
	default:
		count = 1
	}
	if count > maxSiteProcesses {
		return 0, suite.BadInputf("%d ranks on one node are more than the limit of %d", count, maxSiteProcesses)
	}
	return count, nil
}

func (l *layout) split() {
	arithmetic, _ := nccltests.ParseSplit(l.Split) // Resolve has been here
	l.groups = partition.By(l.ranks, func(r *rank) int {
		if colour, byPlace := map[string]int{"": 0, ByNode: r.node, ByRail: r.rail}[l.Split]; byPlace {
			return colour
		}
		return arithmetic.Colour(r.Rank / l.ranksPerProcess())
	})
	for g, group := range l.groups {
		for i, r := range group {
			r.Group, r.GroupRank, r.GroupSize = g, i, len(group)
		}
	}
}

// distinct counts the keys that the ranks have.
func distinct[K comparable](ranks []*rank, key func(*rank) K) int {
	return len(partition.By(ranks, key))
}

func byNode(r *rank) int { return r.node }

func byMachine(r *rank) string { return cmp.Or(r.process.site.Machine, r.process.site.Host) }

// byCard goes by the UUID, since a launcher may give each task a cuda:0 of its own.
func byCard(r *rank) string { return r.device.Facts["uuid"] }
