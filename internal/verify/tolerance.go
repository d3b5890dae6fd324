package verify

import (
	"math"

	"ridgeline/internal/device"
)

// SumTolerance bounds the error of adding depth terms of random sign, in any order, whose squares add up to norm².
//
// Each addition rounds a partial sum of about the size of norm, and the roundings add up like a random walk, to a
// standard deviation under 0.42·u·√depth·norm. Here u is the type's unit roundoff. The factor 16 leaves no false alarm in 10^10
// elements, the reference's own rounding included. The worst-case bound, depth·u·Σ|term|, is so loose that a TF32 result would pass as
// f32.
func SumTolerance(dtype device.DType, depth int64, norm float64) float64 {
	return 16 * dtype.Roundoff() * math.Sqrt(float64(depth)) * norm
}

// TruncationTolerance is the error that a tensor core adds to SumTolerance. It truncates its f32 sum towards zero once for
// every 16 terms, and those errors all have one sign: each is up to 2u of a partial sum, which stays under 6·norm.
func TruncationTolerance(depth int64, norm float64) float64 {
	return math.Ceil(float64(depth)/16) * 2 * device.F32.Roundoff() * 6 * norm
}

// Norm is the Euclidean norm, scaled so that terms near either end of float64's range neither overflow nor vanish.
func Norm(terms []float64) float64 {
	var largest, squares float64
	for _, term := range terms {
		if size := math.Abs(term); size > largest {
			largest = size
		}
	}
	if largest < 0x1p-1022 {
		return largest
	}
	scale := 1 / largest
	for _, term := range terms {
		squares += term * scale * (term * scale)
	}
	return largest * math.Sqrt(squares)
}
