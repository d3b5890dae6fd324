// Package placement places the ranks of a job on sites, and starts their workers.
package placement

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// Transports of CPU ranks.
const (
	SharedMemory = "shm"
	TCP          = "tcp"
)

// A Layout is where every rank of a job is.
type Layout struct {
	// Kind is device.CPU or device.CUDA.
	Kind      string
	Processes []*Process
	Ranks     []*Rank
	// Nodes is above Hosts only where the request cuts the hosts up.
	Hosts, Nodes int
	// SharesGPUs says that some card has several ranks, and SharesMemory that the CPU ranks of a node use shared memory.
	SharesGPUs, SharesMemory bool
	// Isolated says that on some host, cgroups keep a rank from opening the GPUs of the others.
	Isolated bool

	request Request
}

// A Process is one worker.
type Process struct {
	Site  *suite.Site
	Ranks []*Rank
	// Crowded says that its machine has more ranks than CPUs.
	Crowded bool
}

// A Rank starts in the one group of the whole job.
type Rank struct {
	device.Rank
	Process *Process
	Info    device.Info
	// Node numbers the nodes, and Rail counts the ranks on each host.
	Node, Rail int
}

// At is the rank's host and device.
func (r *Rank) At() record.Place {
	return record.Place{Host: r.Process.Site.Host, Device: r.Info.Name}
}

func (r *Rank) String() string { return fmt.Sprintf("rank %d on %s", r.ID, r.Process.Site.Host) }

// Entry is the rank as a record lists it.
func (r *Rank) Entry(pid int) record.Rank {
	return record.Rank{Rank: r.ID, At: r.At(), PID: pid, Model: r.Info.Model, Capability: r.Info.Facts["isa"], PCI: r.Info.Facts["pci"]}
}

// Distinct counts the keys that the ranks have.
func Distinct[K comparable](ranks []*Rank, key func(*Rank) K) int {
	return len(partition.Keys(ranks, key))
}

// ByNode is a key of ranks.
func ByNode(r *Rank) int { return r.Node }

// ByHost is a key of ranks.
func ByHost(r *Rank) string { return r.Process.Site.Host }

func byMachine(r *Rank) string { return cmp.Or(r.Process.Site.Machine, r.Process.Site.Host) }

// ByCard goes by the UUID, since a launcher may give each task a cuda:0 of its own.
func ByCard(r *Rank) string { return r.Info.Facts[device.FactUUID] }

// Sees reports whether CUDA shows the other rank's GPU to this one's process. They must be on one host.
func (r *Rank) Sees(other *Rank) bool {
	return slices.ContainsFunc(r.Process.Site.GPUs, func(gpu device.Info) bool { return gpu.Facts[device.FactUUID] == ByCard(other) })
}

// isolated takes the ranks of one host.
func isolated(ranks []*Rank) bool {
	cards := Distinct(ranks, func(r *Rank) string { return r.Info.Facts[device.FactPCI] })
	return slices.ContainsFunc(ranks, func(r *Rank) bool {
		permitted := r.Process.Site.PermittedGPUs
		return permitted > 0 && permitted < cards
	})
}
