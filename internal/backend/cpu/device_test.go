package cpu

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

func expectError(t *testing.T, err error, wantText string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), wantText) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q", err, wantText)
	}
}

func TestOpenDescribesEachISA(t *testing.T) {
	for _, name := range simd.Names {
		t.Setenv(isaVariable, name)
		d, err := Open(1)
		isa, unsupported := simd.Lookup(name)
		if unsupported != nil {
			expectError(t, err, isaVariable+": this CPU cannot run "+name)
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		info := d.Info()
		d.Close()
		if info.Name != "cpu" || info.Threads != 1 || info.Facts["isa"] != name || info.Model == "" || info.ClockMHz <= 0 {
			t.Errorf("%s: %+v", name, info)
		}
		f32 := info.Arithmetic[0].FLOPsPerClock
		f64 := info.Arithmetic[1].FLOPsPerClock
		if f32 != 2*f64 || f32 != float64(simd.FMAPipes(isa)*isa.VectorBytes/2) {
			t.Errorf("%s does %v and %v FLOPs a clock", name, f32, f64)
		}
	}
}

func TestOpenRefusesBadThreadCountsAndISAs(t *testing.T) {
	_, err := Open(len(inventory.Affinity()) + 1)
	expectError(t, err, "may use only")
	_, err = Open(-1)
	expectError(t, err, "-1")
	t.Setenv(isaVariable, "neon")
	_, err = Open(0)
	expectError(t, err, `"neon"`)
}

func TestSelectCPUsHonoursQuotaAndBinding(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"sys/devices/system/cpu/online": "0-7",
		"proc/self/cgroup":              "0::/",
		"proc/self/mountinfo":           "1 1 0:1 / /cg rw - cgroup2 cgroup2 rw",
		"cg/cpu.max":                    "250000 100000",
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	all := []int{0, 1, 2, 3, 4, 5, 6, 7}
	for _, c := range []struct {
		allowed       []int
		threads, want int
		warning       string
	}{
		{all, 0, 2, "uses 2 of 8"},
		{all, 2, 2, ""},
		{all, 4, 4, "throttled"},
		{all[3:4], 0, 1, "bound to 1 of the machine's 8 cores"},
	} {
		m, err := selectCPUs(root, c.allowed, c.threads)
		warnings := strings.Join(m.warnings, "; ")
		if err != nil || len(m.cpus) != c.want || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%+v: got %d threads, warnings %q, error %v", c, len(m.cpus), warnings, err)
		}
	}
}

func TestSupports(t *testing.T) {
	d := testDevice(t, simd.Available()[0], 1)
	for _, c := range []struct {
		problem   string
		dtype     device.DType
		impl      device.Impl
		supported bool
	}{
		{"gemm", device.F64, device.Tuned, true},
		{"fft", device.F32, device.Baseline, true},
		{"stream", device.I32, device.Tuned, true},
		{"gemm", device.BF16, device.Tuned, false},
		{"fft", device.F64, device.Tuned, false},
		{"sort", device.F32, device.Tuned, false},
		{"triad", device.F32, device.Vendor, false},
		{"spmv", device.F32, device.Vendor, false},
		{"peak", device.F32, device.Baseline, false},
	} {
		var unsupported *device.UnsupportedError
		err := d.Supports(c.problem, c.dtype, c.impl)
		if (err == nil) != c.supported || err != nil && !errors.As(err, &unsupported) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestBindChecksOperands(t *testing.T) {
	eachThreadCount(t, simd.Available()[0], device.Tuned, []int{1}, func(r *fixture) {
		f32 := r.output(device.F32, 6)
		f64 := r.output(device.F64, 6)
		bf16 := r.output(device.BF16, 6)
		freed := r.output(device.F32, 6)
		freed.Free()
		for wantText, p := range map[string]device.Problem{
			"too few":               device.GEMV{M: 3, N: 3, Y: f32, A: f32, X: f32},
			"cannot have the shape": device.GEMM{DType: device.F32, M: 1 << 32, N: 1 << 32, K: 1, C: f32, A: f32, B: f32},
			"B is f64":              device.Triad{A: f32, B: f64, C: f32},
			"C is not a live":       device.Triad{A: f32, B: f32, C: freed},
			"A is not a live":       device.Triad{},
			"no bf16 gemm":          device.GEMM{DType: device.BF16, M: 1, N: 1, K: 1, C: bf16, A: bf16, B: bf16},
			"power of two":          device.FFT{N: 3, Batch: 1, Out: f32, In: f32},
			"multiple of 1024":      device.Stream{Traffic: device.Write, Passes: 1, Dst: f32},
			"does not rise":         device.SpMV{Rows: 2, Y: f32, X: f32, RowStart: r.input(device.I32, []float64{0, 2, 1})},
			"no tensor unit":        device.Peak{Unit: device.Tensor, DType: device.F32, Counts: f64},
		} {
			_, err := r.Bind(p, device.Tuned)
			expectError(r.T, err, wantText)
		}
	})
}
