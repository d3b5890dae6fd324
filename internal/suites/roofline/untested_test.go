package roofline

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A fakeGPU is the CPU under a GPU's name. corrupt is called after each launch.
type fakeGPU struct {
	device.Device
	model   string
	corrupt func(impl device.Impl, output device.Buffer) error
}

func (c fakeGPU) Info() device.Info {
	info := c.Device.Info()
	info.Kind = device.CUDA
	info.Model = c.model
	return info
}

func (c fakeGPU) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	kernel := must(c.Device.Bind(p, impl))
	launch := kernel.Launch
	kernel.Launch = func() error { return errors.Join(launch(), c.corrupt(impl, outputOf(p))) }
	return kernel, nil
}

func TestWrongTunedKernelOnUntestedGPUIsNotAHardwareFault(t *testing.T) {
	d := openCPU(t)
	ceilings, cases := casesOf(t, Request{Preset: suite.Quick, Impls: []device.Impl{device.Tuned}, Sizes: []int64{64}}, targetOf(d))
	cases = slices.DeleteFunc(cases, func(c Case) bool { return !c.runs() })
	var launches int
	always := func(_ device.Impl, output device.Buffer) error { return plant(output, offByATenth) }
	tunedOnly := func(impl device.Impl, output device.Buffer) error {
		if impl != device.Tuned {
			return nil
		}
		return always(impl, output)
	}
	// The first wrong element stays the same, and a later one does not.
	varies := func(impl device.Impl, output device.Buffer) error {
		launches++
		last := make([]byte, output.DType().Size())
		last[0] = byte(launches)
		return errors.Join(tunedOnly(impl, output), output.Write(output.Len()-1, last))
	}
	dies := func(impl device.Impl, output device.Buffer) error {
		launches++
		if launches > 1 {
			return errors.New("fell off the bus")
		}
		return always(impl, output)
	}
	const a100 = "NVIDIA A100-SXM4-80GB"
	for _, c := range []struct {
		fakeGPU
		cases  []Case
		status record.Status
		reason string
	}{
		{fakeGPU{d, a100, tunedOnly}, cases, record.Error, "our error"},
		{fakeGPU{d, a100, always}, cases, record.Wrong, "a simpler kernel is wrong too"},
		{fakeGPU{d, a100, varies}, cases, record.Wrong, "different bits"},
		{fakeGPU{d, a100, dies}, cases, record.Wrong, "fell off the bus"},
		{fakeGPU{d, a100, always}, ceilings[:1], record.Error, "no simpler kernel"},
		{fakeGPU{d, "NVIDIA H100 80GB HBM3", tunedOnly}, cases, record.Wrong, "got"},
	} {
		for _, each := range c.cases {
			launches = 0
			each.Batch = 3
			if r := measureOn(c.fakeGPU, each)[0]; r.Status != c.status || !strings.Contains(r.Reason, c.reason) {
				t.Errorf("%s: %s (%s), want %s (%s)", each.Title(), r.Status, r.Reason, c.status, c.reason)
			}
		}
	}
}

// An autotuningGPU is an untested GPU whose tuned kernel is always wrong. Each Bind gives a variant with other wrong bits.
type autotuningGPU struct {
	fakeGPU
	binds int
}

func (g *autotuningGPU) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	if impl != device.Tuned {
		return g.Device.Bind(p, impl)
	}
	g.binds++
	offset := float64(g.binds)
	variant := g.fakeGPU
	variant.corrupt = func(_ device.Impl, output device.Buffer) error {
		return plant(output, func(value, _ float64) float64 { return value + offset })
	}
	return variant.Bind(p, impl)
}

func TestWrongResultIsRepeatedWithTheSameVariant(t *testing.T) {
	d := openCPU(t)
	request := Request{Kernels: []string{"triad"}, Impls: []device.Impl{device.Tuned}, Sizes: []int64{64}}
	_, cases := casesOf(t, request, targetOf(d))
	gpu := &autotuningGPU{fakeGPU: fakeGPU{Device: d, model: "NVIDIA A100-SXM4-80GB"}}
	if r := measureOn(gpu, cases[0])[0]; r.Status != record.Error || !strings.Contains(r.Reason, "our error") {
		t.Errorf("%s (%s), want our error", r.Status, r.Reason)
	}
}
