package cpu

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/node"
	"ridgeline/internal/op"
)

func expectError(t *testing.T, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q", err, mention)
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
		} else if err != nil {
			t.Fatal(err)
		}
		info := d.Info()
		d.Close()
		if info.Name != "cpu" || info.Threads != 1 || info.Facts["isa"] != name || info.Model == "" || info.ClockMHz <= 0 {
			t.Errorf("%s: %+v", name, info)
		}
		f32, f64 := info.Arithmetic[0].FLOPsPerClock, info.Arithmetic[1].FLOPsPerClock
		if f32 != 2*f64 || f32 != float64(simd.FMAPipes(isa)*isa.VectorBytes/2) {
			t.Errorf("%s does %v and %v FLOPs a clock", name, f32, f64)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	_, err := Open(len(node.Affinity()) + 1)
	expectError(t, err, "may use only")
	_, err = Open(-1)
	expectError(t, err, "-1")
	t.Setenv(isaVariable, "neon")
	_, err = Open(0)
	expectError(t, err, `"neon"`)
}

func TestSurveyHonoursQuotaAndBinding(t *testing.T) {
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
		m, err := survey(root, c.allowed, c.threads)
		warnings := strings.Join(m.warnings, "; ")
		if err != nil || len(m.cpus) != c.want || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%+v: got %d threads, warnings %q, error %v", c, len(m.cpus), warnings, err)
		}
	}
}

func TestSupports(t *testing.T) {
	d := testDevice(t, simd.Available()[0], 1)
	for _, c := range []struct {
		problem string
		dtype   op.DType
		impl    op.Impl
		offered bool
	}{
		{"gemm", op.F64, op.Tuned, true}, {"fft", op.F32, op.Baseline, true}, {"stream", op.I32, op.Tuned, true},
		{"gemm", op.BF16, op.Tuned, false}, {"fft", op.F64, op.Tuned, false}, {"sort", op.F32, op.Tuned, false},
		{"triad", op.F32, op.Vendor, false}, {"spmv", op.F32, op.Vendor, false}, {"peak", op.F32, op.Baseline, false},
	} {
		var notOffered *op.NotOffered
		if err := d.Supports(c.problem, c.dtype, c.impl); (err == nil) != c.offered || err != nil && !errors.As(err, &notOffered) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestBindChecksOperands(t *testing.T) {
	eachCount(t, simd.Available()[0], op.Tuned, []int{1}, func(r *rig) {
		f32, f64, bf16, freed := r.output(op.F32, 6), r.output(op.F64, 6), r.output(op.BF16, 6), r.output(op.F32, 6)
		freed.Free()
		for mention, p := range map[string]op.Problem{
			"too few":               op.GEMV{M: 3, N: 3, Y: f32, A: f32, X: f32},
			"cannot have the shape": op.GEMM{M: 1 << 32, N: 1 << 32, K: 1, C: f32, A: f32, B: f32},
			"B is f64":              op.Triad{A: f32, B: f64, C: f32},
			"C is not a live":       op.Triad{A: f32, B: f32, C: freed},
			"A is not a live":       op.Triad{},
			"no bf16 gemm":          op.GEMM{M: 1, N: 1, K: 1, C: bf16, A: bf16, B: bf16},
			"power of two":          op.FFT{N: 3, Batch: 1, Out: f32, In: f32},
			"multiple of 1024":      op.Stream{Traffic: op.Write, Passes: 1, Dst: f32},
			"does not rise":         op.SpMV{Rows: 2, Y: f32, X: f32, RowStart: r.input(op.I32, []float64{0, 2, 1})},
			"no tensor unit":        op.Peak{Unit: op.Tensor, DType: op.F32, Tally: f64},
		} {
			_, err := r.Bind(p, op.Tuned)
			expectError(r.T, err, mention)
		}
	})
}
