//go:build !amd64

package simd

import "sync/atomic"

// Available lists the instruction sets that this CPU runs, best first.
func Available() []*ISA { return []*ISA{&plain} }

// PairTiles lists those that this CPU runs.
func PairTiles(*ISA) []*PairTile { return nil }

// BestPairTile is nil, as widening to f32 is faster than a plain one.
func BestPairTile(*ISA) *PairTile { return nil }

// CanFlush says whether Flush works on this CPU.
func CanFlush() bool { return false }

// Flush needs CanFlush.
func Flush([]byte) { panic("simd: no cache flush instruction on this architecture") }

// FMAPipes is unknown for plain Go.
func FMAPipes(*ISA) int { return 0 }

// Pause is a hint that plain Go cannot give.
func Pause() {}

// Publish stores a word after all earlier loads and stores.
func Publish(word *uint64, value uint64) { atomic.StoreUint64(word, value) }

// Hand copies src to memory that another core has read.
func Hand(dst, src []byte) { copy(dst, src) }

// Fence has nothing to order, as plain Go never bypasses the caches.
func Fence() {}
