package moe

import (
	"math"
	"sync"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// This file computes what combine should output. It uses none of the backends' conversions.
// Every product is wrapped in float32(), so that the compiler cannot fuse it with a sum.

// valuesOf has the value of each of a narrow type's codes.
var valuesOf = map[device.DType]func() []float32{
	device.E4M3: tabulate(device.E4M3),
	device.BF16: tabulate(device.BF16),
	device.F16:  tabulate(device.F16),
}

func tabulate(dtype device.DType) func() []float32 {
	return sync.OnceValue(func() []float32 {
		values := make([]float32, dtype.Mask()+1)
		for code := range values {
			values[code] = float32(dtype.Float(uint64(code)))
		}
		return values
	})
}

// dropBits rounds away the last bits of a finite mantissa, to nearest, ties to even.
func dropBits(x float32, bits uint) float32 {
	b := math.Float32bits(x)
	underHalf := uint32(1)<<(bits-1) - 1
	isOdd := b >> bits & 1
	return math.Float32frombits((b + underHalf + isOdd) >> bits << bits)
}

func roundBF16(x float32) float32 { return dropBits(x, 16) }

// roundF16 rounds to the nearest f16, subnormals included. x must not overflow it.
func roundF16(x float32) float32 {
	const smallestNormal = 0x1p-14
	if math.Abs(float64(x)) >= smallestNormal {
		return dropBits(x, 13)
	}
	return float32(math.RoundToEven(float64(x)*0x1p24) * 0x1p-24)
}

// A reference computes the right output of combine, one token at a time. Its slices are scratch space.
type reference struct {
	workload
	raw, rawScales, rawWeights []byte
	scaled, sums               []float32
}

func (w workload) reference() *reference {
	return &reference{
		workload:   w,
		raw:        make([]byte, w.TokenBytes()),
		rawScales:  make([]byte, 4*w.Scales()),
		rawWeights: make([]byte, 4*w.TopK),
		scaled:     make([]float32, w.Hidden),
		sums:       make([]float32, w.Hidden),
	}
}

// combined returns a token's weighted sum of its experts' outputs, rounded to the Out type. The next call overwrites it.
func (r *reference) combined(t token, experts []uint32) []float32 {
	r.decode(t)
	r.weights(r.rawWeights, t)
	sums := r.sums[:len(r.scaled)]
	clear(sums)
	for slot, expert := range experts {
		weight := device.View[float32](r.rawWeights)[slot]
		gain := r.Gain(int(expert))
		switch {
		case expert == device.Unrouted:
		case r.Expert == device.BF16:
			for i, x := range r.scaled {
				sums[i] += float32(weight * roundBF16(x*gain))
			}
		case r.Expert == device.F16:
			for i, x := range r.scaled {
				sums[i] += float32(weight * roundF16(x*gain))
			}
		default:
			for i, x := range r.scaled {
				sums[i] += float32(weight * float32(x*gain))
			}
		}
	}
	round := roundBF16
	if r.Out == device.F16 {
		round = roundF16
	}
	for i, sum := range sums {
		sums[i] = round(sum)
	}
	return sums
}

// decode sets r.scaled to the token's values, times their scales if the type has any.
func (r *reference) decode(t token) {
	values := valuesOf[r.In]()
	r.values(r.raw, t)
	if r.Scales() == 0 {
		for i, code := range device.View[uint16](r.raw) {
			r.scaled[i] = values[code]
		}
		return
	}
	r.scales(r.rawScales, t)
	scales := device.View[float32](r.rawScales)
	for i, code := range r.raw {
		r.scaled[i] = values[code] * scales[i/lowp.FP8Block]
	}
}
