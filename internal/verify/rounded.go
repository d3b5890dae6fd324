package verify

import (
	"math"

	"ridgeline/internal/device"
)

// CheckRounded checks products in bf16, where a row's sum would drown one bad element in the rounding of the rest.
// It compares each element with reference32, which is the same product in f32 and has passed Check.
func (p Product) CheckRounded(products []device.Buffer, reference32 device.Buffer) ([]Outcome, error) {
	// The terms' norm is close to √K, and under 14 even at K = 1, where the inputs' tails matter.
	norm := math.Sqrt(float64(p.K)) + 14/math.Sqrt(float64(p.K))
	summing := 2*SumTolerance(device.F32, p.K, norm) + TruncationTolerance(p.K, norm)
	return Buffers(products, Chunk, func() Reference {
		return func(want, tolerance []float64, offset int64) error {
			err := Values(reference32)(want, offset)
			for i, w := range want {
				tolerance[i] = device.BF16.Roundoff()*math.Abs(w) + summing
			}
			return err
		}
	})
}
