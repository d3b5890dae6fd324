package moe

import (
	"math"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// An expertKernel computes the synthetic expert of device.DispatchShape.Gain.
type expertKernel struct {
	multiply    simd.WeightedSum
	conversions *simd.Conversions
	// scaled holds a row of one-byte values, times their scales.
	scaled []float32
}

func newExpertKernel(isa *simd.ISA, l device.DispatchShape) expertKernel {
	s := expertKernel{conversions: &isa.Conversions}
	from := l.In
	if l.Scales() > 0 {
		s.scaled = make([]float32, l.Hidden)
		from = device.F32
	}
	s.multiply = isa.WeightedSum(simd.SumTypes{From: from, To: l.Expert})
	return s
}

// runExperts applies the synthetic expert to every valid row.
func (r *Rank) runExperts() {
	// Adding to -0 changes no value, not even a zero's sign.
	negativeZero := float32(math.Copysign(0, -1))
	input := make([][]byte, 1)
	gain := make([]float32, 1)
	for expert, validRows := range r.validRows {
		gain[0] = r.Gain(r.rank*r.localExperts + expert)
		for row := expert * r.Capacity; row < expert*r.Capacity+validRows; row++ {
			input[0] = rowOf(r.own.tokens, row, r.tokenBytes)
			if r.scaled != nil {
				input[0] = r.scale(input[0], device.View[float32](rowOf(r.own.scales, row, r.scaleBytes)))
			}
			r.multiply(rowOf(r.own.outputs, row, r.outputBytes), input, gain, negativeZero)
		}
	}
}

// scale decodes a row of e4m3 codes with its block scales, and returns it as f32.
func (s *expertKernel) scale(codes []byte, scales []float32) []byte {
	const block = lowp.FP8Block
	blocks := len(codes) / block
	rest := len(codes) % block
	if blocks > 0 {
		s.conversions.ByRow.Decode(s.scaled, block, codes, block, blocks, block, scales)
	}
	if rest > 0 {
		s.conversions.ByRow.Decode(s.scaled[blocks*block:], block, codes[blocks*block:], block, 1, rest, scales[blocks:])
	}
	return device.Bytes(s.scaled)
}
