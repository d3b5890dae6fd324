package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ridgeline/internal/lowp"
)

// eachRectangle calls test for widths that give every length of partial vector at a row's end.
// size returns the number of elements that the rectangle spans, with rows stride elements apart.
func eachRectangle(test func(rows, columns int, size func(stride int) int)) {
	for _, rows := range []int{1, 3} {
		for columns := 1; columns <= 21; columns++ {
			test(rows, columns, func(stride int) int { return (rows-1)*stride + columns })
		}
	}
}

func filled[T any](t *testing.T, n int, next func() T) []T {
	values := guarded[T](t, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

// expectSame runs a routine and its reference on buffers with the same initial contents, and compares the bits.
func expectSame[T uint8 | uint16 | float32](t *testing.T, name string, n int, routine, reference func(dst []T)) {
	t.Helper()
	got := filled(t, n, func() T { return 77 })
	want := slices.Repeat([]T{77}, n)
	routine(got)
	reference(want)
	for i, x := range got {
		if y := want[i]; math.Float32bits(float32(x)) != math.Float32bits(float32(y)) && (x == x || y == y) {
			t.Fatalf("%s: element %d of %d is %v, want %v", name, i, n, x, y)
		}
	}
}

func TestConversionsStayInBounds(t *testing.T) {
	const to, from = 29, 23
	eachISA(t, func(t *testing.T, isa *ISA) {
		random := rand.New(rand.NewPCG(1, 2))
		normal := func() float32 { return float32(100 * random.NormFloat64()) }
		eachRectangle(func(rows, columns int, size func(int) int) {
			floats := filled(t, size(from), normal)
			bf16s := filled(t, size(from), func() uint16 { return uint16(lowp.ToBF16(normal())) })
			codes := filled(t, size(from), func() byte { return lowp.ToE4M3(normal()) })
			expectSame(t, "Widen", size(to),
				func(dst []float32) { isa.Conversions.Widen(dst, to, bf16s, from, rows, columns) },
				func(dst []float32) { genericWiden(dst, to, bf16s, from, rows, columns) })
			others := filled(t, size(from), func() uint16 { return uint16(lowp.ToBF16(normal())) })
			expectSame(t, "Pair", size(to),
				func(dst []float32) { isa.Conversions.Pair(dst, to, bf16s, others, from, rows, columns) },
				func(dst []float32) { genericPair(dst, to, bf16s, others, from, rows, columns) })
			expectSame(t, "Round", size(to),
				func(dst []uint16) { isa.Conversions.Round(dst, to, floats, from, rows, columns) },
				func(dst []uint16) { genericRound(dst, to, floats, from, rows, columns) })
			for i, q := range []Quantiser{isa.Conversions.ByRow, isa.Conversions.ByColumn} {
				reference := []Quantiser{genericConversions.ByRow, genericConversions.ByColumn}[i]
				vectors := []int{rows, columns}[i]
				factors := filled(t, vectors, random.Float32)
				expectSame(t, "Amax", vectors,
					func(amax []uint16) { q.Amax(amax, bf16s, from, rows, columns) },
					func(amax []uint16) { reference.Amax(amax, bf16s, from, rows, columns) })
				expectSame(t, "Encode", size(to),
					func(dst []byte) { q.Encode(dst, to, bf16s, from, rows, columns, factors) },
					func(dst []byte) { reference.Encode(dst, to, bf16s, from, rows, columns, factors) })
				expectSame(t, "Decode", size(to),
					func(dst []float32) { q.Decode(dst, to, codes, from, rows, columns, factors) },
					func(dst []float32) { reference.Decode(dst, to, codes, from, rows, columns, factors) })
			}
		})
	})
}

func TestConversionsOnEveryValue(t *testing.T) {
	var bf16s []uint16
	var floats []float32
	var codes []byte
	for bits := range uint32(1 << 16) {
		bf16s = append(bf16s, uint16(bits))
		for _, low := range []uint32{0, 0x7fff, 0x8000, 0x8001, 0xffff} {
			floats = append(floats, math.Float32frombits(bits<<16|low))
		}
		if bits < 256 && bits&0x7f != lowp.NaNE4M3 {
			codes = append(codes, byte(bits))
		}
	}
	eachISA(t, func(t *testing.T, isa *ISA) {
		expectSame(t, "Round", len(floats),
			func(dst []uint16) { isa.Conversions.Round(dst, 0, floats, 0, 1, len(dst)) },
			func(dst []uint16) { genericRound(dst, 0, floats, 0, 1, len(dst)) })
		for _, factor := range []float32{1, 0x1p127, 0x1p-127, 0x1p120, 448 / 3.140625, float32(math.NaN())} {
			factors := []float32{factor}
			expectSame(t, "Encode", len(bf16s),
				func(dst []byte) { isa.Conversions.ByRow.Encode(dst, 0, bf16s, 0, 1, len(dst), factors) },
				func(dst []byte) { genericConversions.ByRow.Encode(dst, 0, bf16s, 0, 1, len(dst), factors) })
			expectSame(t, "Decode", len(codes),
				func(dst []float32) { isa.Conversions.ByRow.Decode(dst, 0, codes, 0, 1, len(dst), factors) },
				func(dst []float32) { genericConversions.ByRow.Decode(dst, 0, codes, 0, 1, len(dst), factors) })
		}
	})
}
