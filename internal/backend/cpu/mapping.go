package cpu

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	smallPage = 4 << 10
	hugePage  = 2 << 20
	// From this size on, memory gets huge pages, whose contiguity also spreads it evenly over a cache's sets.
	minHugePageBytes = 128 << 10
	// maxMapping is larger than any address space, and small enough that arithmetic on sizes cannot overflow.
	maxMapping = 1 << 56
)

// A mapping is memory from mmap. Unlike Go's heap, it is returned to the system as soon as it is freed, and untouched until used.
type mapping struct {
	bytes []byte // starts on a cache line
	whole []byte
}

var mappings atomic.Int64

func newMapping(size int) (*mapping, error) {
	// Successive mappings start at different offsets in a page, to avoid 4K aliasing: a load from one would often match an earlier
	// store to another in its low 12 bits, and wait for it.
	skew := int(1+mappings.Add(1)%8) * (smallPage + 5*256)
	page := smallPage
	if size >= minHugePageBytes {
		page = hugePage
	}
	whole, err := unix.Mmap(-1, 0, roundUp(skew+size, page)+2*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %d bytes: %w", size, err)
	}
	if page == hugePage {
		adviseHugePages(whole)
	}
	start := int(-uintptr(unsafe.Pointer(&whole[0]))%uintptr(page)) + skew
	return &mapping{whole[start : start+size : start+size], whole}, nil
}

// free unmaps the memory. It may be repeated, and may be called on nil.
func (m *mapping) free() {
	if m != nil && m.whole != nil {
		unix.Munmap(m.whole) // fails only for memory that was never mapped
		*m = mapping{}
	}
}

// view reads memory as elements, in place.
func view[T any](memory []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/sizeOf[T]())
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// scratch allocates separate arrays of n elements, each starting on a cache line.
// Their pages belong to whichever thread touches them first.
func scratch[T any](arrays, n int) (parts [][]T, release func(), err error) {
	// Arrays that are a whole number of pages apart would compete for the same cache sets.
	spacing := roundUp(n*sizeOf[T](), smallPage) + smallPage/2 + 5*cacheLine
	m, err := newMapping(arrays * spacing)
	if err != nil {
		return nil, nil, err
	}
	for i := range arrays {
		parts = append(parts, view[T](m.bytes[i*spacing:])[:n:n])
	}
	return parts, m.free, nil
}

// matchPageOffset drops less than a page from the start of an array, so that it starts at the same offset in a page as other.
func matchPageOffset[T any](array, other []T) []T {
	gap := uintptr(unsafe.Pointer(unsafe.SliceData(other))) - uintptr(unsafe.Pointer(&array[0]))
	return array[int(gap%smallPage)/sizeOf[T]():]
}
