package moe

import (
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// A workload is a shape and all that goes into it. Every input is a function of it, so any rank can work out another's.
//
// Inputs belong to a data-parallel group. Its ranks, called replicas, hold the same tokens.
type workload struct {
	device.DispatchShape
	Routing string
	// MaxNodes, if above 0, limits how many nodes a token's experts are on. RankNodes then has each rank's node.
	MaxNodes  int
	RankNodes []int
	Seed      uint64
}

// The purposes of the random streams that come from the seed.
const (
	forTokens = iota
	forScales
	forWeights
	forRoutes
	forRaggedness
	forPopularity
	forDense
)

// key returns the key of the random stream for that purpose and those indices.
func (w workload) key(purpose int, indices ...int) uint64 {
	key := device.Hash(w.Seed, uint64(purpose))
	for _, i := range indices {
		key = device.Hash(key, uint64(i))
	}
	return key
}

// group returns the data-parallel group of a rank.
func (w workload) group(rank int) int { return rank / w.Replicas() }

// A token is one row of the inputs.
type token struct{ batch, group, index int }

// values fills row with the first bytes of a token. The values are finite, and small enough for every sum of them to be.
func (w workload) values(row []byte, t token) {
	const ones = 0x0101010101010101
	key := w.key(forTokens, t.batch, t.group, t.index)
	words := device.View[uint64](row)
	if w.In == device.E4M3 {
		for i := range words {
			x := device.Hash(key, uint64(i))
			// A NaN has all seven bits of its magnitude set, so adding 1 carries into bit 7. Flipping its last bit makes it ±448.
			isNaN := (x&(0x7f*ones) + ones) >> 7 & ones
			words[i] = x ^ isNaN
		}
		return
	}
	// Magnitudes are under 2, and from 2^-7 in bf16 or 2^-3 in f16.
	random := uint64(0x83ff83ff83ff83ff)
	fixed := uint64(0x3c003c003c003c00)
	if w.In == device.F16 {
		random = 0x8fff8fff8fff8fff
		fixed = 0x3000300030003000
	}
	for i := range words {
		words[i] = device.Hash(key, uint64(i))&random | fixed
	}
}

// scales fills row with a token's block scales, from 2^-8 to 2^-4.
func (w workload) scales(row []byte, t token) {
	key := w.key(forScales, t.batch, t.group, t.index)
	scales := device.View[float32](row)
	for i := range scales {
		scales[i] = math.Float32frombits(math.Float32bits(0x1p-8) + uint32(device.Hash(key, uint64(i))>>39))
	}
}

// weights fills row with the weight of each of a token's experts, above 0 and at most 1.
func (w workload) weights(row []byte, t token) {
	key := w.key(forWeights, t.batch, t.group, t.index)
	weights := device.View[float32](row)
	for i := range weights {
		weights[i] = float32(device.Hash(key, uint64(i))>>40+1) * 0x1p-24
	}
}

// chunk fills part with what one rank sends another in a dense all-to-all, from an offset that is a multiple of 8.
func (w workload) chunk(part []byte, from, to int, offset int64) {
	key := w.key(forDense, from, to)
	first := uint64(offset / 8)
	words := device.View[uint64](part)
	for i := range words {
		words[i] = device.Hash(key, first+uint64(i))
	}
	copy(part[8*len(words):], device.Bytes([]uint64{device.Hash(key, first+uint64(len(words)))}))
}

// The functions below count a rank's logical bytes as pplx-kernels does: replicas share each row between them.

func (w workload) replicaHidden() int64 { return int64((w.Hidden + w.Replicas() - 1) / w.Replicas()) }

func (w workload) replicaRowBytes() int64 {
	h := w.replicaHidden()
	if w.Scales() > 0 {
		return h + 4*((h+lowp.FP8Block-1)/lowp.FP8Block)
	}
	return h * w.In.Size()
}

func (w workload) slots() int64 { return int64(w.Tokens) * int64(w.TopK) }

func (w workload) dispatchBytes() int64 { return w.slots() * w.replicaRowBytes() }

func (w workload) combineBytes() int64 { return w.slots() * w.replicaHidden() * w.Expert.Size() }

func (w workload) denseBytes() int64 { return int64(w.Experts) * int64(w.Tokens) * w.replicaRowBytes() }

func (w workload) chunkBytes() int64 { return w.denseBytes() / int64(w.Ranks) }

// wholeRowBytes is the size of a token with its scales.
func (w workload) wholeRowBytes() int64 { return w.TokenBytes() + 4*w.Scales() }

// meanRows is what an expert receives, on average.
func (w workload) meanRows() float64 { return float64(w.slots()) * float64(w.DP) / float64(w.Experts) }
