package device

import (
	"fmt"
	"io"
	"time"
)

// A DispatcherConfig is what one process needs to open its part of a Shuttle.
type DispatcherConfig struct {
	// Several seats are streams of one process, which may share a card, and then no rank of the job is far from another.
	// Shared applies to GPUs too. Groups, AreaBytes and Replays are unused.
	CommConfig
	// NCCL joins the GPU ranks by a communicator, which far ranks and the dense baselines need. It takes one seat a process.
	NCCL bool
	// Timeout is how long a rank waits for another before it gives up, with a *Stalled.
	Timeout time.Duration
}

// A Dispatcher is the ranks of one process that carry tokens to their experts and back.
// Ranks with the same Peer.Node are near, if the enrolment is Shared: they store into each other's memory.
// The rest are far, and get packed messages.
//
// Every process of a job makes the same calls in the same order, and all return from one before any makes the next.
type Dispatcher interface {
	// Address tells the other processes how to reach this one.
	Address() string
	// Connect takes an entry for every rank, with the card of its process.
	Connect(peers []Peer) (TransportInfo, error)
	// Baselines has every dense all-to-all that this kind of device knows, with nil or why it cannot run in this process.
	Baselines() map[string]error

	// Prepare allocates a layer, whose tensors hold anything, and returns a key to each seat's memory.
	Prepare(Layer) (keys []string, err error)
	// Join takes every rank's key.
	Join(keys []string) error
	// Memory is a seat's Layer.Tensors. It may be used between runs, by a goroutine for each seat.
	Memory(seat int) Memory
	// OpenDense gives a baseline its buffers, by seat, each of a chunk for every rank. They last until Leave.
	OpenDense(baseline string, chunkBytes int64) (send, receive []Memory, err error)
	// Run has every seat make the moves in order, none waiting for another but as a move requires, and waits for them all.
	Run(Schedule) ([]RankResult, error)
	// Leave lets go of the other ranks' memory. A rank's own goes with the next Prepare, or Close.
	Leave() error

	Close()
}

// FactPeerAtomics is "no" on a GPU whose kernels cannot reserve rows on some other GPU of its node, as over PCIe.
const FactPeerAtomics = "peer_atomics"

// Memory memory is read and written by offset.
type Memory interface {
	io.ReaderAt
	io.WriterAt
}

// The dense baselines.
const (
	DenseOurs    = "tuned"
	DenseNCCL    = "nccl"
	DenseNVSHMEM = "nvshmem"
)

// A OpKind is a kind of Move. Dispatch and combine alternate, and a send half is followed by its receive half.
type OpKind string

const (
	// Dispatch is both halves. After its receive half, Counts and the first rows of ExpertTokens and ExpertScales are valid.
	Dispatch        OpKind = "dispatch"
	DispatchSend    OpKind = "dispatch-send"
	DispatchReceive OpKind = "dispatch-receive"
	// Experts applies the stand-in of Layer.Gain to the valid rows. It belongs between a dispatch and its combine.
	Experts OpKind = "experts"
	// Combine is both halves. It writes the live rows of its batch's Combined.
	Combine        OpKind = "combine"
	CombineSend    OpKind = "combine-send"
	CombineReceive OpKind = "combine-receive"
	// Dense sends chunk i of a baseline's buffer to rank i.
	Dense OpKind = "dense"
	// Barrier ends once every rank has reached it.
	Barrier OpKind = "barrier"
	// Pause holds one rank back.
	Pause OpKind = "pause"
)

// A Op is one line of a Script.
type Op struct {
	Kind OpKind
	// Batch is for the steps of dispatch and combine, and Baseline for Dense.
	Batch    int
	Baseline string
	// Rank and Delay are for Pause.
	Rank  int
	Delay time.Duration
	// Timed puts the move's time in the Outcome. Such a move must follow a Barrier.
	Timed bool
}

// A Schedule is what every rank does.
type Schedule struct {
	Ops []Op
	// Replays, if above 0, makes a GPU capture the moves in graphs of whole rounds, and launch each so many times. The times are the last
	// launch's. No rank may be far, and no move Dense.
	Replays int
}

// MaxGraphRanks is the most that can replay graphs on one card. Each needs a hardware queue to itself.
const MaxGraphRanks = 16

// An RankResult is one seat's.
type RankResult struct {
	// Times has an entry for each Timed move.
	Times []time.Duration
	// Dispatched and Combined are what it sent to far ranks in its last dispatch and its last combine.
	Dispatched, Combined WireCounts
	// StagingBytes is what it holds for the messages to and from far ranks.
	StagingBytes int64
	// Variant names the code path.
	Variant string
}

// WireCounts counts what was handed to TCP or to NCCL, headers included.
type WireCounts struct{ Messages, Bytes int64 }

// An OverflowError is an expert that was sent more rows than it has room for. Every rank still ends the script.
type OverflowError struct{ Expert, Rows, Capacity int }

func (o *OverflowError) Error() string {
	return fmt.Sprintf("expert %d was sent %d rows, and has room for %d; raise --capacity", o.Expert, o.Rows, o.Capacity)
}

// StallError says that a rank gave up on another.
type StallError struct {
	Awaited int
	Timeout time.Duration
}

func (s *StallError) Error() string {
	return fmt.Sprintf("it waited %v for rank %d, and gave up", s.Timeout, s.Awaited)
}
