package distance

import (
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline"
	"ridgeline/internal/verify"
)

// unifiedKernels each go from about 16 KB of operands, where the calls are all the cost, to tens of megabytes, where the link is.
var unifiedKernels = []struct {
	name  string
	sizes []int64
}{
	{"triad", []int64{1 << 10, 1 << 13, 1 << 16, 1 << 19, 1 << 22}},
	{"gemv", []int64{64, 192, 512, 1536, 4096}},
	{"gemm", []int64{32, 96, 256, 640, 1536}},
	{"spmv", []int64{1 << 6, 1 << 9, 1 << 12, 1 << 14, 1 << 16}},
}

// ways are the values of record.ParamMemory, in the order of a contest's launches and outputs.
var ways = []string{record.Copied, record.Mapped}

func (p *probe) unified() error {
	gpu, err := p.linked()
	if err != nil {
		return err
	}
	var heats []heat
	for _, size := range p.Sizes {
		kernel := roofline.Case{Kernel: p.Kernel, DType: device.F32, Seed: p.Seed, Shape: roofline.Shape{Size: size, Rows: size, Cols: size, Pattern: "random"}}
		flops, bytes, err := kernel.Work()
		if err != nil {
			return err
		}
		var records []record.Record
		for _, way := range ways {
			records = append(records, p.blank(record.Params{record.ParamSize: size, record.ParamBytes: int64(bytes), record.ParamMemory: way}))
		}
		c := contest{gpu: gpu, device: suite.Workspace{Device: gpu}, host: suite.Workspace{Device: onHost{gpu, true}}}
		series, err := c.run(kernel, int64(bytes), p.hostHarness(gpu))
		if err == nil {
			speedup := measure.Speedup(series[1], series[0])
			speedup.Store(records[1].Metrics, record.SpeedupOverCopies, 1)
			heats = append(heats, heat{bytes, speedup})
		}
		for i, r := range records {
			if r.Variant = c.variant; err == nil {
				setBandwidth(&r, series[i], int64(bytes))
				r.Metrics[record.GFLOPs], r.Metrics[record.RelError] = flops/r.Metrics[record.TimeUS]/1e3, c.outcomes[i].RelError
			}
			p.keep(r, c.blame(i, err))
		}
	}
	r := p.blank(nil)
	if r.Case = record.Crossover; len(heats) < len(p.Sizes) {
		p.keep(r, notApplicable("not every size was measured"))
		return nil
	}
	winner, bytes := crossover(heats)
	r.Details[record.DetailWinner] = winner
	suite.SetKnown(r, record.CrossoverBytes, bytes)
	p.keep(r, nil)
	return nil
}

// A contest is one kernel at one size, both ways. Each call starts with the operands in pinned memory,
// and ends when the host can read the result.
type contest struct {
	gpu          device.GPU
	device, host suite.Workspace
	// there is the problem in the GPU's memory, and here in the host's. copiedOut gets the result from there.
	there, here roofline.Loaded
	copiedOut   device.Buffer
	kernels     []*device.Kernel
	variant     string
	outcomes    []verify.Outcome
}

func (c *contest) run(kernel roofline.Case, bytes int64, h measure.Harness) ([]measure.Series, error) {
	if err := stationOn(c.gpu).room(bytes); err != nil {
		return nil, err
	}
	defer c.device.Free()
	defer c.host.Free()
	defer func() {
		for _, bound := range c.kernels {
			bound.Close()
		}
	}()
	if err := c.load(kernel); err != nil {
		return nil, err
	}
	tuned, err := c.bind(device.Tuned, &c.outcomes)
	if err != nil {
		return nil, err
	}
	c.variant = c.kernels[len(c.kernels)-1].Variant
	series, err := tuned.run(h)
	if wrongAtFirst(err) {
		err = classified(suite.WrongResult{
			Device:  c.gpu.Info(),
			Reason:  err.Error(),
			Bits:    func() (string, error) { return suite.Digest(c.copiedOut, c.here.Output) },
			Repeat:  tuned.once,
			Plainer: c.baselineIsRight,
		})
	}
	return series, err
}

func (c *contest) load(kernel roofline.Case) (err error) {
	if c.there, err = kernel.Load(&c.device); err != nil {
		return err
	}
	if c.here, err = kernel.Load(&c.host); err != nil {
		return err
	}
	c.copiedOut = c.host.Alloc(c.there.Output.DType(), c.there.Output.Len())
	return c.host.Err
}

// bind returns the trial of one implementation, both ways. Its check sets the outcomes.
func (c *contest) bind(impl device.Impl, outcomes *[]verify.Outcome) (trial, error) {
	var computes []measure.Launch
	for _, problem := range []device.Problem{c.there.Problem, c.here.Problem} {
		bound, err := c.gpu.Bind(problem, impl)
		if err != nil {
			return trial{}, err
		}
		c.kernels = append(c.kernels, bound)
		computes = append(computes, bound.Launch)
	}
	var copied []func() error
	// The device's inputs are poisoned too, so that only the copies can have put them there.
	poisons := []func() error{c.there.Output.Poison, c.copiedOut.Poison, c.here.Output.Poison}
	for i, input := range c.there.Inputs {
		copied = append(copied, func() error { return c.gpu.Copy(input, c.here.Inputs[i], input.Len()) })
		poisons = append(poisons, input.Poison)
	}
	copied = append(copied, computes[0], func() error { return c.gpu.Copy(c.copiedOut, c.there.Output, c.copiedOut.Len()) }, c.gpu.Wait)
	return trial{
		launches: []measure.Launch{func() error { return inOrder(copied...) }, func() error { return inOrder(computes[1], c.gpu.Wait) }},
		poison:   func() error { return inOrder(poisons...) },
		check: func() (err error) {
			*outcomes, err = c.here.Check([]device.Buffer{c.copiedOut, c.here.Output})
			for _, outcome := range *outcomes {
				if outcome.Bad != nil {
					return wrongf("%v", outcome.Bad)
				}
			}
			return err
		},
	}, nil
}

func (c *contest) baselineIsRight() (bool, error) {
	baseline, err := c.bind(device.Baseline, new([]verify.Outcome))
	if err == nil {
		err = inOrder(baseline.once, baseline.check)
	}
	if wrongAtFirst(err) {
		return false, nil
	}
	return true, err
}

// blame is what a contest's error means for one way: a wrong result is only that of the way that gave it.
func (c *contest) blame(way int, err error) error {
	switch {
	case statusOf(err) != record.Wrong:
		return err
	case c.outcomes[way].Bad == nil:
		return notApplicable(fmt.Sprintf("the %s result was wrong, so there is nothing to compare with", ways[1-way]))
	case way > 0 && c.outcomes[0].Bad != nil:
		return wrongf("%v", c.outcomes[way].Bad)
	}
	return err
}
