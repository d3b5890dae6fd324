package roofline

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// A faultyDevice wraps a real device, and lets a test corrupt the output of its tuned kernels.
type faultyDevice struct {
	device.Device
	// launch is called in place of a tuned kernel's Launch. calls counts the earlier launches; launch 0 is verified before timing.
	launch func(real func() error, output device.Buffer, calls int) error
}

func (f faultyDevice) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	kernel, err := f.Device.Bind(p, impl)
	if err != nil || impl != device.Tuned {
		return kernel, err
	}
	real := kernel.Launch
	calls := -1
	kernel.Launch = func() error { calls++; return f.launch(real, outputOf(p), calls) }
	return kernel, nil
}

// Info names a tested GPU model. On an untested one, a wrong result could be reported as our error instead.
func (f faultyDevice) Info() device.Info {
	info := f.Device.Info()
	info.Model = "NVIDIA H200"
	return info
}

func outputOf(p device.Problem) device.Buffer {
	switch p := p.(type) {
	case device.Triad:
		return p.A
	case device.GEMV:
		return p.Y
	case device.GEMM:
		return p.C
	case device.SpMV:
		return p.Y
	case device.FFT:
		return p.Out
	case device.Peak:
		return p.Counts
	}
	return p.(device.Stream).Dst
}

// plant corrupts the element two thirds of the way through the output. change gets its value and the output's RMS.
func plant(output device.Buffer, change func(value, rms float64) float64) error {
	values := make([]float64, output.Len())
	if err := verify.Values(output)(values, 0); err != nil {
		return err
	}
	index := plantedAt(output.Len())
	encoded := device.Bytes(make([]float64, 1))[:output.DType().Size()]
	output.DType().Encode(encoded, []float64{change(values[index], verify.Norm(values)/math.Sqrt(float64(len(values))))})
	return output.Write(index, encoded)
}

func plantedAt(length int64) int64 { return length * 2 / 3 }

// offByATenth moves a value by a tenth of the RMS, towards zero so that an integer cannot overflow.
func offByATenth(value, rms float64) float64 { return value - math.Copysign(rms/10, value) }

func testVerifiersCatchOneBadElement(t *testing.T, d device.Device, side int64) {
	r := Request{Preset: suite.Quick, Impls: []device.Impl{device.Tuned}}
	ceilings, _ := casesOf(t, r, targetOf(d))
	r.Preset = suite.Full
	r.Sizes = []int64{side}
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
			rec := measureOn(faultyDevice{d, func(real func() error, output device.Buffer, _ int) error {
				length = output.Len()
				must(0, real())
				return plant(output, change)
			}}, c)[0]
			want := fmt.Sprintf("element %d: got ", plantedAt(length))
			if c.Ceiling.Unit != "" || c.Ceiling.Traffic == device.Read {
				want = "the sum of the threads' tallies"
			}
			if rec.Status != record.Wrong || !strings.HasPrefix(rec.Reason, want) || len(rec.Metrics) > 0 {
				t.Errorf("%s, off by %s: %s, %q, %v", c.Title(), name, rec.Status, rec.Reason, rec.Metrics)
			}
		}
	}
}

func TestCPUVerifiersCatchOneBadElement(t *testing.T) {
	testVerifiersCatchOneBadElement(t, openCPU(t), 512)
}

func TestGPUVerifiersCatchOneBadElement(t *testing.T) {
	testVerifiersCatchOneBadElement(t, openGPU(t), 4096)
}

func TestTheTimedRunsAreCheckedToo(t *testing.T) {
	d := openCPU(t)
	_, cases := casesOf(t, Request{
		Kernels: []string{"triad"},
		Impls:   []device.Impl{device.Baseline, device.Tuned},
		Sizes:   []int64{999},
	}, targetOf(d))
	for name, later := range map[string]func(real func() error, output device.Buffer) error{
		"goes wrong": func(real func() error, output device.Buffer) error {
			must(0, real())
			return plant(output, offByATenth)
		},
		"does nothing": func(func() error, device.Buffer) error { return nil },
	} {
		records := measureOn(faultyDevice{d, func(real func() error, output device.Buffer, calls int) error {
			if calls == 0 {
				return real()
			}
			return later(real, output)
		}}, cases[0])
		if tuned := records[1]; tuned.Status != record.Wrong || !strings.HasPrefix(tuned.Reason, "after the timed runs") ||
			len(tuned.Metrics) > 0 {
			t.Errorf("a kernel that %s once it is timed: %+v", name, tuned)
		}
		if records[0].Status != record.OK {
			t.Errorf("the baseline shared the blame: %+v", records[0])
		}
	}
}
