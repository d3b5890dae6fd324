//go:build !amd64

package simd

import "sync/atomic"

// Available lists the instruction sets that this CPU runs, best first.
func Available() []*ISA { return []*ISA{&generic} }

// BF16Tiles lists the native bf16 micro-kernels, of which this architecture has none.
func BF16Tiles(*ISA) []*BF16Tile { return nil }

// BestBF16Tile returns nil, since widening to f32 is faster than a bf16 tile in Go.
func BestBF16Tile(*ISA) *BF16Tile { return nil }

// CanFlush reports whether Flush works on this CPU.
func CanFlush() bool { return false }

// Flush panics, since CanFlush is false.
func Flush([]byte) { panic("simd: no cache flush instruction on this architecture") }

// FMAPipes returns 0, for unknown.
func FMAPipes(*ISA) int { return 0 }

// Pause does nothing, since Go has no spin-loop hint.
func Pause() {}

// StoreRelease stores a word after all earlier loads and stores.
func StoreRelease(word *uint64, value uint64) { atomic.StoreUint64(word, value) }

// CopyToShared copies src to memory that another core has read.
func CopyToShared(dst, src []byte) { copy(dst, src) }

// Fence has nothing to order, as generic Go code never bypasses the caches.
func Fence() {}
