package op

import (
	"fmt"
	"strconv"
	"strings"
)

// Kinds of device.
const (
	CPU  = "cpu"
	CUDA = "cuda"
)

// GPUName is "cuda:N".
func GPUName(index int) string { return fmt.Sprintf("%s:%d", CUDA, index) }

// GPUIndex is the inverse of GPUName.
func GPUIndex(name string) (int, bool) {
	index, err := strconv.Atoi(strings.TrimPrefix(name, CUDA+":"))
	return index, err == nil && index >= 0 && name == GPUName(index)
}

// DRAM names main memory wherever a level is named. On a GPU it is HBM or GDDR.
const DRAM = "dram"

// Unit is a kind of arithmetic hardware.
type Unit string

const (
	FMA    Unit = "fma"
	Tensor Unit = "tensor"
)

// Info is what a plan needs to know of a device.
type Info struct {
	Name  string // "cpu" or "cuda:N"
	Kind  string // CPU or CUDA
	Model string
	// Threads is the CPU threads in use, or the threads that a GPU keeps resident.
	Threads     int
	MemoryBytes int64
	// FreeBytes respects cgroup limits.
	FreeBytes int64
	// Caches is innermost first.
	Caches []Cache
	// Arithmetic lists the Peak problems that the device solves.
	Arithmetic []Arithmetic
	// ClockMHz is the clock that Arithmetic's theoretical rates assume; 0 if unknown.
	ClockMHz float64
	// MemoryGBps is main memory's theoretical bandwidth; 0 if unknown.
	MemoryGBps float64
	// Facts are for people and for comparing runs: "isa", "driver" and the like.
	Facts map[string]string
	// Warnings bear on every figure from the device, such as a binding that leaves it few cores.
	Warnings []string
}

// A Cache is one level.
type Cache struct {
	Level string // "l1", "l2", "l3"
	// Bytes is the capacity that the threads in use have between them.
	Bytes int64
	// BytesPerClock is the theoretical rate of reads; 0 if unknown.
	BytesPerClock float64
	// Transient is set where writes pass through and a launch starts empty, as in a GPU's L1.
	Transient bool
}

// Arithmetic is one unit working in one type.
type Arithmetic struct {
	Unit  Unit
	DType DType
	// FLOPsPerClock is the whole device's theoretical rate; 0 if unknown.
	FLOPsPerClock float64
}

// LastCacheBytes is the most that the caches can keep from one launch to the next, at any one level.
func (i Info) LastCacheBytes() int64 {
	var most int64
	for _, c := range i.Caches {
		if !c.Transient {
			most = max(most, c.Bytes)
		}
	}
	return most
}
