package simd

import (
	"sync"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// WeightedSumGrain is the elements that the assembly takes at a time.
const WeightedSumGrain = 64

// A WeightedSum sets each element of dst to start plus, in order, each row's element times its weight.
// Every product and sum is rounded to f32, never fused, and the total to the nearest even of dst's type.
type WeightedSum func(dst []byte, rows [][]byte, weights []float32, start float32)

// SumTypes are the types of a WeightedSum's rows and of its dst, each of device.F32, BF16 and F16.
type SumTypes struct{ From, To device.DType }

// WeightedSum returns the fastest routine for the types. It takes any number of elements.
func (isa *ISA) WeightedSum(w SumTypes) WeightedSum {
	vector := isa.WeightedSums[w]
	size := int(w.To.Size())
	return func(dst []byte, rows [][]byte, weights []float32, start float32) {
		elements := len(dst) / size
		done := 0
		if vector != nil {
			done = elements &^ (WeightedSumGrain - 1)
			vector(dst[:done*size], rows, weights, start)
		}
		for ; done < elements; done += WeightedSumGrain {
			w.generic(dst, rows, weights, start, done, min(done+WeightedSumGrain, elements))
		}
	}
}

var halfValues = sync.OnceValue(func() *[1 << 16]float32 {
	values := new([1 << 16]float32)
	for bits := range values {
		values[bits] = float32(lowp.Half.Value(uint16(bits)))
	}
	return values
})

// generic does elements lo to hi, at most a grain. Converting each product keeps the compiler from fusing it.
func (w SumTypes) generic(dst []byte, rows [][]byte, weights []float32, start float32, lo, hi int) {
	var grain [WeightedSumGrain]float32
	sums := grain[:hi-lo]
	for i := range sums {
		sums[i] = start
	}
	for j, row := range rows {
		weight := weights[j]
		switch w.From {
		case device.F32:
			for i, x := range device.View[float32](row)[lo:hi] {
				sums[i] += float32(weight * x)
			}
		case device.BF16:
			for i, x := range device.View[uint16](row)[lo:hi] {
				sums[i] += float32(weight * lowp.BF16(x).Float32())
			}
		default:
			values := halfValues()
			for i, x := range device.View[uint16](row)[lo:hi] {
				sums[i] += float32(weight * values[x])
			}
		}
	}
	switch w.To {
	case device.F32:
		copy(device.View[float32](dst)[lo:], sums)
	case device.BF16:
		genericRound(device.View[uint16](dst)[lo:], 0, sums, 0, 1, len(sums))
	default:
		out := device.View[uint16](dst)[lo:]
		for i, sum := range sums {
			out[i] = lowp.Half.Bits(float64(sum))
		}
	}
}
