package cpu

import (
	"fmt"
	"strings"
	"testing"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

func TestTriad(t *testing.T) {
	const scalar, pastCache = 1.75, 350_003
	eachImpl(t, "triad", func(r *fixture) {
		for _, dtype := range floats {
			for _, n := range []int{0, 1, 3, 15, 16, 17, 63, 64, 65, 1009, pastCache} {
				if n == pastCache && r.threads != 2 {
					continue
				}
				b := normals(dtype, 1, n)
				c := normals(dtype, 2, n)
				want := make([]exactSum, n)
				for i := range want {
					want[i].add(1, b[i])
					want[i].add(scalar, c[i])
				}
				a := r.output(dtype, n)
				got, k := r.solve(device.Triad{A: a, B: r.input(dtype, b), C: r.input(dtype, c), Scalar: scalar}, a)
				r.compare(fmt.Sprint(n), dtype, got, want)

				nonTemporal := n == pastCache && r.impl == device.Tuned && r.isa.VectorBytes > 0
				streams := 4
				if nonTemporal {
					streams = 3
				}
				traffic := k.Model[device.ModelTraffic(device.DRAM)]
				if strings.HasSuffix(k.Variant, "-nt") != nonTemporal || traffic != float64(streams*n)*float64(dtype.Size()) {
					r.Errorf("n = %d: %s moves %v bytes, want %d streams", n, k.Variant, traffic, streams)
				}
			}
		}
	})
}

func TestGEMV(t *testing.T) {
	shapes := [][2]int{
		{0, 5}, {5, 0}, {0, 3000}, {1, 1}, {7, 3}, {8, 16}, {9, 17}, {41, 31}, {67, 129}, {1009, 7},
		{1, 30011}, {3, 319}, {3, 320}, {19, 9001}, {163, 4099},
	}
	eachImpl(t, "gemv", func(r *fixture) {
		for _, dtype := range floats {
			for _, shape := range shapes {
				m, n := shape[0], shape[1]
				if dtype == device.F64 && n > 4000 {
					n /= 2 // as many bytes, and so as many panels
				}
				a := normals(dtype, 1, m*n)
				x := normals(dtype, 2, n)
				want := make([]exactSum, m)
				for i := range want {
					want[i] = exactDot(a[i*n:][:n], x)
				}
				y := r.output(dtype, m)
				got, k := r.solve(device.GEMV{M: int64(m), N: int64(n), Y: y, A: r.input(dtype, a), X: r.input(dtype, x)}, y)
				r.compare(fmt.Sprint(shape), dtype, got, want)
				if imbalance := k.Model[device.ModelImbalance]; r.impl == device.Tuned && m*n > 7000 && imbalance > 1.05 {
					r.Errorf("%v: imbalance is %v", shape, imbalance)
				} else if r.impl == device.Baseline && m == 1 && imbalance != float64(r.threads) {
					r.Errorf("one row on %d threads has imbalance %v", r.threads, imbalance)
				}
			}
		}
	})
}

func TestGEMM(t *testing.T) {
	eachImpl(t, "gemm", func(r *fixture) {
		testGEMM(r, device.F32, r.isa.F32.Tile)
		testGEMM(r, device.F64, r.isa.F64.Tile)
	})
}

func testGEMM[T simd.Float](r *fixture, dtype device.DType, tile simd.Tile[T]) {
	rows, columns, depth := tile.Rows, tile.Columns, tile.Depth
	for _, shape := range [][3]int{
		{0, 3, 3}, {3, 0, 3}, {3, 3, 0}, {1, 1, 1}, {2, 3, 5},
		{rows - 1, columns - 1, 7}, {rows, columns, 8}, {rows + 1, columns + 1, 9},
		{rows, 2 * columns, depth}, {rows + 1, 67, depth + 1}, {5, 3, 3*depth + 1}, {rows + 1, columns + 1, 2*tile.DeepDepth + 1},
		{97, 101, 53}, {1, 1009, 17}, {211, 1, 31}, {maxSlabRows + 1, columns + 1, 3}, {2*maxSlabRows + 1, 1, 9},
		// Thin products: every remainder of the tile's rows, either operand short, and more than one chunk and depth.
		{1, 37, 2100}, {2, 41, 264}, {3, 64, 269}, {4, 39, 271}, {11, 38, 1049}, {43, 7, 1031}, {2, 2*thinChunk + 29, 257},
	} {
		m, n, k := shape[0], shape[1], shape[2]
		a := normals(dtype, 1, m*k)
		b := normals(dtype, 2, n*k)
		want := make([]exactSum, m*n)
		for i := range want {
			want[i] = exactDot(a[i/n*k:][:k], b[i%n*k:][:k])
		}
		c := r.output(dtype, m*n)
		got, _ := r.solve(device.GEMM{DType: dtype, M: int64(m), N: int64(n), K: int64(k), C: c, A: r.input(dtype, a), B: r.input(dtype, b)}, c)
		r.compare(fmt.Sprint(shape), dtype, got, want)
	}
}

func TestOnlyThinGEMMsSkipPacking(t *testing.T) {
	for _, isa := range simd.Available() {
		d := testDevice(t, isa, 2)
		for shape, want := range map[[3]int]bool{
			{1, 11008, 4096}: true, {4096, 16, 4096}: true, {512, 4096, 4096}: false, {16, 4096, 16}: false, {2, 2, 4096}: false,
		} {
			if got := (gemm[float32]{cpuDevice: d, m: shape[0], n: shape[1], k: shape[2]}).isThin(); got != want {
				t.Errorf("%s: %v is thin: %v", isa.Name, shape, got)
			}
		}
	}
}

func TestBlockDepthGrowsWithL2AndStillFits(t *testing.T) {
	tile := simd.Tile[float64]{Rows: 12, Columns: 16, Grain: 8, Depth: 512, DeepDepth: 1024}
	for l2, depth := range map[int]int{1280 << 10: 512, 2 << 20: 1024} {
		if b := chooseBlocks(2048, 2048, 2048, tile, 16, l2); b.depth != depth || b.columns*b.depth*8 > l2/l2Share {
			t.Errorf("with an L2 of %d: %+v", l2, b)
		}
	}
}

func TestModelledGEMMTrafficFallsAtEachOuterLevel(t *testing.T) {
	const n = 2048
	d := testDevice(t, simd.Available()[0], 2)
	// Each level is large enough for the block that is meant to stay in it.
	d.levels = []cacheLevel{{"l1", 128 << 10, 256 << 10}, {"l2", 1 << 20, 2 << 20}, {"l3", 8 << 20, 8 << 20}}
	g := gemm[float32]{cpuDevice: d, m: n, n: n, k: n, b: make([]float32, n*n)}
	tuned := g.traffic(chooseBlocks(n, n, n, d.isa.F32.Tile, d.threads, d.threadL2()).moved)
	baseline := g.baseline().Model

	inner := 2 * 4.0 * n * n * n
	for _, level := range []string{"l1", "l2", "l3", device.DRAM} {
		key := device.ModelTraffic(level)
		if tuned[key] > inner || tuned[key] >= baseline[key] || tuned[key] < 3*4*n*n {
			t.Errorf("%s: tuned moves %g, baseline %g, the level inside %g", level, tuned[key], baseline[key], inner)
		}
		inner = tuned[key]
	}
	got := baseline[device.ModelTraffic(device.DRAM)]
	want := 4.0 * (n*n*n + 3*n*n)
	if got != want {
		t.Errorf("the baseline moves %g bytes of memory, want %g for re-reading B", got, want)
	}
}
