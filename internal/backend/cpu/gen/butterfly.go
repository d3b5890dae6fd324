//go:build generate

package main

import (
	"math"
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits the complex arithmetic of the FFT passes in fft.go.

// fftConstants holds the sign bit of an imaginary part, and √½.
var fftConstants = sync.OnceValue(func() Mem {
	data := GLOBL("fftConstants", RODATA|NOPTR)
	DATA(0, U64(1<<63))
	DATA(8, U32(math.Float32bits(math.Sqrt2/2)))
	return data
})

// complexOps does arithmetic on vectors of interleaved complex64. Each result is a new register.
type complexOps struct {
	vector
	imaginarySign, rootHalf Register
}

func newComplexOps(v vector) complexOps {
	c := complexOps{vector: v, imaginarySign: v.newRegister(), rootHalf: v.newRegister()}
	VBROADCASTSD(fftConstants(), c.imaginarySign)
	VBROADCASTSS(fftConstants().Offset(8), c.rootHalf)
	return c
}

// apply returns instruction(operands..., result). In Go's order, VSUBPS(b, a) is a − b.
func (c complexOps) apply(instruction func(...Op), operands ...Op) Register {
	result := c.newRegister()
	instruction(append(operands, result)...)
	return result
}

func (c complexOps) swapParts(x Register) Register { return c.apply(VPERMILPS, U8(0b10_11_00_01), x) }

// multiply multiplies x by a factor whose parts are each repeated over both lanes.
func (c complexOps) multiply(x, real, imaginary Register) Register {
	product := c.apply(VMULPS, imaginary, c.swapParts(x))
	VFMADDSUB231PS(real, x, product)
	return product
}

// rotate multiplies x by exp(−2πi·eighths/8), for up to three eighths.
func (c complexOps) rotate(x Register, eighths int) Register {
	if eighths == 0 {
		return x
	}
	quarter := c.apply(VXORPS, c.imaginarySign, c.swapParts(x))
	switch eighths {
	case 1:
		return c.apply(VMULPS, c.rootHalf, c.apply(VADDPS, x, quarter))
	case 3:
		return c.apply(VMULPS, c.rootHalf, c.apply(VSUBPS, x, quarter))
	}
	return quarter
}

// butterfly returns the transform of 1, 2, 4 or 8 points, by decimation in frequency.
func (c complexOps) butterfly(x []Register) []Register {
	if len(x) == 1 {
		return x
	}
	half := len(x) / 2
	sums := make([]Register, half)
	differences := make([]Register, half)
	for i := range half {
		sums[i] = c.apply(VADDPS, x[i+half], x[i])
		differences[i] = c.rotate(c.apply(VSUBPS, x[i+half], x[i]), i*8/len(x))
	}
	even := c.butterfly(sums)
	odd := c.butterfly(differences)
	var out []Register
	for i := range half {
		out = append(out, even[i], odd[i])
	}
	return out
}

// transposed treats the registers as a square matrix of complex numbers.
func (c complexOps) transposed(rows []Register) []Register {
	// Each round splits neighbouring registers into their even and odd parts: elements first, then 128-bit lanes.
	split := func(a, b Register) (even, odd Register) { return c.apply(VUNPCKLPD, b, a), c.apply(VUNPCKHPD, b, a) }
	for width := 1; width < len(rows); width *= 2 {
		next := make([]Register, len(rows))
		for i := range len(rows) / 2 {
			next[i], next[i+len(rows)/2] = split(rows[2*i], rows[2*i+1])
		}
		rows = next
		split = c.unzip
	}
	return rows
}
