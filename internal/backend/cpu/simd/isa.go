// Package simd holds the CPU's single-threaded inner loops, as one table for each instruction set.
//
// The routines trust their arguments: the assembly checks no bounds.
package simd

import (
	"fmt"
	"slices"

	"ridgeline/internal/device"
)

//go:generate go run -tags generate ../gen -out routines_amd64.s -stubs routines_amd64.go -tables tables_amd64.go

// Float is an element type of the kernels.
type Float interface{ float32 | float64 }

// An ISA is every routine for one instruction set.
type ISA struct {
	Name string
	// VectorBytes is 0 for generic Go code.
	VectorBytes   int
	F32           Routines[float32]
	F64           Routines[float64]
	StreamKernels []StreamKernel
	FFT           FFT
	Conversions   Conversions
	// Reducers take multiples of ReduceGrain, and leave out the types that have only Go code. ReducersNonTemporal bypass the caches
	// when they store, and need a dst that starts on a cache line.
	Reducers, ReducersNonTemporal map[ReduceOp]Reducer
	// WeightedSums take multiples of WeightedSumGrain. Generic Go code has none.
	WeightedSums map[SumTypes]WeightedSum
}

// Names lists the instruction sets, best first.
var Names = []string{"avx512", "avx2", "go"}

// Lookup returns the instruction set of that name, or for "", the best that this CPU runs.
func Lookup(name string) (*ISA, error) {
	for _, isa := range Available() {
		if name == "" || name == isa.Name {
			return isa, nil
		}
	}
	if slices.Contains(Names, name) {
		return nil, fmt.Errorf("this CPU cannot run %s code", name)
	}
	return nil, fmt.Errorf("%q is not one of avx512, avx2 and go", name)
}

// For returns the routines for one element type.
func For[T Float](isa *ISA) *Routines[T] {
	if routines, ok := any(&isa.F32).(*Routines[T]); ok {
		return routines
	}
	return any(&isa.F64).(*Routines[T])
}

// Routines are those that come in each element type.
type Routines[T Float] struct {
	Lanes int
	Peak  Peak[T]
	// Triad sets a to b + scalar·c.
	Triad func(a, b, c []T, scalar T)
	// TriadNonTemporal bypasses the caches when it stores, and needs a to start on a cache line. It is nil in generic Go code.
	TriadNonTemporal func(a, b, c []T, scalar T)
	// Dots sets y[i] to the product of x with a[i·stride:].
	Dots func(y, a, x []T, stride int)
	// Sparse has alternatives, as the speed of a gather varies severalfold with the core and its microcode.
	Sparse    []Sparse[T]
	Tile      Tile[T]
	DotTile   DotTile[T]
	Transpose Transpose[T]
}

// Peak is a loop that keeps the multiply-add units full.
type Peak[T Float] struct {
	// Run counts to rounds in each of Sums sums, by multiply-adds. one must be 1, and is an argument to hide that from the compiler.
	Run  func(sums []T, one T, rounds int)
	Sums int
}

// Sparse is the inner loop of SpMV.
type Sparse[T Float] struct {
	Name string
	// Run sets y[i] to the product of x with entries rowStart[i] to rowStart[i+1].
	Run func(y []T, rowStart, columns []int32, values, x []T)
	// Lanes is how many entries it takes at a time. If Masked, a row's last few go together, and otherwise singly.
	Lanes  int
	Masked bool
}

const (
	// DotBands is how many equal bands Dots cuts its rows into, and reads at once.
	DotBands = 8
	// TileGrain divides every tile's Grain.
	TileGrain = 8
	// TilePrefetchBytes is how much a tile prefetches for each TileGrain of depth.
	TilePrefetchBytes = 192
	// DotColumns is the rows of b that a DotTile takes.
	DotColumns = 4
	// PaceFractionBits is the number of fraction bits in DotTile.Run's pace, which is a fixed-point number.
	PaceFractionBits = 8
)

// A Tile is the GEMM micro-kernel.
type Tile[T Float] struct {
	// Run stores, or adds, the product of two packed panels to Rows × Columns elements of c.
	// Panel a is laid out [depth/Grain][Rows][Grain], so that packing it needs no transpose,
	// and b is [depth][Columns]. Meanwhile, memory from prefetch on is prefetched.
	Run func(c []T, stride int, a, b []T, depth int, add bool, prefetch *T)
	// Pack lays out a from Rows rows of src, to a depth of whole grains. It is nil in generic Go code.
	Pack          func(a, src []T, stride, depth int)
	Rows, Columns int
	// Grain, a power of two, divides the depth of a panel. Depth is the most that one should have.
	Grain, Depth int
	// DeepDepth, if greater, takes Depth's place where a thread has 2 MiB of L2.
	DeepDepth int
}

// A DotTile is the micro-kernel of a GEMM that packs nothing.
type DotTile[T Float] struct {
	// Run adds to sums[i·DotColumns+j] the product of a[i·stride:] and b[j·stride:], for i below rows, to a depth of whole vectors.
	// Meanwhile it prefetches DotColumns rows from next on: pace bytes of each, for each cache line of a pass over b.
	Run func(sums, a, b []T, stride, rows, depth int, next *T, pace int)
	// Rows is how many rows of a share a pass over b.
	Rows int
	// MaxRows is the most rows of a for which this is faster than packing b for a Tile.
	MaxRows int
}

// Transpose packs panels of B.
type Transpose[T Float] struct {
	// Run sets dst[k·dstStride+i] to src[i·srcStride+k], for i below Rows and k below columns,
	// a multiple of TileGrain.
	Run  func(dst []T, dstStride int, src []T, srcStride, columns int)
	Rows int
}

// StreamGrain divides the number of words that a StreamKernel is given.
const StreamGrain = 128

// A StreamKernel is one way to do a device.Stream.
type StreamKernel struct {
	Traffic device.Traffic
	// Streams is how many parts of the buffer are read or written at once.
	Streams int
	// PrefetchLevel is the cache that it prefetches into, or 0.
	PrefetchLevel int
	// NonTemporal says that stores bypass the caches. dst must then start on a cache line.
	NonTemporal bool
	// Run returns the sum of the words read, if Traffic is device.Read.
	Run func(dst, src []uint32, word uint32, passes int) uint32
}

// A Pass is a step of Stockham's FFT. With radix r, for each group p and each q below run,
// it transforms the r points src[p·stride + q + j·span] and stores result k, times the group's twiddle k,
// at dst[(p·r + k)·stride + q]. Unless groups is 1, run equals stride.
//
// Each vector of butterflies but a last pass's also prefetches from prefetch, which then moves on by prefetchStep bytes,
// at most half of what those butterflies read.
type Pass func(dst, src, twiddles []complex64, span, stride, groups, run int, prefetch *complex64, prefetchStep int)

// FFT holds the passes of a forward transform.
type FFT struct {
	// Lanes is the points in a vector. It divides run, or in the first pass, groups.
	Lanes int
	// First has stride 1 and radix Lanes, with twiddles laid out [groups/Lanes][radix-1][Lanes].
	// It is nil where Lanes is 1.
	First          Pass
	Radix4, Radix8 Radix
}

// A Radix holds the later passes of one radix.
type Radix struct {
	// Middle has twiddles laid out [groups][radix-1].
	Middle Pass
	// Last has one group and no twiddles. LastNonTemporal bypasses the caches when it stores, and needs a Fence afterwards; it is nil
	// in generic Go code.
	Last, LastNonTemporal Pass
}
