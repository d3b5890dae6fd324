package device

import "ridgeline/internal/measure"

// A BurnInDevice is a device that can be burnt in.
type BurnInDevice interface {
	NewChecker() (Checker, error)
	// Monitor counts from now on.
	Monitor() Monitor
	// HasOwnMemory is false where the device's memory is the host's.
	HasOwnMemory() bool
}

// CheckAlignment divides the size in bytes of every buffer that an Inspector is given.
const CheckAlignment = 16

// An Checker compares 64-bit words where they are. Like a Kernel's Launch, its checks may return before the work ends.
type Checker interface {
	// Compare notes where got differs from want. It leaves got the complement of want, so that a stale word cannot pass.
	Compare(iteration int64, got, want Buffer) error
	// Overwrite notes where memory differs from held, and writes next in its place.
	Overwrite(iteration int64, memory Buffer, held, next MemoryPattern) error
	// Mismatches waits for the checks, and returns what has been noted since it was last called.
	Mismatches() (Mismatches, error)
	Close()
}

// A MemoryPattern is a memory pattern in which no two words are alike, so that a write to the wrong address shows.
type MemoryPattern struct {
	Key uint64
	// Invert is 0, or all ones for the complement.
	Invert uint64
}

// At returns word i. It is cheaper than Hash, which would be slower than the memory.
func (w MemoryPattern) At(i int64) uint64 {
	z := (w.Key + uint64(i)) * 0x9e3779b97f4a7c15
	return z ^ z>>32 ^ w.Invert
}

// Mismatches count wrong words, and describe the lowest one of the earliest iteration. A kernel writes this layout.
type Mismatches struct {
	Words           int64
	Iteration, Word int64
	Got, Want       uint64
}

// Add counts more of them.
func (f *Mismatches) Add(more Mismatches) {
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
	HealthCounters() HealthCounters
	Close()
}

// HealthCounters are what has happened to a device since they were last asked for.
type HealthCounters struct {
	// Events has each kind that is counted on this device, even if there was none.
	Events map[string]int64
	// XidCodes are the numbers of the first few Xid events.
	XidCodes []int
	// OtherProcesses is how many other processes have the device open.
	OtherProcesses int
	// BusyShare is the share of the device's time that went to someone else's work; of a CPU, that of the worst core.
	BusyShare float64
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

// Increases takes new totals, and returns how far each has risen. A first reading is history, and a fall is a reset.
func (c Counters) Increases(totals map[string]int64) map[string]int64 {
	rises := map[string]int64{}
	for kind, total := range totals {
		if last, known := c[kind]; known {
			rises[kind] = max(total-last, 0)
		}
		c[kind] = total
	}
	return rises
}
