package roofline

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

// A card is the CPU under a GPU's name. spoil follows each launch.
type card struct {
	op.Device
	model string
	spoil func(impl op.Impl, output op.Buffer) error
}

func (c card) Info() op.Info {
	info := c.Device.Info()
	info.Kind, info.Model = op.CUDA, c.model
	return info
}

func (c card) Bind(p op.Problem, impl op.Impl) (*op.Kernel, error) {
	kernel := must(c.Device.Bind(p, impl))
	launch := kernel.Launch
	kernel.Launch = func() error { return errors.Join(launch(), c.spoil(impl, outputOf(p))) }
	return kernel, nil
}

func TestAKernelAloneDoesNotBlameAnUntestedCard(t *testing.T) {
	d := openCPU(t)
	ceilings, cases := casesOf(t, Request{Breadth: suite.Quick, Impls: []op.Impl{op.Tuned}, Sizes: []int64{64}}, targetOf(d))
	cases = slices.DeleteFunc(cases, func(c Case) bool { return !c.runs() })
	var launches int
	always := func(_ op.Impl, output op.Buffer) error { return plant(output, offByATenth) }
	tunedOnly := func(impl op.Impl, output op.Buffer) error {
		if impl != op.Tuned {
			return nil
		}
		return always(impl, output)
	}
	// The first wrong element stays the same, and a later one does not.
	varies := func(impl op.Impl, output op.Buffer) error {
		launches++
		last := make([]byte, output.DType().Size())
		last[0] = byte(launches)
		return errors.Join(tunedOnly(impl, output), output.Write(output.Len()-1, last))
	}
	dies := func(impl op.Impl, output op.Buffer) error {
		if launches++; launches > 1 {
			return errors.New("fell off the bus")
		}
		return always(impl, output)
	}
	const a100 = "NVIDIA A100-SXM4-80GB"
	for _, c := range []struct {
		card
		cases  []Case
		status result.Status
		reason string
	}{
		{card{d, a100, tunedOnly}, cases, result.Error, "our error"},
		{card{d, a100, always}, cases, result.Wrong, "a plainer kernel is wrong too"},
		{card{d, a100, varies}, cases, result.Wrong, "different bits"},
		{card{d, a100, dies}, cases, result.Wrong, "fell off the bus"},
		{card{d, a100, always}, ceilings[:1], result.Error, "no plainer kernel"},
		{card{d, "NVIDIA H100 80GB HBM3", tunedOnly}, cases, result.Wrong, "got"},
	} {
		for _, each := range c.cases {
			launches = 0
			each.Batch = 3
			if r := measureOn(c.card, each)[0]; r.Status != c.status || !strings.Contains(r.Reason, c.reason) {
				t.Errorf("%s: %s (%s), want %s (%s)", each.Title(), r.Status, r.Reason, c.status, c.reason)
			}
		}
	}
}
