// Package expertjob has what the suites of expert-parallel ranks share: placing the ranks, choosing their links, and routing tokens.
package expertjob

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/flagvalue"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// Transports of GPU ranks. Only the first two can be asked for.
const (
	IPC     = "ipc"
	NCCL    = "nccl"
	Streams = "streams"
)

// Transports are those that can be asked for.
var Transports = []string{placement.SharedMemory, placement.TCP, IPC, NCCL}

const (
	// gpuWaitTimeout is how long a kernel waits for another rank.
	gpuWaitTimeout = 20 * time.Second
	// cpuWaitTimeout is longer, since a CPU rank may have to wait for all the others to have their turn on its core.
	cpuWaitTimeout = 2 * time.Minute
)

// A Placement says where the ranks are. Its zero value is every GPU, or the CPU where there is none.
type Placement struct {
	// Kind is the backend's name, or "" for the default. GPUs, if any, are the only devices to use.
	Kind string
	GPUs []string
	// Ranks counts over all the sites. NodeRanks, if above 0, makes a node of every so many ranks of a host.
	Ranks, NodeRanks     int
	Transport, Interface string
}

// AddFlags adds the flags that place the ranks, beside --device.
func (p *Placement) AddFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(flagvalue.Single("N", &p.Ranks, flagvalue.CountUpTo(device.MaxExperts*4)), "ranks",
		"ranks in all, spread evenly over the nodes (default one for each GPU)")
	flagvalue.AddChoice(command, &p.Transport, "transport", Transports, "default shm or ipc within a node, and tcp or nccl between nodes")
	flags.Var(flagvalue.Single("N", &p.NodeRanks, flagvalue.CountUpTo(device.MaxExperts)), "node-ranks",
		"treat every N ranks of a host as a node")
	flagvalue.AddInterface(command, &p.Interface)
}

// ResolveKind lets the transport choose the backend, and refuses one that --device leaves out.
func (p *Placement) ResolveKind() error {
	if p.Transport == "" {
		return nil
	}
	kind := device.CPU
	if p.Transport == IPC || p.Transport == NCCL {
		kind = device.CUDA
	}
	p.Kind = cmp.Or(p.Kind, kind)
	if device.ClassOf(p.Kind) != device.ClassOf(kind) {
		return suite.BadInputf("--transport %s is for ranks on %s, which --device leaves out", p.Transport, kind)
	}
	return nil
}

// PlaceAll lays out every rank. It chooses NCCL as the transport of all later layouts where these ranks need it.
func (p *Placement) PlaceAll(sites []suite.Site) (Layout, error) {
	whole, err := p.Place(sites, 0)
	if err == nil && p.Transport == "" && needsNCCL(whole.Layout) {
		p.Kind = whole.Kind
		p.Transport = NCCL
	}
	return whole, err
}

// Place lays out the first ep ranks, or all of them for 0. A lone site gets as many ranks as ep asks for.
func (p Placement) Place(sites []suite.Site, ep int) (Layout, error) {
	q := placement.Request{
		Kind:      p.Kind,
		GPUs:      p.GPUs,
		Ranks:     p.Ranks,
		First:     ep,
		NodeRanks: p.NodeRanks,
		Transport: p.Transport,
		Interface: p.Interface,
	}
	if len(sites) == 1 {
		q.Ranks = ep
		q.Streams = p.Transport == "" && (p.NodeRanks == 0 || p.NodeRanks >= ep)
	}
	layout, err := q.Place(sites)
	return Layout{Layout: layout, asked: p}, err
}

// needsNCCL reports whether some node's kernels cannot store into every other rank's GPU. Either it lacks atomics between its
// GPUs, or a launcher hides them from each other's tasks, and then CUDA IPC cannot be counted on.
func needsNCCL(whole *placement.Layout) bool {
	for _, ranks := range partition.By(whole.Ranks, placement.ByNode) {
		gpus := partition.Firsts(ranks, placement.ByGPU)
		if len(gpus) == 1 {
			continue
		}
		for _, r := range ranks {
			hidden := slices.ContainsFunc(gpus, func(other *placement.Rank) bool { return !r.Sees(other) })
			if hidden || r.Info.Facts[device.FactPeerAtomics] == "no" {
				return true
			}
		}
	}
	return false
}

// A Layout is the ranks of one degree of expert parallelism.
type Layout struct {
	*placement.Layout
	asked Placement
}

// reachesPeers reports whether the ranks of a node write into each other's memory, by shared memory or CUDA IPC.
func (l Layout) reachesPeers() bool {
	return l.SharesMemory || l.Class == device.ClassGPU && l.asked.Transport != NCCL
}

// IsIntraNode reports whether two ranks reach each other through memory, and not through TCP or NCCL.
func (l Layout) IsIntraNode(a, b int) bool {
	return a == b || l.reachesPeers() && l.Ranks[a].Node == l.Ranks[b].Node
}

// HasInterNodeRanks reports whether some ranks reach each other only through TCP or NCCL.
func (l Layout) HasInterNodeRanks() bool {
	return slices.ContainsFunc(l.Ranks, func(r *placement.Rank) bool { return !l.IsIntraNode(0, r.ID) })
}

// Links names the links between the ranks, as a record's transport has it.
func (l Layout) Links() string {
	switch {
	case l.Class == device.ClassCPU:
		return l.Transport(l.Ranks)
	case len(l.Processes) < len(l.Ranks):
		return Streams
	case !l.HasInterNodeRanks():
		return cmp.Or(l.asked.Transport, IPC)
	case l.reachesPeers() && l.Nodes < len(l.Ranks):
		return IPC + "+" + NCCL
	}
	return NCCL
}

// Flags returns the flags that, with --ep, would place the ranks as they are here, given the same hosts.
func (l Layout) Flags() string {
	flags := "--device " + cmp.Or(strings.Join(l.asked.GPUs, ","), l.Kind)
	if l.asked.Ranks > 0 {
		flags += fmt.Sprint(" --ranks ", l.asked.Ranks)
	}
	if l.asked.Transport != "" {
		flags += " --transport " + l.asked.Transport
	}
	return flags
}

// DispatcherConfig completes a process's config, for cases that have that timeout. nccl applies to GPUs.
func (l Layout) DispatcherConfig(comm device.CommConfig, nccl bool, timeout time.Duration) device.DispatcherConfig {
	c := device.DispatcherConfig{CommConfig: comm, Timeout: min(cpuWaitTimeout, timeout/2)}
	c.Shared = l.reachesPeers()
	if l.Class == device.ClassGPU {
		c.NCCL = nccl
		c.Timeout = min(c.Timeout, gpuWaitTimeout)
	}
	return c
}

// RankNodes returns each rank's node, for a Router that keeps a token's experts within so many nodes.
// It returns a suite.BadInput if the smallest nodes would not hold topK experts.
func (l Layout) RankNodes(maxNodes, localExperts, topK int) (rankNodes []int, err error) {
	nodes := partition.By(l.Ranks, placement.ByNode)
	slices.SortFunc(nodes, func(a, b []*placement.Rank) int { return len(a) - len(b) })
	fewestRanks := len(slices.Concat(nodes[:min(maxNodes, len(nodes))]...))
	if held := fewestRanks * localExperts; held < topK {
		return nil, suite.BadInputf("a token's %d experts cannot be within %s, which may hold only %d; raise --max-nodes",
			topK, human.Plural(maxNodes, "node"), held)
	}
	for _, r := range l.Ranks {
		rankNodes = append(rankNodes, r.Node)
	}
	return rankNodes, nil
}

// RequestedEPs returns the degrees of expert parallelism that --ep or --ranks asked for, or none if the suite may choose.
func (p Placement) RequestedEPs(eps []int) []int {
	if len(eps) == 0 && p.Ranks > 0 {
		return []int{p.Ranks}
	}
	return eps
}
