package moe

import (
	"math"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// A standIn is the expert of device.Layer.Gain.
type standIn struct {
	multiply simd.Weigher
	narrow   *simd.Narrow
	// scaled holds a row of one-byte values, times their scales.
	scaled []float32
}

func newStandIn(isa *simd.ISA, l device.Layer) standIn {
	s, from := standIn{narrow: &isa.Narrow}, l.In
	if l.Scales() > 0 {
		s.scaled, from = make([]float32, l.Hidden), device.F32
	}
	s.multiply = isa.Weigher(simd.Weighing{From: from, To: l.Expert})
	return s
}

func (r *Rank) runExperts() {
	// Adding to -0 changes no value, not even a zero's sign.
	nothing := float32(math.Copysign(0, -1))
	input, gain := make([][]byte, 1), make([]float32, 1)
	for expert, filled := range r.filled {
		gain[0] = r.Gain(r.rank*r.localExperts + expert)
		for row := expert * r.Capacity; row < expert*r.Capacity+filled; row++ {
			if input[0] = rowOf(r.own.tokens, row, r.tokenBytes); r.scaled != nil {
				input[0] = r.scale(input[0], device.View[float32](rowOf(r.own.scales, row, r.scaleBytes)))
			}
			r.multiply(rowOf(r.own.outputs, row, r.outputBytes), input, gain, nothing)
		}
	}
}

func (s *standIn) scale(codes []byte, scales []float32) []byte {
	const block = lowp.FP8Block
	blocks, rest := len(codes)/block, len(codes)%block
	if blocks > 0 {
		s.narrow.ByRow.Decode(s.scaled, block, codes, block, blocks, block, scales)
	}
	if rest > 0 {
		s.narrow.ByRow.Decode(s.scaled[blocks*block:], block, codes[blocks*block:], block, 1, rest, scales[blocks:])
	}
	return device.Bytes(s.scaled)
}
