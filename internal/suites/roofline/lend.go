package roofline

import (
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// MeasureOn measures the case in this process, for another suite's worker. It gives a record to each of Impls.
func (c Case) MeasureOn(dev device.Device) ([]record.Record, error) {
	return measureHere(c, func(string, int) (device.Device, error) { return dev, nil })
}

// A Loaded is a kernel's problem with its inputs on a device, for a suite that times it in another way.
type Loaded struct {
	Inputs []device.Buffer
	// Output is poisoned. Problem writes to it.
	Output  device.Buffer
	Problem device.Problem
	// Check compares outputs of this problem, on any device, with the reference.
	Check func(outputs []device.Buffer) ([]verify.Outcome, error)
}

// Work is the kernel's FLOPs, and the bytes of its operands and result.
func (c Case) Work() (flops, bytes float64, err error) {
	work, err := c.problem().cost()
	return work.flops, work.bytes(), err
}

// Load makes the case's operands in a workspace, which owns them.
func (c Case) Load(w *suite.Workspace) (Loaded, error) {
	p, first := c.problem(), len(w.Buffers)
	work, err := p.cost()
	if err != nil {
		return Loaded{}, err
	}
	p.load(w)
	inputs := w.Buffers[first:]
	output := w.Poisoned(work.outputType, int64(work.output)/work.outputType.Size())
	return Loaded{inputs, output, p.writingTo(output), p.check}, w.Err
}
