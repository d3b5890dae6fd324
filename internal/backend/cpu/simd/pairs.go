package simd

import "math"

// A PairTile multiplies bf16 without widening it. Each word of its panels is no float32, but two neighbours along K,
// the first in the low half, so its depths count pairs. Sums are f32. Subnormal operands and sums count as zero.
type PairTile struct {
	Name string
	Tile[float32]
	// Run comes between Claim and Release, on a goroutine that is locked to its thread. Both may be nil.
	Claim, Release func()
}

// PlainPairTile is the Go twin of a PairTile of any shape. Widening to f32 is faster, so no device chooses it.
func PlainPairTile(rows, columns, grain int) *PairTile {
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
					sums[j] = flushed(flushed(sums[j]+a1*b1) + a0*b0)
				}
			}
		}
	}
	return &PairTile{Name: "go-bf16", Tile: Tile[float32]{Run: run, Rows: rows, Columns: columns, Grain: grain, Depth: 256}}
}

func unpair(word float32) (first, second float32) {
	bits := math.Float32bits(word)
	return flushed(math.Float32frombits(bits << 16)), flushed(math.Float32frombits(bits &^ 0xffff))
}

func flushed(x float32) float32 {
	if -0x1p-126 < x && x < 0x1p-126 {
		return 0
	}
	return x
}
