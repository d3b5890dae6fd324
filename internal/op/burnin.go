package op

import "ridgeline/internal/measure"

// A Burner is a device that can be burnt in.
type Burner interface {
	Inspect() (Inspector, error)
	// Monitor counts from now on.
	Monitor() Monitor
	// HasOwnMemory is false where the device's memory is the host's.
	HasOwnMemory() bool
}

// InspectionGrain divides the size in bytes of every buffer that an Inspector is given.
const InspectionGrain = 16

// An Inspector compares 64-bit words where they are. Like a Kernel's Launch, its checks may return before the work ends.
type Inspector interface {
	// Compare notes where got differs from want. It leaves got the complement of want, so that a stale word cannot pass.
	Compare(iteration int64, got, want Buffer) error
	// Overwrite notes where memory differs from held, and writes next in its place.
	Overwrite(iteration int64, memory Buffer, held, next Weave) error
	// Flaws waits for the checks, and returns what has been noted since it was last called.
	Flaws() (Flaws, error)
	Close()
}

// A Weave is a memory pattern in which no two words are alike, so that a write to the wrong address shows.
type Weave struct {
	Key uint64
	// Invert is 0, or all ones for the complement.
	Invert uint64
}

// At returns word i. It is cheaper than Hash, which would be slower than the memory.
func (w Weave) At(i int64) uint64 {
	z := (w.Key + uint64(i)) * 0x9e3779b97f4a7c15
	return z ^ z>>32 ^ w.Invert
}

// Flaws count wrong words, and describe the lowest one of the earliest iteration. A kernel writes this layout.
type Flaws struct {
	Words           int64
	Iteration, Word int64
	Got, Want       uint64
}

// Add counts more of them.
func (f *Flaws) Add(more Flaws) {
	words := f.Words + more.Words
	if more.Words > 0 && (f.Words == 0 || more.Iteration < f.Iteration || more.Iteration == f.Iteration && more.Word < f.Word) {
		*f = more
	}
	f.Words = words
}

// A Monitor watches a device's health. Nothing that it cannot read is an error.
type Monitor interface {
	// Sense reads the sensors now.
	measure.Sensor
	Vitals() Vitals
	Close()
}

// Vitals are what has happened to a device since they were last asked for.
type Vitals struct {
	// Events has each kind that is counted on this device, even if there was none.
	Events map[string]int64
	// XidCodes are the numbers of the first few Xid events.
	XidCodes []int
	// Neighbours is how many other processes have the device open.
	Neighbours int
	// Taken is the share of the device's time that went to someone else's work; of a CPU, that of the worst core.
	Taken float64
}

// Kinds of event.
const (
	ECCCorrected   = "ecc_corrected"
	ECCUncorrected = "ecc_uncorrected"
	RemappedRows   = "remapped_rows"
	RemapFailures  = "remap_failures"
	RetiredPages   = "retired_pages"
	Xids           = "xids"
)

// EventKinds is in the order that reports show.
var EventKinds = []string{ECCCorrected, ECCUncorrected, RemappedRows, RemapFailures, RetiredPages, Xids}

// Counters hold the last reading of each of a device's running totals.
type Counters map[string]int64

// Rises takes new totals, and returns how far each has risen. A first reading is history, and a fall is a reset.
func (c Counters) Rises(totals map[string]int64) map[string]int64 {
	rises := map[string]int64{}
	for kind, total := range totals {
		if last, known := c[kind]; known {
			rises[kind] = max(total-last, 0)
		}
		c[kind] = total
	}
	return rises
}
