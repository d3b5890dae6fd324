package simd

import (
	"math"
	"slices"
	"testing"

	"ridgeline/internal/device"
)

// Half of the elements are random bits, which include subnormals, infinities and NaNs.
// The others are of similar magnitude, which causes ties and cancellation.
func TestWeightedSumsRoundEachStep(t *testing.T) {
	floats := []device.DType{device.F32, device.BF16, device.F16}
	eachISA(t, func(t *testing.T, isa *ISA) {
		for _, from := range floats {
			for _, to := range floats {
				for _, rows := range []int{0, 1, 2, 9} {
					for _, elements := range []int{8, 64, 1000} {
						checkWeightedSum(t, isa, SumTypes{from, to}, rows, elements)
					}
				}
			}
		}
	})
}

func checkWeightedSum(t *testing.T, isa *ISA, w SumTypes, count, elements int) {
	start := float32(math.Copysign(0, float64(count%2)-1))
	rows := make([][]byte, count)
	weights := make([]float32, count)
	sums := slices.Repeat([]float32{start}, elements)
	size := int(w.From.Size())
	for j := range rows {
		rows[j] = guarded[byte](t, elements*size)
		weights[j] = 1
		if count > 2 {
			weights[j] = float32(int16(device.Hash(99, uint64(j)))) / 30011
		}
		for i := range elements {
			bits := device.Hash(uint64(j), uint64(i))
			if i%2 == 0 {
				bits = w.From.Bits(float64(int16(bits)>>5) / 64)
			}
			copy(rows[j][i*size:][:size], device.Bytes([]uint64{bits}))
			sums[i] += float32(weights[j] * elementOf(w.From, rows[j], i))
		}
	}
	dst := guarded[byte](t, elements*int(w.To.Size()))
	isa.WeightedSum(w)(dst, rows, weights, start)
	for i, sum := range sums {
		got := elementOf(w.To, dst, i)
		want := elementOf(w.To, device.Bytes([]uint64{w.To.Bits(float64(sum))}), 0)
		if math.Float32bits(got) != math.Float32bits(want) && !(math.IsNaN(float64(got)) && math.IsNaN(float64(want))) {
			t.Fatalf("%v, %d rows of %d: element %d is %v, want %v", w, count, elements, i, got, want)
		}
	}
}

func elementOf(dtype device.DType, row []byte, i int) float32 {
	if format, narrow := dtype.Minifloat(); narrow {
		return float32(format.Value(device.View[uint16](row)[i]))
	}
	return device.View[float32](row)[i]
}
