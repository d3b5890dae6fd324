package device

// The two ceiling probes have only a Tuned implementation.

// Peak is a loop of multiply-adds on registers, a few milliseconds long, whose length the backend chooses and
// reports in Kernel.FLOPs.
//
// The accumulators count the multiply-adds, so a loop that skips work fails its check:
// Counts is F64 with Info.Threads elements, all written, and they add up to exactly Kernel.FLOPs / 2.
type Peak struct {
	Unit   Unit
	DType  DType
	Counts Buffer
}

func (Peak) Name() string { return "peak" }

// Traffic is the direction of a Stream.
type Traffic string

const (
	Read  Traffic = "read"
	Write Traffic = "write"
	Copy  Traffic = "copy"
)

// StreamAlignment divides the length of a Stream's buffers.
const StreamAlignment = 1024

// Stream is a bandwidth probe. It moves a buffer of 32-bit words Passes times, as fast as the level that holds it allows.
//
//   - Read: Dst is I32 with Info.Threads elements, all written. Modulo 2^32 they add up to Passes × the sum of Src's words.
//   - Write: every word of Dst becomes Word. Src is nil.
//   - Copy: Dst becomes Src.
type Stream struct {
	Traffic Traffic
	// Level is where the buffers fit: a Cache.Level or DRAM. Stores to DRAM should bypass the caches.
	Level    string
	Passes   int64
	Word     uint32
	Dst, Src Buffer
}

func (Stream) Name() string { return "stream" }
