package cpu

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// These benchmarks are for tuning. Run them with -benchtime=7x: each iteration gives every contender a turn.

var benchThreads = flag.Int("threads", 0, "threads for the benchmarks; 0 is all")

type bench struct {
	*testing.B
	*cpuDevice
}

func runBench(b *testing.B, name string, body func(b bench)) {
	b.Run(name, func(b *testing.B) {
		d, err := Open(*benchThreads)
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(d.Close)
		body(bench{b, d.(*cpuDevice)})
	})
}

func (b bench) random(dtype device.DType, n int) device.Buffer {
	buffer, err := b.Alloc(dtype, int64(n))
	if err == nil && dtype != device.I32 {
		err = buffer.Fill(device.NewNormal(1, uint64(n), dtype))
	}
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(buffer.Free)
	return buffer
}

type contender struct {
	name string
	*device.Kernel
}

// bound returns the implementations that the device has.
func (b bench) bound(p device.Problem, impls ...device.Impl) (all []contender) {
	for _, impl := range impls {
		if k, err := b.Bind(p, impl); err != nil {
			b.Log(err)
		} else {
			b.Cleanup(k.Close)
			all = append(all, contender{string(impl), k})
		}
	}
	return all
}

// race interleaves the contenders, and reports each one's median rate.
func (b bench) race(work float64, unit string, contenders []contender) {
	const turn, libraryDozesOff = 40 * time.Millisecond, 150 * time.Millisecond
	rates := make([][]float64, len(contenders))
	for b.Loop() {
		for i, c := range contenders {
			for start, warm := time.Now(), false; ; warm = true {
				took, err := b.Time(c.Launch, 1)
				if err != nil {
					b.Fatal(err)
				}
				if warm {
					if rates[i] = append(rates[i], work/took.Seconds()/1e9); time.Since(start) > turn {
						break
					}
				}
			}
			if c.name == string(device.Vendor) {
				time.Sleep(libraryDozesOff)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range contenders {
		slices.Sort(rates[i])
		b.ReportMetric(rates[i][len(rates[i])/2], c.name+"-"+unit)
	}
}

func BenchmarkLaunch(b *testing.B) {
	runBench(b, "empty", func(b bench) {
		took, _ := b.Time(b.launcher(func(int) {}), b.N)
		b.ReportMetric(float64(took)/float64(b.N), "ns/op")
	})
}

func BenchmarkPeak(b *testing.B) {
	for _, dtype := range floats {
		runBench(b, string(dtype), func(b bench) {
			peak := b.bound(device.Peak{Unit: device.FMA, DType: dtype, Counts: b.random(device.F64, b.threads)}, device.Tuned)
			b.race(peak[0].FLOPs, "GFLOP/s", peak)
			b.ReportMetric(clockMHz(), "MHz")
		})
	}
}

// BenchmarkStream races every mover, to show whether the list of candidates is a good one.
func BenchmarkStream(b *testing.B) {
	for i, level := range []string{"l1", "l2", "l3", device.DRAM} {
		for _, traffic := range []device.Traffic{device.Read, device.Write, device.Copy} {
			runBench(b, level+"/"+string(traffic), func(b bench) {
				bytes, arrays := 8*b.lastCache(), 1
				if level != device.DRAM && i >= len(b.levels) {
					b.Skip("no such cache")
				} else if level != device.DRAM {
					bytes = b.levels[i].total / 2
				}
				if traffic == device.Copy {
					arrays = 2
				}
				words, passes := roundUp(bytes/4/arrays, device.StreamAlignment), ceilDiv(b.threads*32<<20, bytes)
				p := device.Stream{Traffic: traffic, Level: level, Passes: int64(passes), Dst: b.random(device.F32, words), Src: b.random(device.F32, words)}
				var all []contender
				isa := *b.isa
				b.isa = &isa
				for _, mover := range moversFor(&isa, traffic, level == device.DRAM) {
					isa.Movers = []simd.Mover{mover}
					k := b.bound(p, device.Tuned)[0].Kernel
					all = append(all, contender{k.Variant, k})
				}
				b.race(float64(4*words*arrays*passes), "GB/s", all)
			})
		}
	}
}

func BenchmarkTriad(b *testing.B) {
	runBench(b, "dram", func(b bench) {
		n := b.lastCache()
		p := device.Triad{A: b.random(device.F32, n), B: b.random(device.F32, n), C: b.random(device.F32, n), Scalar: 3}
		b.race(float64(12*n), "GB/s", b.bound(p, device.Baseline, device.Tuned))
	})
}

func BenchmarkGEMV(b *testing.B) {
	for _, shape := range [][2]int{{16384, 16384}, {1 << 20, 64}, {64, 1 << 20}} {
		m, n := shape[0], shape[1]
		runBench(b, fmt.Sprint(m, "x", n), func(b bench) {
			p := device.GEMV{M: int64(m), N: int64(n), Y: b.random(device.F32, m), A: b.random(device.F32, m*n), X: b.random(device.F32, n)}
			b.race(float64(4*(m*n+m+n)), "GB/s", b.bound(p, device.Tuned, device.Vendor))
		})
	}
}

func (b bench) cube(dtype device.DType, n int) (p device.GEMM, flops float64) {
	side := int64(n)
	return device.GEMM{M: side, N: side, K: side, C: b.random(dtype, n*n), A: b.random(dtype, n*n), B: b.random(dtype, n*n)}, float64(2 * n * n * n)
}

func BenchmarkGEMM(b *testing.B) {
	for _, dtype := range floats {
		for _, n := range []int{128, 509, 2048} {
			runBench(b, fmt.Sprint(dtype, "/", n), func(b bench) {
				p, flops := b.cube(dtype, n)
				b.race(flops, "GFLOP/s", b.bound(p, device.Tuned, device.Vendor))
			})
		}
	}
}

// BenchmarkGrouped races each recipe against as many f32 products of the same size.
func BenchmarkGrouped(b *testing.B) {
	const m, n, k, groups = 2048, 1024, 1024, 4
	for _, products := range []int{1, 3} {
		runBench(b, fmt.Sprint(products, "products"), func(b bench) {
			f32 := b.bound(device.GEMM{M: m, N: n, K: k, C: b.random(device.F32, m*n), A: b.random(device.F32, m*k), B: b.random(device.F32, n*k)}, device.Tuned)[0]
			all := []contender{{"f32", &device.Kernel{Launch: func() (err error) {
				for range products {
					err = errors.Join(err, f32.Launch())
				}
				return err
			}}}}
			p := device.Grouped{
				M: m, N: n, K: k, G: groups, Offsets: b.random(device.I32, groups),
				A: b.random(device.BF16, m*k), W: b.random(device.BF16, groups*n*k), Y: b.random(device.BF16, m*n),
			}
			copy(view[int32](p.Offsets.(*buffer).bytes), []int32{288, 1120, 1504, m})
			if products > 1 {
				p.DY, p.DA, p.DW = b.random(device.BF16, m*n), b.random(device.BF16, m*k), b.random(device.BF16, groups*n*k)
			}
			for _, p.Recipe = range device.Recipes {
				all = append(all, contender{string(p.Recipe), b.bound(p, device.Tuned)[0].Kernel})
			}
			b.race(float64(products)*2*m*n*k, "GFLOP/s", all)
		})
	}
}

// BenchmarkBlocks races GEMM's depths, with blocks of B that take a half, a third and a quarter of L2.
func BenchmarkBlocks(b *testing.B) {
	for _, dtype := range floats {
		runBench(b, string(dtype), func(b bench) {
			p, flops := b.cube(dtype, 2048)
			isa, l2 := *b.isa, b.levels[1].total
			b.isa, isa.F32.Tile.DeepDepth, isa.F64.Tile.DeepDepth = &isa, 0, 0
			var all []contender
			for _, depth := range []int{256, 384, 512, 1024} {
				for _, share := range []int{2, 3, 4} {
					isa.F32.Tile.Depth, isa.F64.Tile.Depth, b.levels[1].total = depth, depth, l2*l2Share/share
					all = append(all, contender{fmt.Sprintf("depth%d-share%d", depth, share), b.bound(p, device.Tuned)[0].Kernel})
				}
			}
			b.race(flops, "GFLOP/s", all)
		})
	}
}

func BenchmarkSpMV(b *testing.B) {
	const rows = 1 << 20
	for _, c := range []struct {
		name      string
		scattered bool
		length    func(int) int
	}{{"banded", false, always(27)}, {"random", true, always(27)}, {"powerlaw", true, powerLaw(100_000)}, {"short", false, always(5)}} {
		rowStart, columns := pattern(rows, rows, c.scattered, c.length)
		for _, dtype := range floats {
			runBench(b, c.name+"/"+string(dtype), func(b bench) {
				upload := func(indices []int32) device.Buffer {
					buffer := b.random(device.I32, len(indices))
					if err := buffer.Write(0, device.Bytes(indices)); err != nil {
						b.Fatal(err)
					}
					return buffer
				}
				p := device.SpMV{
					Rows: rows, Cols: rows, Y: b.random(dtype, rows), X: b.random(dtype, rows), HostRowStart: rowStart,
					RowStart: upload(rowStart), Columns: upload(columns), Values: b.random(dtype, len(columns)),
				}
				all, whole, isa := b.bound(p, device.Baseline), b.isa, *b.isa
				b.isa = &isa
				for i, sparse := range whole.F32.Sparse {
					isa.F32.Sparse, isa.F64.Sparse = whole.F32.Sparse[i:i+1], whole.F64.Sparse[i:i+1]
					all = append(all, contender{sparse.Name, b.bound(p, device.Tuned)[0].Kernel})
				}
				b.race(float64(2*len(columns)), "GFLOP/s", all)
			})
		}
	}
}

func BenchmarkFFT(b *testing.B) {
	for _, exponent := range []int{3, 6, 10, 12, 16, 20} {
		runBench(b, fmt.Sprint(1<<exponent), func(b bench) {
			points := roundUp(b.lastCache()/2, device.MaxFFT)
			p := device.FFT{N: 1 << exponent, Batch: int64(points >> exponent), Out: b.random(device.F32, 2*points), In: b.random(device.F32, 2*points)}
			b.race(float64(5*points*exponent), "GFLOP/s", b.bound(p, device.Tuned, device.Vendor))
		})
	}
}
