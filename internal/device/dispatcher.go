package device

import (
	"fmt"
	"io"
	"time"
)

// A DispatcherConfig is what one process needs to open its Dispatcher.
type DispatcherConfig struct {
	// Several LocalRanks are streams of one process, which may share a GPU. The job then has no inter-node ranks.
	// Shared applies to GPUs too. Groups, BufferBytes and Replays are unused.
	CommConfig
	// NCCL joins the GPU ranks in a communicator, which inter-node ranks and the dense baselines need.
	// It requires one rank in each process.
	NCCL bool
	// Timeout is how long a rank waits for another before it fails with a *StallError.
	Timeout time.Duration
}

// A Dispatcher runs MoE dispatch and combine for the ranks of one process.
// If the config is Shared, ranks with the same Peer.Node store directly into each other's memory.
// All other ranks are inter-node, and get packed messages.
//
// Every process of a job makes the same calls in the same order, and all return from one before any makes the next.
type Dispatcher interface {
	// Address returns what the other processes need to reach this one.
	Address() string
	// Connect takes an entry for every rank, with the Address of its process.
	Connect(peers []Peer) (TransportInfo, error)
	// Baselines maps each dense all-to-all of this backend to nil, or to the reason that it cannot run in this process.
	Baselines() map[string]error

	// Prepare allocates a layer's tensors, uninitialised, and returns a key to each local rank's memory.
	Prepare(DispatchShape) (keys []string, err error)
	// Join maps the other ranks' memory, given every rank's key.
	Join(keys []string) error
	// Memory returns a local rank's DispatchShape.Tensors. It may be used between runs, by one goroutine for each rank.
	Memory(localRank int) Memory
	// OpenDense allocates a baseline's buffers, by local rank. Each has a chunk for every rank, and lasts until Leave.
	OpenDense(baseline string, chunkBytes int64) (send, receive []Memory, err error)
	// Run executes the schedule on every local rank, and waits for them all. Ranks synchronise only where an Op requires it.
	Run(Schedule) ([]RankResult, error)
	// Leave unmaps the other ranks' memory. A rank's own is freed by the next Prepare, or by Close.
	Leave() error

	Close()
}

// FactPeerAtomics is "no" on a GPU whose kernels cannot reserve rows on some other GPU of its node, as over PCIe.
const FactPeerAtomics = "peer_atomics"

// Memory is a rank's memory, read and written by byte offset.
type Memory interface {
	io.ReaderAt
	io.WriterAt
}

// The dense baselines.
const (
	DenseTuned   = "tuned"
	DenseNCCL    = "nccl"
	DenseNVSHMEM = "nvshmem"
)

// An OpKind is a kind of Op. Dispatch and combine alternate, and a send half is followed by its receive half.
type OpKind string

const (
	// Dispatch is both halves. After its receive half, Counts and the first rows of ExpertTokens and ExpertScales are valid.
	Dispatch        OpKind = "dispatch"
	DispatchSend    OpKind = "dispatch-send"
	DispatchReceive OpKind = "dispatch-receive"
	// Experts applies the synthetic expert of DispatchShape.Gain to the valid rows. It belongs between a dispatch and its combine.
	Experts OpKind = "experts"
	// Combine is both halves. It writes the live rows of its batch's Combined.
	Combine        OpKind = "combine"
	CombineSend    OpKind = "combine-send"
	CombineReceive OpKind = "combine-receive"
	// Dense sends chunk i of a baseline's buffer to rank i.
	Dense OpKind = "dense"
	// Barrier ends once every rank has reached it.
	Barrier OpKind = "barrier"
	// Pause delays one rank.
	Pause OpKind = "pause"
)

// An Op is one step of a Schedule.
type Op struct {
	Kind OpKind
	// Batch is for the steps of dispatch and combine, and Baseline for Dense.
	Batch    int
	Baseline string
	// Rank and Delay are for Pause.
	Rank  int
	Delay time.Duration
	// Timed puts the op's duration in RankResult.Times. A timed op must follow a Barrier.
	Timed bool
}

// A Schedule is the sequence of ops that every rank executes.
type Schedule struct {
	Ops []Op
	// Replays, if above 0, makes a GPU capture whole rounds of ops in CUDA graphs, and launch each graph that many times.
	// The times are those of the last launch. No rank may be inter-node, and no op Dense.
	Replays int
}

// MaxGraphRanks is the most ranks that can replay graphs on one GPU. Each needs a hardware queue to itself.
const MaxGraphRanks = 16

// A RankResult is the result of a Schedule on one rank.
type RankResult struct {
	// Times has an entry for each Timed op.
	Times []time.Duration
	// Dispatched and Combined are what the rank sent to inter-node ranks in its last dispatch and its last combine.
	Dispatched, Combined WireCounts
	// StagingBytes is the memory that the rank holds for messages to and from inter-node ranks.
	StagingBytes int64
	// Variant names the code path.
	Variant string
}

// WireCounts counts what was handed to TCP or to NCCL, headers included.
type WireCounts struct{ Messages, Bytes int64 }

// An OverflowError reports an expert that was sent more rows than its capacity. Every rank still finishes the schedule.
type OverflowError struct{ Expert, Rows, Capacity int }

func (o *OverflowError) Error() string {
	return fmt.Sprintf("expert %d was sent %d rows, and has room for %d; raise --capacity", o.Expert, o.Rows, o.Capacity)
}

// A StallError reports that a rank timed out waiting for the rank Awaited.
type StallError struct {
	Awaited int
	Timeout time.Duration
}

func (s *StallError) Error() string {
	return fmt.Sprintf("it waited %v for rank %d, and gave up", s.Timeout, s.Awaited)
}
