package roofline

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// A faulty device is a real one with something done to each problem's output.
type faulty struct {
	op.Device
	// launch stands in for a tuned kernel's Launch. calls counts from 0, and the first is the checked one.
	launch func(real func() error, output op.Buffer, calls int) error
}

func (f faulty) Bind(p op.Problem, impl op.Impl) (*op.Kernel, error) {
	kernel, err := f.Device.Bind(p, impl)
	if err != nil || impl != op.Tuned {
		return kernel, err
	}
	real, calls := kernel.Launch, -1
	kernel.Launch = func() error { calls++; return f.launch(real, outputOf(p), calls) }
	return kernel, nil
}

// Info gives any GPU a model on which a wrong result stands.
func (f faulty) Info() op.Info {
	info := f.Device.Info()
	info.Model = "NVIDIA H200"
	return info
}

func outputOf(p op.Problem) op.Buffer {
	switch p := p.(type) {
	case op.Triad:
		return p.A
	case op.GEMV:
		return p.Y
	case op.GEMM:
		return p.C
	case op.SpMV:
		return p.Y
	case op.FFT:
		return p.Out
	case op.Peak:
		return p.Tally
	}
	return p.(op.Stream).Dst
}

// plant changes the element two thirds of the way along, given its value and the output's RMS.
func plant(output op.Buffer, change func(value, rms float64) float64) error {
	values := make([]float64, output.Len())
	if err := verify.Values(output)(values, 0); err != nil {
		return err
	}
	index := plantedAt(output.Len())
	encoded := op.Bytes(make([]float64, 1))[:output.DType().Size()]
	output.DType().Encode(encoded, []float64{change(values[index], verify.Norm(values)/math.Sqrt(float64(len(values))))})
	return output.Write(index, encoded)
}

func plantedAt(length int64) int64 { return length * 2 / 3 }

// A tenth of the RMS, towards zero so that an integer cannot overflow.
func offByATenth(value, rms float64) float64 { return value - math.Copysign(rms/10, value) }

func everyVerifierCatchesOneBadElement(t *testing.T, d op.Device, side int64) {
	r := Request{Breadth: suite.Quick, Impls: []op.Impl{op.Tuned}}
	ceilings, _ := casesOf(t, r, targetOf(d))
	r.Breadth, r.Sizes = suite.Full, []int64{side}
	_, cases := casesOf(t, r, targetOf(d))
	for _, c := range append(cases, ceilings...) {
		if !c.runs() {
			continue
		}
		c.Batch = 5
		if c.Ceiling.Level != "" {
			c.Size = min(c.Size, 1<<18)
		}
		for name, change := range map[string]func(value, rms float64) float64{
			"a tenth of the RMS": offByATenth, "NaN": func(float64, float64) float64 { return math.NaN() },
		} {
			var length int64
			record := measureOn(faulty{d, func(real func() error, output op.Buffer, _ int) error {
				length = output.Len()
				must(0, real())
				return plant(output, change)
			}}, c)[0]
			want := fmt.Sprintf("element %d: got ", plantedAt(length))
			if c.Ceiling.Unit != "" || c.Ceiling.Traffic == op.Read {
				want = "the sum of the threads' tallies"
			}
			if record.Status != result.Wrong || !strings.HasPrefix(record.Reason, want) || len(record.Metrics) > 0 {
				t.Errorf("%s, off by %s: %s, %q, %v", c.Title(), name, record.Status, record.Reason, record.Metrics)
			}
		}
	}
}

func TestCPUVerifiersCatchOneBadElement(t *testing.T) {
	everyVerifierCatchesOneBadElement(t, openCPU(t), 512)
}

func TestGPUVerifiersCatchOneBadElement(t *testing.T) {
	everyVerifierCatchesOneBadElement(t, openGPU(t), 4096)
}

func TestTheTimedRunsAreCheckedToo(t *testing.T) {
	d := openCPU(t)
	_, cases := casesOf(t, Request{Kernels: []string{"triad"}, Impls: []op.Impl{op.Baseline, op.Tuned}, Sizes: []int64{999}}, targetOf(d))
	for name, later := range map[string]func(real func() error, output op.Buffer) error{
		"goes wrong":   func(real func() error, output op.Buffer) error { must(0, real()); return plant(output, offByATenth) },
		"does nothing": func(func() error, op.Buffer) error { return nil },
	} {
		records := measureOn(faulty{d, func(real func() error, output op.Buffer, calls int) error {
			if calls == 0 {
				return real()
			}
			return later(real, output)
		}}, cases[0])
		if tuned := records[1]; tuned.Status != result.Wrong || !strings.HasPrefix(tuned.Reason, "after the timed runs") || len(tuned.Metrics) > 0 {
			t.Errorf("a kernel that %s once it is timed: %+v", name, tuned)
		}
		if records[0].Status != result.OK {
			t.Errorf("the baseline shared the blame: %+v", records[0])
		}
	}
}

// wide keeps bf16 in f32 buffers, and rounds a product afterwards, so that the bf16 check runs without a GPU.
type wide struct{ op.Device }

func (w wide) Supports(string, op.DType, op.Impl) error { return nil }

func (w wide) Alloc(_ op.DType, n int64) (op.Buffer, error) { return w.Device.Alloc(op.F32, n) }

func rounded(output op.Buffer, round func(float64) float64) error {
	values := make([]float64, output.Len())
	must(0, verify.Values(output)(values, 0))
	encoded := make([]float32, len(values))
	for i, v := range values {
		encoded[i] = float32(round(v))
	}
	return output.Write(0, op.Bytes(encoded))
}

func TestLowerPrecisionDoesNotPassForHigher(t *testing.T) {
	d := wide{openCPU(t)}
	truncatedTo := func(bits uint32) func(float64) float64 {
		return func(v float64) float64 {
			return float64(math.Float32frombits(math.Float32bits(float32(v)) &^ (1<<(23-bits) - 1)))
		}
	}
	for _, c := range []struct {
		name    string
		dtype   op.DType
		round   func(float64) float64
		planted bool
		want    result.Status
	}{
		{"bf16", op.BF16, op.BF16.Round, false, result.OK},
		{"bf16 with one bad element", op.BF16, op.BF16.Round, true, result.Wrong},
		{"bf16 that is truncated", op.BF16, truncatedTo(7), false, result.Wrong},
		{"f32 with TF32's ten bits", op.F32, truncatedTo(10), false, result.Wrong},
	} {
		_, cases := casesOf(t, Request{Kernels: []string{"gemm"}, Impls: []op.Impl{op.Tuned}, DTypes: []op.DType{c.dtype}, Sizes: []int64{200}}, targetOf(d))
		record := measureOn(faulty{d, func(real func() error, output op.Buffer, _ int) error {
			if must(0, real()); c.planted {
				must(0, plant(output, offByATenth))
			}
			return rounded(output, c.round)
		}}, cases[0])[0]
		if record.Status != c.want {
			t.Errorf("%s: %s %s", c.name, record.Status, record.Reason)
		}
	}
}
