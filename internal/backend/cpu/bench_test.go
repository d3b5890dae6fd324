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

// These benchmarks are for tuning. Run them with -benchtime=7x: each iteration gives every candidate a turn.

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

type candidate struct {
	name string
	*device.Kernel
}

// bound binds the problem with each of the implementations, and leaves out those that the device lacks.
func (b bench) bound(p device.Problem, impls ...device.Impl) (all []candidate) {
	for _, impl := range impls {
		if k, err := b.Bind(p, impl); err != nil {
			b.Log(err)
		} else {
			b.Cleanup(k.Close)
			all = append(all, candidate{string(impl), k})
		}
	}
	return all
}

// compareRates interleaves the candidates, and reports each one's median rate.
func (b bench) compareRates(work float64, unit string, candidates []candidate) {
	const turn, libraryIdleTime = 40 * time.Millisecond, 150 * time.Millisecond
	rates := make([][]float64, len(candidates))
	for b.Loop() {
		for i, c := range candidates {
			start := time.Now()
			for launches := 0; launches < 2 || time.Since(start) <= turn; launches++ {
				took, err := b.Time(c.Launch, 1)
				if err != nil {
					b.Fatal(err)
				}
				if launches > 0 { // the first is a warm-up
					rates[i] = append(rates[i], work/took.Seconds()/1e9)
				}
			}
			if c.name == string(device.Vendor) {
				time.Sleep(libraryIdleTime)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range candidates {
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
			b.compareRates(peak[0].FLOPs, "GFLOP/s", peak)
			b.ReportMetric(clockMHz(), "MHz")
		})
	}
}

// BenchmarkStream compares all stream kernels at each memory level, to show which are worth keeping as candidates.
func BenchmarkStream(b *testing.B) {
	for i, level := range []string{"l1", "l2", "l3", device.DRAM} {
		for _, traffic := range []device.Traffic{device.Read, device.Write, device.Copy} {
			runBench(b, level+"/"+string(traffic), func(b bench) {
				bytes := 8 * b.largestCacheBytes()
				arrays := 1
				if level != device.DRAM && i >= len(b.levels) {
					b.Skip("no such cache")
				} else if level != device.DRAM {
					bytes = b.levels[i].total / 2
				}
				if traffic == device.Copy {
					arrays = 2
				}
				words := roundUp(bytes/4/arrays, device.StreamAlignment)
				passes := ceilDiv(b.threads*32<<20, bytes)
				p := device.Stream{
					Traffic: traffic,
					Level:   level,
					Passes:  int64(passes),
					Dst:     b.random(device.F32, words),
					Src:     b.random(device.F32, words),
				}
				var all []candidate
				isa := *b.isa
				b.isa = &isa
				for _, streamKernel := range streamKernelsFor(&isa, traffic, level == device.DRAM) {
					isa.StreamKernels = []simd.StreamKernel{streamKernel}
					k := b.bound(p, device.Tuned)[0].Kernel
					all = append(all, candidate{k.Variant, k})
				}
				b.compareRates(float64(4*words*arrays*passes), "GB/s", all)
			})
		}
	}
}

func BenchmarkTriad(b *testing.B) {
	runBench(b, "dram", func(b bench) {
		n := b.largestCacheBytes()
		p := device.Triad{A: b.random(device.F32, n), B: b.random(device.F32, n), C: b.random(device.F32, n), Scalar: 3}
		b.compareRates(float64(12*n), "GB/s", b.bound(p, device.Baseline, device.Tuned))
	})
}

func BenchmarkGEMV(b *testing.B) {
	for _, shape := range [][2]int{{16384, 16384}, {1 << 20, 64}, {64, 1 << 20}} {
		m, n := shape[0], shape[1]
		runBench(b, fmt.Sprint(m, "x", n), func(b bench) {
			p := device.GEMV{
				M: int64(m),
				N: int64(n),
				Y: b.random(device.F32, m),
				A: b.random(device.F32, m*n),
				X: b.random(device.F32, n),
			}
			b.compareRates(float64(4*(m*n+m+n)), "GB/s", b.bound(p, device.Tuned, device.Vendor))
		})
	}
}

func (b bench) cube(dtype device.DType, n int) (p device.GEMM, flops float64) {
	side := int64(n)
	return device.GEMM{
		DType: dtype,
		M:     side,
		N:     side,
		K:     side,
		C:     b.random(dtype, n*n),
		A:     b.random(dtype, n*n),
		B:     b.random(dtype, n*n),
	}, float64(2 * n * n * n)
}

func BenchmarkGEMM(b *testing.B) {
	for _, dtype := range floats {
		for _, n := range []int{128, 509, 2048} {
			runBench(b, fmt.Sprint(dtype, "/", n), func(b bench) {
				p, flops := b.cube(dtype, n)
				b.compareRates(flops, "GFLOP/s", b.bound(p, device.Tuned, device.Vendor))
			})
		}
	}
}

// BenchmarkGrouped compares each grouped GEMM recipe with plain f32 GEMMs of the same total FLOPs.
func BenchmarkGrouped(b *testing.B) {
	const m, n, k, groups = 2048, 1024, 1024, 4
	for _, products := range []int{1, 3} {
		runBench(b, fmt.Sprint(products, "products"), func(b bench) {
			f32 := b.bound(device.GEMM{
				DType: device.F32,
				M:     m,
				N:     n,
				K:     k,
				C:     b.random(device.F32, m*n),
				A:     b.random(device.F32, m*k),
				B:     b.random(device.F32, n*k),
			}, device.Tuned)[0]
			all := []candidate{{"f32", &device.Kernel{Launch: func() (err error) {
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
				p.DY = b.random(device.BF16, m*n)
				p.DA = b.random(device.BF16, m*k)
				p.DW = b.random(device.BF16, groups*n*k)
			}
			for _, p.Recipe = range device.Recipes {
				all = append(all, candidate{string(p.Recipe), b.bound(p, device.Tuned)[0].Kernel})
			}
			b.compareRates(float64(products)*2*m*n*k, "GFLOP/s", all)
		})
	}
}

// BenchmarkBlocks compares GEMM's block sizes: each depth along K, with blocks of B that take a half, a third or a quarter of L2.
func BenchmarkBlocks(b *testing.B) {
	for _, dtype := range floats {
		runBench(b, string(dtype), func(b bench) {
			p, flops := b.cube(dtype, 2048)
			isa, l2 := *b.isa, b.levels[1].total
			b.isa = &isa
			isa.F32.Tile.DeepDepth = 0
			isa.F64.Tile.DeepDepth = 0
			var all []candidate
			for _, depth := range []int{256, 384, 512, 1024} {
				for _, share := range []int{2, 3, 4} {
					isa.F32.Tile.Depth = depth
					isa.F64.Tile.Depth = depth
					b.levels[1].total = l2 * l2Share / share
					all = append(all, candidate{fmt.Sprintf("depth%d-share%d", depth, share), b.bound(p, device.Tuned)[0].Kernel})
				}
			}
			b.compareRates(flops, "GFLOP/s", all)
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
				all := b.bound(p, device.Baseline)
				whole := b.isa
				isa := *b.isa
				b.isa = &isa
				for i, sparse := range whole.F32.Sparse {
					isa.F32.Sparse = whole.F32.Sparse[i : i+1]
					isa.F64.Sparse = whole.F64.Sparse[i : i+1]
					all = append(all, candidate{sparse.Name, b.bound(p, device.Tuned)[0].Kernel})
				}
				b.compareRates(float64(2*len(columns)), "GFLOP/s", all)
			})
		}
	}
}

func BenchmarkFFT(b *testing.B) {
	for _, exponent := range []int{3, 6, 10, 12, 16, 20} {
		runBench(b, fmt.Sprint(1<<exponent), func(b bench) {
			points := roundUp(b.largestCacheBytes()/2, device.MaxFFT)
			p := device.FFT{
				N:     1 << exponent,
				Batch: int64(points >> exponent),
				Out:   b.random(device.F32, 2*points),
				In:    b.random(device.F32, 2*points),
			}
			b.compareRates(float64(5*points*exponent), "GFLOP/s", b.bound(p, device.Tuned, device.Vendor))
		})
	}
}
