package distance

import (
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
	"ridgeline/internal/verify"
	"ridgeline/internal/workload"
)

// This file times a kernel from end to end in two modes. "Copied" copies the operands to the GPU and the result back.
// "Mapped" has the GPU compute in place on pinned host memory.

// unifiedKernels lists the kernels and their sizes. Each goes from about 16 KB of operands, where the cost of the calls
// dominates, to tens of megabytes, where the link's bandwidth does.
var unifiedKernels = []struct {
	name  string
	sizes []int64
}{
	{"triad", []int64{1 << 10, 1 << 13, 1 << 16, 1 << 19, 1 << 22}},
	{"gemv", []int64{64, 192, 512, 1536, 4096}},
	{"gemm", []int64{32, 96, 256, 640, 1536}},
	{"spmv", []int64{1 << 6, 1 << 9, 1 << 12, 1 << 14, 1 << 16}},
}

// memoryModes are the values of results.Params.Memory, in the order of a unifiedTrial's launches and outputs.
var memoryModes = []string{results.Copied, results.Mapped}

// These are the indices of the modes in memoryModes.
const (
	copiedMode = 0
	mappedMode = 1
)

// unified times a kernel on copied and on mapped memory at each size, and then records where the faster one changes.
func (p *probe) unified() error {
	gpu, err := p.openGPU()
	if err != nil {
		return err
	}
	var comparisons []comparison
	for _, size := range p.Sizes {
		shape := workload.Shape{Size: size, Rows: size, Cols: size, Pattern: "random"}
		spec := workload.Spec{Kernel: p.Kernel, DType: device.F32, Seed: p.Seed, Shape: shape}
		cost, err := workload.New(spec).Cost()
		if err != nil {
			return err
		}
		if speedup, ok := p.compareModes(gpu, spec, cost); ok {
			comparisons = append(comparisons, comparison{bytes: cost.Bytes(), speedup: speedup})
		}
	}
	r := p.newRecord(results.Params{})
	r.Case = results.Crossover
	if len(comparisons) < len(p.Sizes) {
		p.add(r, notApplicableError("not every size was measured"))
		return nil
	}
	winner, bytes := crossover(comparisons)
	r.Details[results.DetailWinner] = winner
	setMetrics(&r, results.Metrics{CrossoverBytes: bytes})
	p.add(r, nil)
	return nil
}

// compareModes adds a record for each mode at one size. It returns mapped memory's speedup over copies, if both were measured.
func (p *probe) compareModes(gpu device.GPU, spec workload.Spec, cost workload.Cost) (speedup measure.Summary, ok bool) {
	bytes := int64(cost.Bytes())
	var records []record.Record
	for _, mode := range memoryModes {
		records = append(records, p.newRecord(results.Params{Size: spec.Size, Bytes: bytes, Memory: mode}))
	}
	c := unifiedTrial{
		gpu:    gpu,
		device: suite.Workspace{Device: gpu},
		host:   suite.Workspace{Device: hostMemory{GPU: gpu, pinned: true}},
	}
	series, err := c.run(spec, bytes, p.hostHarness(gpu))
	if err == nil {
		speedup = measure.Speedup(series[mappedMode], series[copiedMode])
		speedup.Store(records[mappedMode].Metrics, results.SpeedupOverCopies, 1)
	}
	for i, r := range records {
		r.Variant = c.variant
		if err == nil {
			setBandwidth(&r, series[i], bytes)
			setMetrics(&r, results.Metrics{GFLOPs: cost.FLOPs / metricsOf(&r).TimeUS / 1e3, RelError: &c.outcomes[i].RelError})
		}
		p.add(r, c.errorOf(i, err))
	}
	return speedup, err == nil
}

// A unifiedTrial is one kernel at one size, in both memory modes. Each call starts with the operands in pinned memory,
// and ends when the host can read the result.
type unifiedTrial struct {
	gpu          device.GPU
	device, host suite.Workspace
	// onGPU is the problem in the GPU's memory, and mapped in the host's. copiedOut gets a copy of onGPU's result.
	onGPU, mapped workload.Loaded
	copiedOut     device.Buffer
	kernels       []*device.Kernel
	variant       string
	outcomes      []verify.Outcome
}

func (c *unifiedTrial) run(spec workload.Spec, bytes int64, h measure.Harness) ([]measure.Series, error) {
	if err := withInfo(c.gpu).checkFits(bytes); err != nil {
		return nil, err
	}
	defer c.device.Free()
	defer c.host.Free()
	defer func() {
		for _, bound := range c.kernels {
			bound.Close()
		}
	}()
	if err := c.load(spec); err != nil {
		return nil, err
	}
	tuned, err := c.bind(device.Tuned, &c.outcomes)
	if err != nil {
		return nil, err
	}
	c.variant = c.kernels[len(c.kernels)-1].Variant
	series, err := tuned.run(h)
	if wrongAtFirst(err) {
		err = classify(suite.WrongResult{
			Device:     c.gpu.Info(),
			Reason:     err.Error(),
			Bits:       func() (string, error) { return suite.Digest(c.copiedOut, c.mapped.Output) },
			Repeat:     tuned.once,
			CrossCheck: c.baselineIsRight,
		})
	}
	return series, err
}

func (c *unifiedTrial) load(spec workload.Spec) (err error) {
	c.onGPU, err = workload.Load(spec, &c.device)
	if err != nil {
		return err
	}
	c.mapped, err = workload.Load(spec, &c.host)
	if err != nil {
		return err
	}
	c.copiedOut = c.host.Alloc(c.onGPU.Output.DType(), c.onGPU.Output.Len())
	return c.host.Err
}

// bind returns the trial of one implementation, in both modes. Its check sets the outcomes.
func (c *unifiedTrial) bind(impl device.Impl, outcomes *[]verify.Outcome) (trial, error) {
	var computes []measure.Launch
	for _, problem := range []device.Problem{c.onGPU.Problem, c.mapped.Problem} {
		bound, err := c.gpu.Bind(problem, impl)
		if err != nil {
			return trial{}, err
		}
		c.kernels = append(c.kernels, bound)
		computes = append(computes, bound.Launch)
	}
	var copied []func() error
	// The device's inputs are poisoned too, so that only the copies can have put them there.
	poisons := []func() error{c.onGPU.Output.Poison, c.copiedOut.Poison, c.mapped.Output.Poison}
	for i, input := range c.onGPU.Inputs {
		copied = append(copied, func() error { return c.gpu.Copy(input, c.mapped.Inputs[i], input.Len()) })
		poisons = append(poisons, input.Poison)
	}
	copyOut := func() error { return c.gpu.Copy(c.copiedOut, c.onGPU.Output, c.copiedOut.Len()) }
	copied = append(copied, computes[copiedMode], copyOut, c.gpu.Wait)
	launchCopied := func() error { return inOrder(copied...) }
	launchMapped := func() error { return inOrder(computes[mappedMode], c.gpu.Wait) }
	return trial{
		launches: []measure.Launch{launchCopied, launchMapped},
		poison:   func() error { return inOrder(poisons...) },
		check: func() (err error) {
			*outcomes, err = c.mapped.Check([]device.Buffer{c.copiedOut, c.mapped.Output})
			for _, outcome := range *outcomes {
				if outcome.Bad != nil {
					return wrongf("%v", outcome.Bad)
				}
			}
			return err
		},
	}, nil
}

func (c *unifiedTrial) baselineIsRight() (bool, error) {
	baseline, err := c.bind(device.Baseline, new([]verify.Outcome))
	if err == nil {
		err = inOrder(baseline.once, baseline.check)
	}
	if wrongAtFirst(err) {
		return false, nil
	}
	return true, err
}

// errorOf returns what the trial's error means for one mode: a wrong result counts only against the mode that gave it.
func (c *unifiedTrial) errorOf(mode int, err error) error {
	switch {
	case statusOf(err) != record.Wrong:
		return err
	case c.outcomes[mode].Bad == nil:
		return notApplicableError(fmt.Sprintf("the %s result was wrong, so there is nothing to compare with", memoryModes[1-mode]))
	case mode == mappedMode && c.outcomes[copiedMode].Bad != nil:
		return wrongf("%v", c.outcomes[mode].Bad)
	}
	return err
}
