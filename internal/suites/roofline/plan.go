package roofline

import (
	"errors"
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/workload"
)

// A Plan lists the suite's cases.
// For each target it has a batch of ceilings, and then a batch of kernels that are compared with them.
type Plan struct{ suite.Batches[Case] }

// NewPlan plans the request on the targets, and allocates no device memory.
// Its error is a suite.BadInput for a size that cannot run.
// Any other error says that something which was asked for by name is not available.
func NewPlan(r Request, targets []suite.Target) (*Plan, error) {
	r, err := r.Resolve()
	if err != nil {
		return nil, err
	}
	plan, cases, err := r.plan(targets)
	if err != nil {
		return nil, err
	}
	return plan, r.requireNamed(cases)
}

// plan returns the plan of a resolved request, and its kernels' cases. If nothing can run on a target, those cases record why.
func (r Request) plan(targets []suite.Target) (plan *Plan, all []Case, err error) {
	plan = &Plan{}
	for _, t := range targets {
		cases, err := r.kernelCases(t, atLargestThreadCount(targets, t))
		if err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(cases, Case.runs) {
			plan.Batches = append(plan.Batches, r.ceilings(t))
		}
		if len(cases) > 0 {
			plan.Batches = append(plan.Batches, cases)
		}
		all = append(all, cases...)
	}
	return plan, all, nil
}

// atLargestThreadCount returns the target's device at its highest thread count. Sizes are chosen for that,
// so that a thread sweep keeps one size.
func atLargestThreadCount(targets []suite.Target, t suite.Target) device.Info {
	for _, other := range targets {
		if other.At() == t.At() && other.Threads > t.Threads {
			t = other
		}
	}
	return t.Info
}

func (r Request) kernelCases(t suite.Target, sizedFor device.Info) ([]Case, error) {
	var cases []Case
	for _, k := range kernels {
		if !allows(r.Kernels, k.name) {
			continue
		}
		for _, dtype := range r.dtypesOf(k) {
			for i, shape := range k.shapes(scope{Request: r, device: sizedFor, dtype: dtype}) {
				c := r.newCase(t, k.name)
				c.DType = dtype
				c.Shape = shape
				if shape.Matrix != "" {
					c.csr = r.Matrix
				}
				if err := r.configure(&c, t, i == 0); err != nil {
					return nil, err
				}
				if c.runs() || len(c.omitted) > 0 {
					cases = append(cases, c)
				}
			}
		}
	}
	return cases, nil
}

// configure chooses a case's implementations and its treatment of the caches, and checks that it fits in memory.
func (r Request) configure(c *Case, t suite.Target, firstShape bool) error {
	work, err := c.problem().Cost()
	// A size that only this kernel cannot take is refused only if the kernel was named.
	if errors.As(err, new(workload.SizeError)) && len(r.Kernels) == 0 {
		c.omit(device.Tuned, record.Skipped, err)
		return nil
	}
	if err != nil {
		return suite.BadInput{Cause: err}
	}
	c.placeInCache(work, t.Info, r.Cold)
	r.chooseImpls(c, t, firstShape)
	shortage := c.checkFits(work, t.Info)
	if shortage == nil || !c.runs() {
		return nil
	}
	if len(r.Sizes) > 0 || len(r.Shapes) > 0 || len(r.GEMMShapes) > 0 || r.Matrix != nil {
		return suite.BadInput{Cause: shortage}
	}
	// The size was our choice, so the flags are not at fault, and the other devices can still be tested.
	for _, impl := range c.Impls {
		c.omit(impl, record.Error, shortage)
	}
	c.Impls = nil
	return nil
}

// chooseImpls adds each implementation to those that the case runs, or to those that it omits.
// A missing library that nobody named is reported only for a kernel's first shape.
func (r Request) chooseImpls(c *Case, t suite.Target, firstShape bool) {
	named := len(r.Impls) > 0
	for _, impl := range device.Impls {
		if !allows(r.Impls, impl) {
			continue
		}
		if impl == device.Baseline && r.SkipCPUBaselines && t.Name == device.CPU {
			// One record stands for them all.
			if c.Kernel == kernels[0].name {
				c.omit(impl, record.Skipped, suite.ErrCPUOnRequest)
			}
			continue
		}
		var err error
		if impl == device.Vendor && r.Preset == suite.Quick {
			err = &device.UnavailableError{What: "a quick run leaves out the vendors' libraries"}
		} else {
			err = t.Supports(c.Kernel, c.DType, impl)
		}
		isDefaultBaselineGEMM := impl == device.Baseline && !named && c.Kernel == "gemm"
		if err == nil && isDefaultBaselineGEMM && r.tooLargeForBaseline(t) {
			if firstShape {
				c.omit(impl, record.Skipped, errors.New("it would take too long on these shapes; --impl can name it"))
			}
			continue
		}
		switch {
		case err == nil:
			c.Impls = append(c.Impls, impl)
		case errors.As(err, new(*device.UnsupportedError)):
			if named || len(r.DTypes) > 0 && !c.runs() {
				c.omit(impl, record.Skipped, err)
			}
		case named || !errors.As(err, new(*device.UnavailableError)):
			c.omit(impl, record.Error, err)
		case firstShape && c.runs():
			c.omit(impl, record.Skipped, err)
		}
	}
}

// tooLargeForBaseline reports whether the baseline would take more than about a second to multiply each of the shapes once.
func (r Request) tooLargeForBaseline(t suite.Target) bool {
	const gpuFLOPs, threadFLOPs = 5e11, 2e9
	var flops float64
	for _, sides := range r.GEMMShapes {
		flops += 2 * float64(sides[0]) * float64(sides[1]) * float64(sides[2])
	}
	if device.ClassOf(t.Kind) == device.ClassGPU {
		return flops > gpuFLOPs
	}
	return flops > threadFLOPs*float64(t.Threads)
}

func (c *Case) omit(impl device.Impl, status record.Status, why error) {
	c.omitted = append(c.omitted, omission{impl: impl, status: status, why: why})
}

// requireNamed turns into errors the omissions of a kernel, type or implementation that was named and runs nowhere.
// It returns an error if nothing at all runs.
func (r Request) requireNamed(cases []Case) error {
	if !slices.ContainsFunc(cases, Case.runs) {
		return whyNothingRuns(cases)
	}
	runsNowhere := func(matches func(Case) bool) bool {
		return !slices.ContainsFunc(cases, func(other Case) bool { return other.runs() && matches(other) })
	}
	for _, c := range cases {
		for i, o := range c.omitted {
			kernelMissing := len(r.Kernels) > 0 && runsNowhere(func(other Case) bool { return other.Kernel == c.Kernel })
			dtypeMissing := len(r.DTypes) > 0 && runsNowhere(func(other Case) bool { return other.DType == c.DType })
			implMissing := len(r.Impls) > 0 && runsNowhere(func(other Case) bool { return slices.Contains(other.Impls, o.impl) })
			if kernelMissing || dtypeMissing || implMissing {
				c.omitted[i].status = record.Error
			}
		}
	}
	return nil
}

// whyNothingRuns quotes the first omission that is an error, or else the first that is a skip.
func whyNothingRuns(cases []Case) error {
	for _, status := range []record.Status{record.Error, record.Skipped} {
		for _, c := range cases {
			if i := slices.IndexFunc(c.omitted, func(o omission) bool { return o.status == status }); i >= 0 {
				return fmt.Errorf("nothing can run: %w", c.omitted[i].why)
			}
		}
	}
	return errors.New("nothing can run on these devices")
}
