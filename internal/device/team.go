package device

import (
	"fmt"
	"time"
)

// A Rank is one rank's place in a job.
type Rank struct {
	// ID counts over the whole job, which may be split into groups.
	ID                          int
	Group, GroupRank, GroupSize int
	// Device is a GPU's index, or the CPU to pin to, where -1 is none.
	Device int
}

// Scalar is what the rank multiplies by in a MulSum.
func (s Rank) Scalar() float64 { return float64(1 + s.GroupRank%2) }

// An CommConfig is what one process needs to open its part of a team.
type CommConfig struct {
	// Kind is CPU, with one seat, or CUDA.
	Kind       string
	LocalRanks []Rank
	// Ranks and Groups count over the whole job.
	Ranks, Groups int
	// BufferBytes is the size of each of a rank's two areas.
	BufferBytes int64
	// Replays, if above 0, makes a GPU time a captured graph, launched so many times.
	Replays int

	// Secret admits a CPU rank to the others' ports.
	Secret []byte
	// Shared allows shared memory between the ranks of a node.
	Shared bool
	// Listen is the IP address or the interface for TCP, or "" if no rank needs it.
	Listen string
	// Oversubscribed says that there are more ranks than CPUs, so a wait must not spin.
	Oversubscribed bool
}

// A Peer is what the others need to know of a rank.
type Peer struct {
	Node, Group int
	// Address is from the rank's Team.
	Address string
}

// TransportInfo says what carries a team's traffic.
type TransportInfo struct {
	// Library has a name and a version, and Path is its file. Network is the one that it chose between nodes.
	Library, Path, Network string
}

// A Communicator is the ranks that one process drives. Every process of a job makes the same calls in the same order.
type Communicator interface {
	// Address tells the other processes how to reach this one.
	Address() string
	// Connect takes every rank's entry. A GPU needs only the first.
	Connect(peers []Peer) (TransportInfo, error)
	// Memory returns the areas of the enrolment's seat of that index.
	Memory(seat int) RankMemory
	// Pair sets each seat's partner for a Swap, as a rank of the whole job. A rank that sits out has itself.
	Pair(partners []int)
	// Run makes the call once, waits for it, and names the algorithm, if that is known.
	Run(c Collective) (algorithm string, err error)
	// Time makes the call so many times back to back, and returns each seat's total.
	Time(c Collective, calls int) ([]time.Duration, error)
	// Max returns the greatest of every process's value. It is also a barrier.
	Max(value float64) (float64, error)
	Close()
}

// RankMemory is one rank's two areas.
type RankMemory interface {
	// Fill gives each element the Low bits of its class.
	Fill(Region, Pattern) error
	Check(Region, Pattern) (CheckResult, error)
}

// An NCCLVersion is major × 10000 + minor × 100 + patch.
type NCCLVersion int

func (v NCCLVersion) String() string {
	return fmt.Sprintf("NCCL %d.%d.%d", int(v/10000), int(v/100%100), int(v%100))
}
