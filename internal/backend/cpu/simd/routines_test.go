package simd

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"ridgeline/internal/device"
)

func TestLookup(t *testing.T) {
	if best, err := Lookup(""); err != nil || best != Available()[0] {
		t.Errorf("the default is %v, %v", best, err)
	}
	if _, err := Lookup("sse9"); err == nil || !strings.Contains(err.Error(), "avx512, avx2 and go") {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestPeak(t *testing.T) { eachRoutines(t, testPeak, testPeak) }

func testPeak[T Float](t *testing.T, r *Routines[T]) {
	for _, rounds := range []int{0, 1, 1009} {
		sums := guarded[T](t, r.Peak.Sums)
		r.Peak.Run(sums, 1, rounds)
		expect(t, sums, func(int) float64 { return float64(rounds) }, "%d rounds", rounds)
	}
}

func TestTriad(t *testing.T) { eachRoutines(t, testTriad, testTriad) }

func testTriad[T Float](t *testing.T, r *Routines[T]) {
	for n := range 300 {
		a := guarded[T](t, n)
		b := integers[T](t, 1, n)
		c := integers[T](t, 2, n)
		want := func(i int) float64 { return float64(b[i]) - 3*float64(c[i]) }
		r.Triad(a, b, c, -3)
		expect(t, a, want, "n = %d", n)
		if r.TriadNonTemporal != nil {
			aligned := guarded[T](t, 304)
			clear(aligned)
			r.TriadNonTemporal(aligned[:n], b, c, -3)
			expect(t, aligned[:n], want, "bypassing, n = %d", n)
			expect(t, aligned[n:], func(int) float64 { return 0 }, "past n = %d", n)
		}
	}
}

func TestDots(t *testing.T) { eachRoutines(t, testDots, testDots) }

func testDots[T Float](t *testing.T, r *Routines[T]) {
	for _, m := range []int{1, 3, 4, 7, 8, 9, 16, 23} {
		for n := range 50 {
			stride := n + m%2*3
			y := guarded[T](t, m)
			a := integers[T](t, 1, (m-1)*stride+n)
			x := integers[T](t, 2, n)
			r.Dots(y, a, x, stride)
			expect(t, y, func(i int) float64 {
				return sum(0, n, func(j int) float64 { return float64(a[i*stride+j]) * float64(x[j]) })
			}, "%d × %d", m, n)
		}
	}
}

func TestSparseRows(t *testing.T) { eachRoutines(t, testSparseRows, testSparseRows) }

func testSparseRows[T Float](t *testing.T, r *Routines[T]) {
	for _, sparse := range r.Sparse {
		t.Run(sparse.Name, func(t *testing.T) {
			testSparse(t, sparse)
			testNextRowStaysOut(t, sparse)
		})
	}
}

func testSparse[T Float](t *testing.T, sparse Sparse[T]) {
	const cols, skipped = 101, 5
	for rows := range 70 {
		// Row i has i entries, so each length comes last once.
		rowStart := guarded[int32](t, rows+1)
		for i := range rowStart {
			rowStart[i] = int32(skipped + i*(i-1)/2)
		}
		columns := guarded[int32](t, int(rowStart[rows]))
		for j := range columns {
			columns[j] = 1 + int32(device.Hash(1, uint64(j))%(cols-1))
		}
		y := guarded[T](t, rows)
		values := integers[T](t, 1, len(columns))
		x := integers[T](t, 2, cols)
		x[0] = guarded[T](t, 1)[0] // an idle lane that read this NaN would corrupt its row
		sparse.Run(y, rowStart, columns, values, x)
		expect(t, y, func(i int) float64 {
			return sum(int(rowStart[i]), int(rowStart[i+1]), func(j int) float64 { return float64(values[j]) * float64(x[columns[j]]) })
		}, "%d rows", rows)
	}
}

// testNextRowStaysOut checks that a vector load past a row's end does not add the NaNs that follow, from x or from the matrix.
func testNextRowStaysOut[T Float](t *testing.T, sparse Sparse[T]) {
	const entries = 64
	nan := T(math.NaN())
	for length := range entries {
		columns := make([]int32, entries)
		values := slices.Repeat([]T{nan}, entries)
		y := []T{nan}
		for j := range length {
			columns[j], values[j] = 1, 3
		}
		sparse.Run(y, []int32{0, int32(length)}, columns, values, []T{nan, 2})
		if y[0] != T(6*length) {
			t.Errorf("a row of %d sums to %v", length, y[0])
		}
	}
}

func TestTile(t *testing.T) { eachRoutines(t, testTile, testTile) }

func testTile[T Float](t *testing.T, r *Routines[T]) {
	rows := r.Tile.Rows
	columns := r.Tile.Columns
	stride := r.Tile.Columns + 3
	for _, depth := range []int{TileGrain, 5 * TileGrain, r.Tile.Depth} {
		for _, add := range []bool{false, true} {
			a := integers[T](t, 1, rows*depth)
			b := integers[T](t, 2, depth*columns)
			c := integers[T](t, 3, rows*stride-3)
			before := slices.Clone(c)
			r.Tile.Run(c, stride, a, b, depth, add, &a[len(a)-1])
			expect(t, c, func(at int) (want float64) {
				i, j := at/stride, at%stride
				if add || j >= columns {
					want = float64(before[at])
				}
				if j >= columns {
					return want
				}
				return want + sum(0, depth, func(k int) float64 {
					return float64(a[(k/TileGrain*rows+i)*TileGrain+k%TileGrain]) * float64(b[k*columns+j])
				})
			}, "depth %d, add %t", depth, add)
		}
	}
}

func TestPack(t *testing.T) {
	eachRoutines(t,
		func(t *testing.T, r *Routines[float32]) { testPack(t, r.Tile) },
		func(t *testing.T, r *Routines[float64]) { testPack(t, r.Tile) })
	eachBF16Tile(t, func(t *testing.T, tile *BF16Tile) { testPack(t, tile.Tile) })
}

func testPack[T Float](t *testing.T, tile Tile[T]) {
	if tile.Pack == nil {
		return
	}
	rows, grain := tile.Rows, tile.Grain
	for _, depth := range []int{grain, 5 * grain} {
		stride := depth + 3
		a := guarded[T](t, rows*depth)
		src := integers[T](t, 1, rows*stride-3)
		tile.Pack(a, src, stride, depth)
		expect(t, a, func(at int) float64 { return float64(src[at/grain%rows*stride+at/grain/rows*grain+at%grain]) }, "depth %d", depth)
	}
}

func TestTranspose(t *testing.T) { eachRoutines(t, testTranspose, testTranspose) }

func testTranspose[T Float](t *testing.T, r *Routines[T]) {
	rows := r.Transpose.Rows
	for _, columns := range []int{TileGrain, 7 * TileGrain} {
		srcStride := columns + 1
		dstStride := rows + 3
		dst := integers[T](t, 1, columns*dstStride-3)
		src := integers[T](t, 2, rows*srcStride-1)
		before := slices.Clone(dst)
		r.Transpose.Run(dst, dstStride, src, srcStride, columns)
		expect(t, dst, func(at int) float64 {
			k := at / dstStride
			i := at % dstStride
			if i < rows {
				return float64(src[i*srcStride+k])
			}
			return float64(before[at])
		}, "%d columns", columns)
	}
}

func TestStreamKernels(t *testing.T) {
	const passes, word = 3, 0x89abcdef
	eachISA(t, func(t *testing.T, isa *ISA) {
		for _, m := range isa.StreamKernels {
			for _, n := range []int{0, StreamGrain, 7 * StreamGrain} {
				dst := guarded[uint32](t, n)
				src := guarded[uint32](t, n)
				total := uint32(0)
				for i := range src {
					src[i] = uint32(device.Hash(1, uint64(i)))
					total += passes * src[i]
				}
				var want []uint32
				switch m.Traffic {
				case device.Read:
					want = slices.Clone(dst)
				case device.Write:
					want = slices.Repeat([]uint32{word}, n)
				case device.Copy:
					want = slices.Clone(src)
				}
				got := m.Run(dst, src, word, passes)
				if !slices.Equal(dst, want) || m.Traffic == device.Read && got != total {
					t.Errorf("%+v is wrong on %d words", m, n)
				}
			}
		}
	})
}

func TestFlushKeepsData(t *testing.T) {
	if !CanFlush() {
		t.Skip("this CPU has no CLFLUSHOPT")
	}
	values := integers[float32](t, 1, 4096)
	before := slices.Clone(values)
	Flush(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 4*len(values)))
	Flush(nil)
	expect(t, values, func(i int) float64 { return float64(before[i]) }, "after a flush")
}
