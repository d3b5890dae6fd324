package roofline

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline/results"
	"ridgeline/internal/workload"
)

// fakeCPU is a CPU with OpenBLAS and without FFTW.
func fakeCPU(threads int, lastCache int64) suite.Target {
	return suite.Target{
		Host: "h",
		Info: device.Info{
			Name:       device.CPU,
			Kind:       device.CPU,
			Threads:    threads,
			FreeBytes:  2 << 40,
			Arithmetic: []device.Arithmetic{{Unit: device.FMA, DType: device.F32}},
			Caches:     []device.Cache{{Level: "l1", Bytes: int64(threads) << 15}, {Level: "l3", Bytes: lastCache}},
		},
		Supports: func(problem string, dtype device.DType, impl device.Impl) error {
			switch {
			case dtype == device.BF16, impl == device.Vendor && (problem == "triad" || problem == "spmv"):
				return device.Unsupportedf("no such thing")
			case impl == device.Vendor && problem == "fft":
				return &device.UnavailableError{What: "no FFTW"}
			}
			return nil
		},
	}
}

func TestWorkIsCountedAsSpecified(t *testing.T) {
	for _, c := range []struct {
		Case
		flops, bytes float64
	}{
		{Case{Kernel: "triad", DType: device.F64, Shape: workload.Shape{Size: 10}}, 20, 240},
		{Case{Kernel: "gemv", DType: device.F32, Shape: workload.Shape{Rows: 3, Cols: 5}}, 30, 92},
		{Case{Kernel: "gemm", DType: device.BF16, Shape: workload.Shape{Size: 1 << 21}}, 0x1p64, 6 * 0x1p42},
		{Case{Kernel: "spmv", DType: device.F32, Shape: workload.Shape{Rows: 100, Cols: 100, Pattern: "banded"}}, 5400, 2700*8 + 404 + 800},
		{Case{Kernel: "fft", DType: device.F32, Shape: workload.Shape{Size: 1024, Batch: 3}}, 153600, 49152},
	} {
		if work := must(c.problem().Cost()); work.FLOPs != c.flops || work.Bytes() != c.bytes {
			t.Errorf("%s: %v FLOPs and %v bytes", c.Title(), work.FLOPs, work.Bytes())
		}
	}
}

func TestUnsupportedCaseIsSkippedUnlessRequested(t *testing.T) {
	both := []device.Impl{device.Tuned, device.Vendor}
	for name, c := range map[string]struct {
		Request
		want []string
	}{
		"unasked": {Request{Preset: suite.Standard}, []string{"fft vendor skipped"}},
		"the baseline on a layer": {
			Request{DTypes: []device.DType{device.F32}, GEMMShapes: [][3]int64{{4096, 11008, 4096}, {1, 11008, 4096}}},
			[]string{"gemm baseline skipped"},
		},
		"the baseline on a layer, named": {
			Request{Impls: []device.Impl{device.Baseline}, DTypes: []device.DType{device.F32}, GEMMShapes: [][3]int64{{4096, 11008, 4096}}},
			nil,
		},
		"a missing library": {
			Request{Kernels: []string{"fft", "gemv"}, Impls: both, Sizes: []int64{8}},
			[]string{"fft vendor error"},
		},
		"no library for any kernel": {
			Request{Kernels: []string{"triad"}, Impls: both, DTypes: []device.DType{device.F32}},
			[]string{"triad vendor error"},
		},
		"no library for one kernel": {
			Request{Kernels: []string{"triad", "gemv"}, Impls: both, DTypes: []device.DType{device.F32}},
			[]string{"triad vendor skipped"},
		},
		"a type that nothing has": {
			Request{Kernels: []string{"gemm"}, Impls: both[:1], DTypes: []device.DType{device.F32, device.BF16}},
			[]string{"gemm tuned error"},
		},
		"a size that FFT cannot take": {Request{Sizes: []int64{100}}, []string{"fft tuned skipped"}},
	} {
		_, cases := casesOf(t, c.Request, fakeCPU(2, 32<<20))
		var got []string
		for _, each := range cases {
			for _, r := range each.withOmitted(nil) {
				got = append(got, r.Case+" "+r.Impl+" "+string(r.Status))
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
	_, err := NewPlan(Request{Kernels: []string{"fft"}, Impls: []device.Impl{device.Vendor}}, []suite.Target{fakeCPU(2, 32<<20)})
	if err == nil || errors.As(err, new(suite.BadInput)) || !strings.Contains(err.Error(), "no FFTW") {
		t.Errorf("with nothing to run: %v", err)
	}
}

func TestFullOrHungDeviceGivesErrorRecords(t *testing.T) {
	full := fakeCPU(2, 32<<20)
	silent := fakeCPU(2, 32<<20)
	full.Host = "bad"
	full.FreeBytes = 1 << 20
	silent.Host = "bad"
	silent.Supports = func(string, device.DType, device.Impl) error { return errors.New("its driver may be hung") }
	for want, bad := range map[string]suite.Target{"GB free": full, "may be hung": silent} {
		_, cases := casesOf(t, Request{Preset: suite.Quick, Kernels: []string{"triad"}}, bad, fakeCPU(2, 32<<20))
		if len(cases) != 2 || cases[0].runs() || !cases[1].runs() {
			t.Fatalf("%s: %+v", want, cases)
		}
		if !slices.ContainsFunc(cases[0].withOmitted(nil), func(r record.Record) bool {
			return r.Impl == string(device.Tuned) && r.Status == record.Error && strings.Contains(r.Reason, want)
		}) {
			t.Errorf("%s: %+v", want, cases[0].withOmitted(nil))
		}
	}
}

func TestHugeSizesAreRefusedWithoutOverflow(t *testing.T) {
	for _, kernel := range KernelNames() {
		for _, size := range []int64{1 << 40, 1 << 62, math.MaxInt64} {
			if _, err := NewPlan(Request{Kernels: []string{kernel}, Sizes: []int64{size}},
				[]suite.Target{fakeCPU(2, 32<<20)}); !errors.As(err, new(suite.BadInput)) {
				t.Errorf("%s at %d: %v", kernel, size, err)
			}
		}
	}
}

func TestRunPicksSizesThatFit(t *testing.T) {
	vast := fakeCPU(384, 2<<30)
	cramped := fakeCPU(2, 32<<20)
	cramped.FreeBytes = 300 << 20
	for _, target := range []suite.Target{vast, cramped} {
		ceilings, cases := casesOf(t, Request{Preset: suite.Standard}, target)
		target.FreeBytes = min(target.FreeBytes, 3<<30)
		for _, c := range append(ceilings, cases...) {
			if err := c.checkFits(must(c.problem().Cost()), target.Info); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestNoProblemIsPartlyCached(t *testing.T) {
	// Triad in f32 has 12 bytes to an element, and the caches have 64 KiB and 12 MiB.
	r := Request{
		Kernels: []string{"triad"},
		DTypes:  []device.DType{device.F32},
		Sizes:   []int64{1000, 1 << 19, 1<<19 + 1, 1<<22 - 1, 1 << 22},
	}
	_, cases := casesOf(t, r, fakeCPU(2, 12<<20))
	for i, want := range []Case{
		{Level: "l1"},
		{Level: "l3"},
		{Level: device.DRAM, Flush: true},
		{Level: device.DRAM, Flush: true},
		{Level: device.DRAM},
	} {
		if c := cases[i]; c.Level != want.Level || c.Flush != want.Flush {
			t.Errorf("size %d: %s, flush %v", c.Size, c.Level, c.Flush)
		}
	}
	r.Cold = true
	_, cases = casesOf(t, r, fakeCPU(2, 12<<20))
	if !cases[0].Flush {
		t.Error("--cold did not flush")
	}
}

func TestAThreadSweepKeepsOneSizeAndItsOwnRoofs(t *testing.T) {
	plan := must(NewPlan(Request{Kernels: []string{"gemm"}, DTypes: []device.DType{device.F32}},
		[]suite.Target{fakeCPU(1, 32<<20), fakeCPU(16, 32<<20)}))
	var records []record.Record
	var kernels []Case
	for batch := plan.Next(records); len(batch) > 0; batch = plan.Next(records) {
		for _, planned := range batch {
			if c := planned.(Case); c.Kernel == results.Peak {
				records = append(records, c.record(device.Tuned, record.OK, ""))
			} else {
				kernels = append(kernels, c)
			}
		}
	}
	if len(kernels) != 2 || kernels[0].Size != kernels[1].Size {
		t.Fatalf("%d cases, of different sizes", len(kernels))
	}
	if roofs := kernels[1].Roofs; len(roofs) != len(records)/2 || roofs[0].Params.Text("threads") != "16" {
		t.Errorf("16 threads got %d of %d roofs, the first with %v", len(roofs), len(records), roofs[0].Params)
	}
}

func TestKernelIsComparedWithTheMatchingRoof(t *testing.T) {
	roof := func(metric string, value float64, params record.Params) record.Record {
		return record.Record{Params: params, Metrics: map[string]float64{metric: value}}
	}
	measured := Case{DType: device.F32, Level: device.DRAM, Roofs: results.Ceilings{
		roof(record.GFLOPs, 1000, record.Params{"unit": "fma", "dtype": "f32", "regime": "burst"}),
		roof(record.GFLOPs, 800, record.Params{"unit": "fma", "dtype": "f32", "regime": "sustained"}),
		roof(record.GBytes, 100, record.Params{"level": "dram", "traffic": "read"}),
		roof(record.GBytes, 50, record.Params{"level": "dram", "traffic": "copy"}),
	}}
	for name, c := range map[string]struct {
		work                         workload.Cost
		seconds, throttled, fraction float64
		bound, limit                 string
	}{
		"reads":             {workload.Cost{Input: 100e9}, 2, 0, 0.5, "dram", "its own code"},
		"a read and a copy": {workload.Cost{Input: 200e9, Output: 100e9}, 5, 0, 1, "dram", "bound by DRAM bandwidth"},
		"a burst":           {workload.Cost{FLOPs: 720e9, Input: 1}, 1, 0.2, 0.72, "compute", "its own code"},
		"under a power cap": {workload.Cost{FLOPs: 720e9, Input: 1}, 1, 0.9, 0.9, "compute", "bound by the f32 FMA rate"},
		"next to no work":   {workload.Cost{Input: 100}, 2e-6, 0, 0.0005, "overhead", "too little work"},
		"an unknown roof":   {workload.Cost{Input: 1, Output: 2}, 1, 0, 0, "", "its own code"},
	} {
		r := record.Record{Metrics: map[string]float64{}, Details: map[string]string{}}
		measured.setRoof(r, &device.Kernel{Limit: "its own code"}, c.work, c.seconds, measure.Conditions{ThrottledFraction: c.throttled})
		if math.Abs(r.Metrics[results.RoofFraction]-c.fraction) > 1e-9 || r.Details[results.DetailBound] != c.bound ||
			!strings.HasPrefix(r.Details[results.DetailLimit], c.limit) {
			t.Errorf("%s: %v, %v", name, r.Metrics, r.Details)
		}
	}
}

func TestExtremeEntriesAreStillChecked(t *testing.T) {
	d := openCPU(t)
	m := ragged(2, 2, 2, 2)
	m.Values = []float64{math.Inf(1), math.NaN(), 1e200, 3e199, 1e-200, 3e-201, 1e-42, 5e-324}
	_, cases := casesOf(t, Request{Matrix: m, MatrixName: "m", Impls: []device.Impl{device.Tuned}}, targetOf(d))
	for i, replaced := range []string{"4 entries", "2 entries"} {
		r := measureOn(d, cases[i])[0]
		if _, has := r.Metrics[results.Checksum]; r.Status != record.OK || has || len(r.Warnings) == 0 ||
			!strings.HasPrefix(r.Warnings[0], replaced) {
			t.Errorf("%+v", r)
		}
	}
}

func TestAGEMMsTypeGetsItsOwnCeilings(t *testing.T) {
	gpu := fakeCPU(1024, 50<<20)
	gpu.Kind = device.CUDA
	for _, dtype := range []device.DType{device.BF16, device.F16, device.TF32, device.FP8} {
		gpu.Arithmetic = append(gpu.Arithmetic, device.Arithmetic{Unit: device.Tensor, DType: dtype})
	}
	ceilings, _ := casesOf(t, Request{DTypes: []device.DType{device.FP8}}, gpu)
	var got []string
	for _, c := range ceilings {
		if c.Ceiling.Unit == device.Tensor {
			got = append(got, c.Title())
		}
	}
	if want := []string{"peak bf16 tensor burst", "peak fp8 tensor burst", "peak fp8 tensor sustained"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// gpuWithFree is a made-up GPU with so many bytes free.
func gpuWithFree(index int, freeBytes int64) suite.Target {
	gpu := fakeCPU(1, 1<<25)
	gpu.Name = device.GPUName(index)
	gpu.Kind = device.CUDA
	gpu.FreeBytes = freeBytes
	return gpu
}

func TestAFullGPUDoesNotKeepRunFromTheOthers(t *testing.T) {
	run := suite.RunState{Options: suite.Options{Preset: suite.Standard}}
	plan, err := planPreset(run, []suite.Target{gpuWithFree(0, 1<<10), gpuWithFree(1, 1<<40)})
	if err != nil {
		t.Fatal(err)
	}
	runs, errs := map[string]bool{}, map[string]bool{}
	for batch := plan.Next(nil); batch != nil; batch = plan.Next(nil) {
		for _, each := range batch {
			c := each.(Case)
			name := c.Place.Device
			runs[name] = runs[name] || c.runs()
			errs[name] = errs[name] || slices.ContainsFunc(c.omitted, func(o omission) bool { return o.status == record.Error })
		}
	}
	if runs["cuda:0"] || !errs["cuda:0"] || !runs["cuda:1"] || errs["cuda:1"] {
		t.Errorf("these run: %v; these have errors: %v", runs, errs)
	}
}

func TestDoctorListsOnlyTheCPUsLibrariesByKernel(t *testing.T) {
	if cpu, gpu := checkVendorLibraries(fakeCPU(1, 1<<25)), checkVendorLibraries(gpuWithFree(0, 1<<40)); len(cpu) != 3 || gpu != nil {
		t.Errorf("the CPU has %v, and the GPU %v", cpu, gpu)
	}
}
