package device

// The probes of distance have only a Tuned implementation. Their buffers hold 32-bit words.

// Walk moves each walker Steps links along a chain, so that every load waits for the one before it.
// Unlike other problems it goes on, at each launch, from where the last one stopped.
type Walk struct {
	// Chain has a link in the first word of each line, which is the index of the next link. The walk keeps to its first Lines.
	Chain Buffer
	Lines int64
	// At has the index of each walker's link. One core, or one SM, takes the walkers in order, some at a time.
	At    Buffer
	Steps int64
	// Shared has a GPU walk a copy of the chain in shared memory. It takes SharedWords at most.
	Shared bool
}

func (Walk) Name() string { return "walk" }

// LineBytes is how far apart a chain's links are on a kind of device.
func LineBytes(kind string) int64 {
	if kind == CUDA {
		return 128
	}
	return 64
}

// Strided reads one word in every Stride, a power of two. Past StridedSpacing, it makes further passes that each start
// so many words on, as a walk down a matrix's columns would. So a long stride spans as much memory as a short one, and none fits in a cache.
//
// Sums has Info.Threads elements, all written. Modulo 2^32 they add up to the words read. StreamGrain divides Src's length, and Stride divides that.
type Strided struct {
	Sums, Src Buffer
	Stride    int64
}

func (Strided) Name() string { return "strided" }

// StridedSpacing is two of a CPU's lines, since it may fetch them in pairs.
const StridedSpacing = 32

// Passes is how often it goes through Src.
func (s Strided) Passes() int64 { return max(1, s.Stride/StridedSpacing) }

// A GPU's shared memory has Banks, each a word wide. A probe keeps SharedWords there.
const (
	Banks       = 32
	SharedWords = 2048
)

// SharedRead has each of a GPU's Info.Threads add up Banks words of a copy of Src in shared memory, Passes times over,
// and write the sum to its element of Sums. Ways is how many lanes of a warp meet in a bank: a power of two, up to Banks.
type SharedRead struct {
	Sums, Src    Buffer
	Ways, Passes int64
}

func (SharedRead) Name() string { return "shared-read" }

// Word is the index in Src of one of a thread's reads.
func (s SharedRead) Word(thread, read int64) int64 { return thread%Banks*s.Ways + read*Banks }

// A HugePageBuffer buffer can tell whether most of it, once touched, is on huge pages.
type HugePageBuffer interface{ OnHugePages() bool }

// A NUMA device is a CPU that can choose where its memory lies.
type NUMA interface {
	// Nodes returns the node of the first thread, and one other node at each distance from it, nearest first.
	Nodes() (home int, remote []int)
	// Across returns a device with so many of the home node's threads, or all of them for 0. Its Alloc checks that every buffer
	// lies on the given node, and returns an *Absent where the system does not let it choose. The caller closes it.
	Across(memoryNode, threads int) (Device, error)
}
