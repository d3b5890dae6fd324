package workload

import (
	"errors"
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// A Trial is a problem on a device, with the implementations that are timed side by side on it.
// Its steps are Begin, Sample, Recheck and Close.
type Trial struct {
	Device     device.Device
	Info       device.Info
	Problem    Problem
	Inputs     []device.Buffer
	Candidates []*Candidate

	timing    Timing
	workspace suite.Workspace
}

// Timing says how a trial is sampled.
type Timing struct {
	Effort measure.Effort
	// Hot says that the operands stay in a cache. Flush empties the caches before each sample.
	Hot, Flush bool
}

// A Candidate is one implementation. Each has its own output, so that all can be checked after interleaved launches.
type Candidate struct {
	suite.Candidate
	Impl     device.Impl
	Output   device.Buffer
	RelError float64
}

// Begin loads the problem, and launches and checks each implementation once. The caller closes the trial.
func Begin(d device.Device, problem Problem, impls []device.Impl, timing Timing) (*Trial, error) {
	t := &Trial{Device: d, Info: d.Info(), Problem: problem, timing: timing, workspace: suite.Workspace{Device: d}}
	if err := t.begin(impls); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Trial) begin(impls []device.Impl) error {
	started := time.Now()
	work, err := t.Problem.Cost()
	if err != nil {
		return err
	}
	t.Problem.Load(&t.workspace)
	t.Inputs = slices.Clone(t.workspace.Buffers)
	for _, impl := range impls {
		c := &Candidate{Candidate: suite.NewCandidate(started), Impl: impl, Output: work.newOutput(&t.workspace)}
		if t.workspace.Err != nil {
			return t.workspace.Err
		}
		t.Candidates = append(t.Candidates, c)
		if err := t.bindAndLaunch(c); err != nil {
			c.SetBindError(impl, err)
		}
	}
	if err := t.check(""); err != nil {
		return err
	}
	for _, c := range t.Candidates {
		if c.Impl == device.Tuned && c.Status == record.Wrong {
			c.Status, c.Reason = t.wrongResult(c).Classify()
		}
	}
	// Fill the outputs with NaN again. Otherwise a timed launch that wrote nothing would pass with the first launch's result.
	for _, c := range suite.Passing(t.Candidates) {
		if err := c.Output.Poison(); err != nil {
			return err
		}
	}
	return nil
}

func (t *Trial) bindAndLaunch(c *Candidate) (err error) {
	problem := t.Problem.WithOutput(c.Output)
	if gemm, ok := problem.(device.GEMM); ok {
		gemm.Cold = t.timing.Flush
		problem = gemm
	}
	if c.Kernel, err = t.Device.Bind(problem, c.Impl); err != nil {
		return err
	}
	if peak, ok := t.Problem.(*Peak); ok {
		peak.flops = c.Kernel.FLOPs
	}
	// A library's planner may have tried the problem out on the real output.
	if err := c.Output.Poison(); err != nil {
		return err
	}
	return c.Kernel.Launch()
}

// wrongResult returns the reruns that tell faulty hardware from a faulty kernel: the tuned kernel again, and then the baseline, both
// into the same memory. A ceiling has no baseline.
func (t *Trial) wrongResult(c *Candidate) suite.WrongResult {
	problem := t.Problem.WithOutput(c.Output)
	wrong := suite.WrongResult{
		Device: t.Info,
		Reason: c.Reason,
		Bits:   func() (string, error) { return suite.Digest(c.Output) },
		// The kernel is not bound again, since Bind might then choose another variant, which rounds differently.
		Repeat: func() error { return suite.LaunchOnce(c.Kernel, c.Output) },
	}
	if _, isCeiling := t.Problem.(Ceiling); isCeiling {
		return wrong
	}
	wrong.CrossCheck = func() (bool, error) {
		if err := suite.RunOnce(t.Device, problem, device.Baseline, c.Output); err != nil {
			return false, err
		}
		outcomes, err := t.Problem.Check([]device.Buffer{c.Output})
		if errors.As(err, new(verify.WrongReferenceError)) {
			return false, nil
		}
		return err == nil && outcomes[0].Bad == nil, err
	}
	return wrong
}

// Passing returns an implementation's candidate, or nil if it has none or has failed.
func (t *Trial) Passing(impl device.Impl) *Candidate {
	for _, c := range t.Candidates {
		if c.Impl == impl && c.OK() {
			return c
		}
	}
	return nil
}

// check compares the passing candidates' outputs with the reference. prefix starts the reason of those that differ.
func (t *Trial) check(prefix string) error {
	passing := suite.Passing(t.Candidates)
	if len(passing) == 0 {
		return nil
	}
	outputs := make([]device.Buffer, len(passing))
	for i, c := range passing {
		outputs[i] = c.Output
	}
	outcomes, err := t.Problem.Check(outputs)
	if err != nil && !errors.As(err, new(verify.WrongReferenceError)) {
		return err
	}
	for i, c := range passing {
		switch {
		case err != nil:
			c.SetWrong(err.Error())
		case outcomes[i].Bad != nil:
			c.SetWrong(prefix + outcomes[i].Bad.String())
		default:
			c.RelError = outcomes[i].RelError
		}
	}
	return nil
}

// Harness returns the harness that times the trial's candidates.
func (t *Trial) Harness() measure.Harness {
	h := suite.NewHarness(t.Device, t.timing.Effort)
	h.Hot = t.timing.Hot
	if t.timing.Flush {
		h.Flush = func() error { return t.Device.Flush(t.workspace.Buffers) }
	}
	return h
}

// Sample times the passing candidates in turns.
func (t *Trial) Sample() error {
	_, err := suite.Interleave(t.Harness(), suite.Passing(t.Candidates))
	return err
}

// Recheck checks the outputs that the timed launches left.
func (t *Trial) Recheck() error { return t.check(suite.AfterTiming) }

// Abandon gives an error to every candidate that is still passing. The others keep their own failures.
func (t *Trial) Abandon(why error) {
	for _, c := range suite.Passing(t.Candidates) {
		c.SetError(why)
	}
}

// Close frees the kernels and the buffers.
func (t *Trial) Close() {
	for _, c := range t.Candidates {
		c.Release()
	}
	t.workspace.Free()
}
