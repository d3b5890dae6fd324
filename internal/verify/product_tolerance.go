package verify

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// This file has the tolerances for a dense GEMM's output.
//
// An FP8 tensor core truncates each term at 13 bits below the largest addend. If the sums are promoted (added into an f32
// accumulator) every 128 terms, as cuBLAS does, they are off by about 2^-13 in norm at any K. Otherwise their error grows with √K.

const (
	// fp8SumTolerance bounds the sums' error in norm, apart from the rounding of the output.
	fp8SumTolerance = 0x1p-11
	// fp8ElementSlack bounds one sum's error, as a share of its typical size. It allows for a partial sum that is six standard
	// deviations from zero.
	fp8ElementSlack = 0x1p-7
	// minElementsForSums is the smallest output whose sums are checked in norm. In a smaller one, a few elements that round
	// differently from the reference could exceed the bound.
	minElementsForSums = 1024
)

// termNorm bounds the Euclidean norm of the K terms of one element, times the scale. The norm is close to √K. The added 14/√K covers a
// small K, where one term can be as large as 3.67², the square of the largest input.
func (p Product) termNorm() float64 {
	root := math.Sqrt(float64(p.K))
	return p.scale() * (root + 14/root)
}

// tolerance says how far an element may be from a reference of the product's SumType: relative × |want| + absolute.
func (p Product) tolerance() (relative, absolute float64) {
	norm := p.termNorm()
	absolute = SumTolerance(p.DType.SumType(), p.K, norm)
	switch p.DType {
	case device.BF16, device.F16:
		absolute = 2*absolute + TruncationTolerance(p.K, norm)
	case device.TF32: // a TF32 instruction sums 8 terms and not 16, so it truncates twice as often
		absolute = 2*absolute + TruncationTolerance(2*p.K, norm)
	case device.FP8:
		absolute = 2*absolute + fp8ElementSlack*p.scale()*math.Sqrt(float64(p.K))
	}
	return p.DType.OutputType().Roundoff(), absolute
}

// checkSums returns a mismatch if an FP8 product's sums were not promoted. Each element alone may still be within tolerance.
// The arguments are relative errors in norm: the output's, and that of the reference rounded to the output's type.
func (p Product) checkSums(relError, roundingError float64) *Mismatch {
	if p.DType != device.FP8 || p.M*p.N < minElementsForSums {
		return nil
	}
	sumError := math.Sqrt(max(relError*relError-roundingError*roundingError, 0))
	if sumError <= fp8SumTolerance {
		return nil
	}
	const text = "its sums are off by %.2g in norm, and may be by %.2g: they were not promoted to f32"
	return &Mismatch{Overall: fmt.Sprintf(text, sumError, fp8SumTolerance)}
}
