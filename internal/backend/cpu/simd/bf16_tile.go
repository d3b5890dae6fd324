package simd

import "math"

// A BF16Tile is a GEMM micro-kernel that multiplies bf16 without widening it. Each word of its panels holds two neighbours
// along K, the first in the low half, so its depths count pairs. Sums are f32. Subnormal operands and sums count as zero.
type BF16Tile struct {
	Name string
	Tile[float32]
	// Run comes between Acquire and Release, on a goroutine that is locked to its thread. Both may be nil.
	Acquire, Release func()
}

// GenericBF16Tile returns a BF16Tile of any shape in pure Go. Widening to f32 is faster, so only tests use it.
func GenericBF16Tile(rows, columns, grain int) *BF16Tile {
	run := func(c []float32, stride int, a, b []float32, depth int, add bool, _ *float32) {
		for i := range rows {
			sums := c[i*stride:][:columns]
			if !add {
				clear(sums)
			}
			for k := range depth {
				a0, a1 := unpair(a[(k/grain*rows+i)*grain+k%grain])
				for j, pair := range b[k*columns:][:columns] {
					b0, b1 := unpair(pair)
					sums[j] = flushSubnormal(flushSubnormal(sums[j]+a1*b1) + a0*b0)
				}
			}
		}
	}
	return &BF16Tile{Name: "go-bf16", Tile: Tile[float32]{Run: run, Rows: rows, Columns: columns, Grain: grain, Depth: 256}}
}

func unpair(word float32) (first, second float32) {
	bits := math.Float32bits(word)
	return flushSubnormal(math.Float32frombits(bits << 16)), flushSubnormal(math.Float32frombits(bits &^ 0xffff))
}

func flushSubnormal(x float32) float32 {
	if -0x1p-126 < x && x < 0x1p-126 {
		return 0
	}
	return x
}
