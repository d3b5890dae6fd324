package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ridgeline/internal/lowp"
)

// eachRectangle covers every kind of piece at a row's end. size is the elements that it spans at a stride.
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

// agree runs a routine and its twin on like outputs.
func agree[T uint8 | uint16 | float32](t *testing.T, name string, n int, routine, twin func(dst []T)) {
	t.Helper()
	got, want := filled(t, n, func() T { return 77 }), slices.Repeat([]T{77}, n)
	routine(got)
	twin(want)
	for i, x := range got {
		if y := want[i]; math.Float32bits(float32(x)) != math.Float32bits(float32(y)) && (x == x || y == y) {
			t.Fatalf("%s: element %d of %d is %v, want %v", name, i, n, x, y)
		}
	}
}

func TestNarrowKeepsToItsRectangle(t *testing.T) {
	const to, from = 29, 23
	eachISA(t, func(t *testing.T, isa *ISA) {
		random := rand.New(rand.NewPCG(1, 2))
		normal := func() float32 { return float32(100 * random.NormFloat64()) }
		eachRectangle(func(rows, columns int, size func(int) int) {
			floats := filled(t, size(from), normal)
			brains := filled(t, size(from), func() uint16 { return uint16(lowp.ToBF16(normal())) })
			codes := filled(t, size(from), func() byte { return lowp.ToE4M3(normal()) })
			agree(t, "Widen", size(to),
				func(dst []float32) { isa.Narrow.Widen(dst, to, brains, from, rows, columns) },
				func(dst []float32) { plainWiden(dst, to, brains, from, rows, columns) })
			others := filled(t, size(from), func() uint16 { return uint16(lowp.ToBF16(normal())) })
			agree(t, "Pair", size(to),
				func(dst []float32) { isa.Narrow.Pair(dst, to, brains, others, from, rows, columns) },
				func(dst []float32) { plainPair(dst, to, brains, others, from, rows, columns) })
			agree(t, "Round", size(to),
				func(dst []uint16) { isa.Narrow.Round(dst, to, floats, from, rows, columns) },
				func(dst []uint16) { plainRound(dst, to, floats, from, rows, columns) })
			for i, q := range []Quantiser{isa.Narrow.ByRow, isa.Narrow.ByColumn} {
				twin, vectors := []Quantiser{plainNarrow.ByRow, plainNarrow.ByColumn}[i], []int{rows, columns}[i]
				factors := filled(t, vectors, random.Float32)
				agree(t, "Amax", vectors,
					func(amax []uint16) { q.Amax(amax, brains, from, rows, columns) },
					func(amax []uint16) { twin.Amax(amax, brains, from, rows, columns) })
				agree(t, "Encode", size(to),
					func(dst []byte) { q.Encode(dst, to, brains, from, rows, columns, factors) },
					func(dst []byte) { twin.Encode(dst, to, brains, from, rows, columns, factors) })
				agree(t, "Decode", size(to),
					func(dst []float32) { q.Decode(dst, to, codes, from, rows, columns, factors) },
					func(dst []float32) { twin.Decode(dst, to, codes, from, rows, columns, factors) })
			}
		})
	})
}

func TestNarrowOnEveryValue(t *testing.T) {
	var brains []uint16
	var floats []float32
	var codes []byte
	for bits := range uint32(1 << 16) {
		brains = append(brains, uint16(bits))
		for _, low := range []uint32{0, 0x7fff, 0x8000, 0x8001, 0xffff} {
			floats = append(floats, math.Float32frombits(bits<<16|low))
		}
		if bits < 256 && bits&0x7f != lowp.NaNE4M3 {
			codes = append(codes, byte(bits))
		}
	}
	eachISA(t, func(t *testing.T, isa *ISA) {
		agree(t, "Round", len(floats),
			func(dst []uint16) { isa.Narrow.Round(dst, 0, floats, 0, 1, len(dst)) },
			func(dst []uint16) { plainRound(dst, 0, floats, 0, 1, len(dst)) })
		for _, factor := range []float32{1, 0x1p127, 0x1p-127, 0x1p120, 448 / 3.140625, float32(math.NaN())} {
			factors := []float32{factor}
			agree(t, "Encode", len(brains),
				func(dst []byte) { isa.Narrow.ByRow.Encode(dst, 0, brains, 0, 1, len(dst), factors) },
				func(dst []byte) { plainNarrow.ByRow.Encode(dst, 0, brains, 0, 1, len(dst), factors) })
			agree(t, "Decode", len(codes),
				func(dst []float32) { isa.Narrow.ByRow.Decode(dst, 0, codes, 0, 1, len(dst), factors) },
				func(dst []float32) { plainNarrow.ByRow.Decode(dst, 0, codes, 0, 1, len(dst), factors) })
		}
	})
}
