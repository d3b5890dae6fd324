package simd

import (
	"math"
	"runtime"
	"slices"
	"testing"
)

// paired packs small integers, which bf16 holds exactly, two to a word.
func paired(t *testing.T, values []float32) []float32 {
	words := guarded[float32](t, len(values)/2)
	for i := range words {
		words[i] = math.Float32frombits(math.Float32bits(values[2*i])>>16 | math.Float32bits(values[2*i+1]))
	}
	return words
}

func eachBF16Tile(t *testing.T, test func(t *testing.T, tile *BF16Tile)) {
	for _, tile := range append(BF16Tiles(Available()[0]), GenericBF16Tile(3, 5, 2*TileGrain)) {
		t.Run(tile.Name, func(t *testing.T) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			if tile.Acquire != nil {
				tile.Acquire()
				defer tile.Release()
			}
			test(t, tile)
		})
	}
}

func TestBF16Tile(t *testing.T) {
	eachBF16Tile(t, func(t *testing.T, tile *BF16Tile) {
		rows := tile.Rows
		columns := tile.Columns
		grain := tile.Grain
		stride := tile.Columns + 3
		for _, depth := range []int{grain, 5 * grain, tile.Depth} {
			for _, add := range []bool{false, true} {
				a := integers[float32](t, 1, 2*rows*depth)
				b := integers[float32](t, 2, 2*depth*columns)
				c := integers[float32](t, 3, rows*stride-3)
				before := slices.Clone(c)
				runtime.GC() // parks this goroutine, and signals any thread that runs
				tile.Run(c, stride, paired(t, a), paired(t, b), depth, add, &a[0])
				expect(t, c, func(at int) (want float64) {
					i, j := at/stride, at%stride
					if add || j >= columns {
						want = float64(before[at])
					}
					if j >= columns {
						return want
					}
					return want + sum(0, 2*depth, func(term int) float64 {
						k, half := term/2, term%2
						return float64(a[2*((k/grain*rows+i)*grain+k%grain)+half]) * float64(b[2*(k*columns+j)+half])
					})
				}, "depth %d, add %t", depth, add)
			}
		}
	})
}

func TestBF16TileFlushesOnlySubnormals(t *testing.T) {
	eachBF16Tile(t, func(t *testing.T, tile *BF16Tile) {
		for _, c := range []struct{ a, b, want float32 }{
			{0x1p-126, 0x1p100, 0x1p-26}, {0x1p-127, 0x1p100, 0}, {0x1p-63, 0x1p-63, 0x1p-126}, {0x1p-63, 0x1p-64, 0},
		} {
			a := make([]float32, 2*tile.Rows*tile.Grain)
			b := make([]float32, 2*tile.Grain*tile.Columns)
			sums := guarded[float32](t, tile.Rows*tile.Columns)
			a[0], b[0] = c.a, c.b
			tile.Run(sums, tile.Columns, paired(t, a), paired(t, b), tile.Grain, false, &a[0])
			if sums[0] != c.want {
				t.Errorf("%x × %x is %x, want %x", c.a, c.b, sums[0], c.want)
			}
		}
	})
}
