package report

import (
	"maps"
	"math"
	"time"

	"ridgeline/internal/result"
)

// The figures here are made up, in the likeness of a two-core CPU and an H100.

type metrics = map[string]float64

// A bench makes the records of one device at one thread count.
type bench struct {
	at      result.Place
	threads int
	peaks   map[string]float64 // GFLOP/s by type
	dram    float64            // GB/s
	records []result.Record
}

func (b *bench) add(name, impl string, params result.Params, m metrics) *result.Record {
	params = maps.Clone(params)
	params["threads"] = b.threads
	b.records = append(b.records, result.Record{
		Schema: result.Schema, Suite: result.Roofline, Case: name, Impl: impl, Params: params, At: b.at, Metrics: m, Status: result.OK,
	})
	return &b.records[len(b.records)-1]
}

func (b *bench) compute(dtype, unit, regime string, rate float64) *result.Record {
	r := b.add(result.Peak, tuned, result.Params{"dtype": dtype, "unit": unit, "regime": regime, "size": 0},
		metrics{result.GFLOPs: rate, result.TheoreticalGFLOPs: rate / 0.93})
	r.Variant = unit + "-loop"
	return r
}

func (b *bench) bandwidth(level string, rates ...float64) {
	for i, rate := range rates {
		b.add(result.Peak, tuned, result.Params{"level": level, "traffic": []string{"read", "write", "copy"}[i], "dtype": "i32", "size": 1 << 20},
			metrics{result.GBytes: rate}).Variant = "stream"
	}
}

// kernel adds a baseline, a tuned and a vendor record, at the given shares of their roof.
func (b *bench) kernel(name string, params result.Params, flops, bytes float64, shares ...float64) {
	params["cache"] = "cold"
	peak, bound := b.peaks[params.Text("dtype")], "compute"
	roof := min(peak, flops/bytes*b.dram)
	if roof < peak {
		bound = dram
	}
	for i, share := range shares {
		us := flops / (roof * share) / 1e3
		r := b.add(name, []string{baseline, tuned, vendor}[i], params, metrics{
			result.TimeUS: us, result.TimeUSLow: us * 0.996, result.TimeUSHigh: us * 1.003, result.FLOPs: flops, result.Bytes: bytes,
			result.GFLOPs: roof * share, result.GBytes: bytes / us / 1e3, result.RoofFraction: share,
			result.PeakGFLOPs: peak, result.PeakGBytes: b.dram, result.RelError: 2.4e-7,
		})
		r.Variant = []string{"plain", "blocked-8x48", "library"}[i]
		r.Details = map[string]string{result.DetailBound: bound, result.DetailLimit: []string{
			"one element at a time: too few loads are in flight to cover the latency of main memory",
			"at the " + bound + " roof; only less work would make it faster", "the vendor's library",
		}[i]}
		if i == 1 {
			r.Metrics[result.SpeedupOverBaseline] = share / shares[0]
			r.Metrics[result.SpeedupOverBaseline+"_low"], r.Metrics[result.SpeedupOverBaseline+"_high"] = 0.99*share/shares[0], 1.01*share/shares[0]
			r.Metrics["model_imbalance"] = 1.02
			if len(shares) > 2 {
				r.Metrics[result.SpeedupOverVendor] = share / shares[2]
			}
		}
		if b.at.Device != "cpu" {
			maps.Copy(r.Metrics, metrics{result.TimeWithTransfersUS: us + bytes/5e4, result.ClockMHz: 1980, result.PowerW: 412, result.TemperatureC: 54})
		}
	}
}

func (b *bench) allKernels() {
	const n, side, rows = 1 << 26, 16384, 1 << 22
	for i, dtype := range []string{"f32", "f64"} {
		w := float64(4 + 4*i)
		b.kernel("triad", result.Params{"dtype": dtype, "size": n}, 2*n, 3*n*w, 0.7, 0.98, 0.97)
		b.kernel("gemm", result.Params{"dtype": dtype, "size": 4096}, 2<<36, 3*w*(1<<24), 0.02, 0.8, 0.88)
	}
	for i, m := range []float64{side, 1 << 20, 256} {
		b.kernel("gemv", result.Params{"dtype": "f32", "size": side, "rows": m, "cols": side * side / m}, 2*side*side, 4*side*side, 0.3/float64(1+4*i), 0.95-0.04*float64(i), 0.9)
	}
	for i, pattern := range []string{"banded", "random", "powerlaw"} {
		b.kernel("spmv", result.Params{"dtype": "f32", "size": rows, "rows": rows, "cols": rows, "nnz": 27 * rows, "pattern": pattern},
			54*rows, (27*8+12)*rows, 0.3/float64(1+3*i), []float64{0.85, 0.33, 0.31}[i], []float64{0.83, 0.31, 0.31}[i])
	}
	for _, size := range []float64{1024, 4096} {
		b.kernel("fft", result.Params{"dtype": "f32", "size": size, "batch": n / size}, 5*n*math.Log2(size), 16*n, 0.06, 0.9, 0.96)
	}
}

func cpuBench(host string, threads int) *bench {
	k := float64(threads)
	b := &bench{at: result.Place{Host: host, Device: "cpu"}, threads: threads, peaks: map[string]float64{"f32": 224 * k, "f64": 112 * k}, dram: 41 + 5*k}
	b.compute("f32", "fma", result.Burst, 224*k)
	b.compute("f64", "fma", result.Burst, 112*k)
	b.bandwidth("l1", 440*k, 220*k, 400*k)
	b.bandwidth("l2", 210*k)
	b.bandwidth("l3", 95*k)
	b.bandwidth(dram, b.dram, 0.8*b.dram, 0.95*b.dram)
	return b
}

func gpuBench(host string) *bench {
	b := &bench{at: result.Place{Host: host, Device: "cuda:0"}, threads: 270336, peaks: map[string]float64{"f32": 62e3, "f64": 60e3, "bf16": 811e3}, dram: 3100}
	b.compute("f32", "fma", result.Burst, 62e3)
	b.compute("f64", "fma", result.Burst, 31e3)
	b.compute("f64", "tensor", result.Burst, 60e3)
	b.compute("bf16", "tensor", result.Burst, 811e3)
	hot := b.compute("bf16", "tensor", result.Sustained, 636e3)
	hot.Metrics[result.ThrottledFraction], hot.Details = 0.9, map[string]string{result.DetailThrottle: "power cap"}
	b.bandwidth("l1", 29000)
	b.bandwidth("l2", 5600, 3900, 4800)
	b.bandwidth(dram, 3100, 2950, 3023)
	b.kernel("gemm", result.Params{"dtype": "bf16", "size": 4096}, 2<<36, 6<<24, 0.006, 0.84, 0.9)
	return b
}

func runOf(name, host string, benches ...*bench) result.Run {
	started := time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)
	run := result.Run{Name: name, Manifest: &result.Manifest{
		Version: "1.0.0", Command: []string{"ridgeline", "run", "--out", "my runs"}, Seed: 1, Started: started, Finished: started.Add(48 * time.Second),
		Inventory: []result.Node{{Host: host, OS: "linux", Arch: "amd64", Devices: []result.Device{
			{Name: "cpu", Model: "AMD EPYC 9R45", MemoryBytes: 16e9, Facts: map[string]string{"vector_unit": "AVX-512"}},
			{Name: "cuda:0", Model: "NVIDIA H100 80GB HBM3", MemoryBytes: 85e9},
		}}},
	}}
	for _, b := range benches {
		run.Records = append(run.Records, b.records...)
	}
	return run
}

// fullInput is a healthy run of typical size, with a thread sweep.
func fullInput() Input {
	one, two, gpu := cpuBench("n01", 1), cpuBench("n01", 2), gpuBench("n01")
	one.kernel("gemm", result.Params{"dtype": "f32", "size": 4096}, 2<<36, 12<<24, 0.02, 0.85, 0.9)
	two.allKernels()
	gpu.allKernels()
	return Input{Runs: []result.Run{runOf("runs/a", "n01", one, two, gpu)}}
}

func userPoint(name string) result.Record {
	return result.Record{Suite: result.Roofline, Case: name, Impl: "user", Status: result.OK, Labels: []string{result.LabelUnverified},
		Metrics: metrics{result.FLOPs: 4e9, result.Bytes: 2e8, result.TimeUS: 5e4, result.GFLOPs: 80, result.GBytes: 4}}
}

// troubledInput has one of everything that can go wrong. The text names a host, a matrix, a point and more.
func troubledInput(text string) Input {
	cpu, gpu := cpuBench(text, 2), gpuBench(text)
	cpu.records[1].Labels = []string{"lower-bound"}
	cpu.kernel("spmv", result.Params{"dtype": "f64", "size": 67, "rows": 67, "cols": 67, "nnz": 294, "matrix": text + ".mtx"}, 588, 4872, 0.1, 0.2)
	last := &cpu.records[len(cpu.records)-1]
	last.Details[result.DetailSettled], last.Warnings = "no", []string{"another process used the cores: " + text}
	cpu.kernel("stencil", result.Params{"dtype": "f32", "size": 512, "radius": 2}, 4e9, 1e9, 0.2, 0.9)
	last = &cpu.records[len(cpu.records)-1]
	last.Status, last.Reason = result.Wrong, "element 7: got 1.5, want 1.25"
	for _, name := range []string{"gemv", "gemm"} {
		r := cpu.add(name, vendor, result.Params{"dtype": "f32"}, nil)
		r.Status, r.Reason = result.Skipped, "OpenBLAS is not installed"
	}
	lost := gpu.add("fft", tuned, result.Params{"dtype": "f32", "size": 1024, "batch": 64}, nil)
	lost.Status, lost.Reason = result.Error, "the worker was killed: "+text

	run := runOf("runs/b", text, cpu, gpu)
	run.Records = append(run.Records, collectives(text)...)
	run.Warnings = []string{"records.jsonl ends in the middle of a line"}
	run.Records = append(run.Records,
		result.Record{Suite: result.Roofline, Case: result.WholeDevice, At: result.Place{Host: "n02", Device: "cuda"}, Status: result.Skipped, Reason: "no NVIDIA driver is installed"},
		result.Record{Suite: "future", Case: "ib_write_bw", Impl: "perftest", Params: result.Params{"bytes": 65536.0, "bidirectional": true},
			At: result.Place{Host: text, Device: "mlx5_0"}, Peer: &result.Place{Host: "n02", Device: "mlx5_0"},
			Metrics: metrics{"gbit_s": 771.2}, Status: result.OK, Labels: []string{"tcp"}},
		userPoint(text))
	return Input{Runs: []result.Run{run}, Verdict: result.Failed, Findings: []result.Finding{
		{Level: result.Warn, Kind: "throttle", At: []result.Place{gpu.at}, Summary: "the power cap held the clock down"},
		{Level: result.Fail, Kind: "wrong", At: []result.Place{cpu.at}, Summary: "tuned stencil gave a wrong result",
			Evidence: []string{"element 7: got 1.5, want 1.25", text}, Remedy: "Run it again; if it repeats, test the memory.", Reproduce: "ridgeline roofline --kernel stencil"},
	}}
}

// collectives is a sweep of 20 µs and 100 GB/s over two ranks, with one wrong size, that ends with its ranks.
func collectives(host string) (records []result.Record) {
	at := result.Place{Host: host, Device: "cuda:0"}
	for bytes := 8.0; bytes <= 1<<30; bytes *= 8 {
		for _, inPlace := range []bool{false, true} {
			us := 20 + bytes/1e5
			r := result.Record{
				Suite: result.Collective, Case: "all_reduce", Impl: "nccl", At: at, Status: result.OK, Variant: "NCCL 2.28.3", Labels: []string{result.LabelTCP},
				Params:  result.Params{"ranks": 2, "nodes": 2, "bytes": bytes, "count": bytes / 4, "dtype": "f32", "op": "sum", "in_place": inPlace},
				Metrics: metrics{result.TimeUS: us, result.AlgBW: bytes / us / 1e3, result.BusBW: bytes / us / 1e3, result.BusFactor: 1},
				Details: map[string]string{result.DetailLibrary: "/lib/" + host, result.DetailNetwork: "Socket", result.DetailTolerance: "exact"},
			}
			if inPlace && bytes == 512 {
				r.Status, r.Reason, r.Ranks = result.Wrong, "in rank 1 on "+host, []result.Rank{{Rank: 1, At: at, WrongElements: 3}}
			}
			records = append(records, r)
		}
	}
	records[len(records)-1].Ranks = []result.Rank{{Rank: 0, At: at, Model: host, TimeUS: 1e4}, {Rank: 1, At: at, TimeUS: 1e4}}
	return records
}
