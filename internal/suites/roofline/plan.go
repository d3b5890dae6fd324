package roofline

import (
	"errors"
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A Plan is the suite: for each target, a batch of ceilings and then a batch of kernels that are held to them.
type Plan struct{ suite.Batches[Case] }

// NewPlan allocates nothing. Its error is a suite.BadInput for a size that cannot run,
// and otherwise says that something asked for by name is not to be had.
func NewPlan(r Request, targets []suite.Target) (*Plan, error) {
	r, err := r.Resolve()
	if err != nil {
		return nil, err
	}
	plan := &Plan{}
	var all []Case
	for _, t := range targets {
		cases, err := r.kernelCases(t, widest(targets, t))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(cases, Case.runs) {
			plan.Batches = append(plan.Batches, r.ceilings(t))
		}
		if len(cases) > 0 {
			plan.Batches = append(plan.Batches, cases)
		}
		all = append(all, cases...)
	}
	return plan, r.insist(all)
}

// widest is the device at its most threads. Sizes are chosen for that, so that a thread sweep keeps one size.
func widest(targets []suite.Target, t suite.Target) device.Info {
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
			for i, shape := range k.shapes(scope{r, sizedFor, dtype}) {
				c := r.newCase(t, k.name)
				c.DType, c.Shape = dtype, shape
				if shape.Matrix != "" {
					c.csr = r.Matrix
				}
				if err := r.complete(&c, t, i == 0); err != nil {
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

// complete chooses a case's implementations and its treatment of the caches.
// What is left out unasked is said only for a kernel's first shape.
func (r Request) complete(c *Case, t suite.Target, first bool) error {
	work, err := c.problem().cost()
	if errors.As(err, new(unsuitable)) && len(r.Kernels) == 0 {
		c.omitted = []omission{{device.Tuned, record.Skipped, err}}
		return nil
	} else if err != nil {
		return suite.BadInput{Cause: err}
	}
	c.placeInCache(work, t.Info, r.Cold)
	for _, impl := range device.Impls {
		if !allows(r.Impls, impl) {
			continue
		}
		named := len(r.Impls) > 0
		if impl == device.Vendor && r.Breadth == suite.Quick {
			err = &device.UnavailableError{What: "a quick run leaves out the vendors' libraries"}
		} else {
			err = t.Supports(c.Kernel, c.DType, impl)
		}
		switch {
		case err == nil:
			c.Impls = append(c.Impls, impl)
		case errors.As(err, new(*device.UnsupportedError)):
			if named || len(r.DTypes) > 0 && !c.runs() {
				c.omitted = append(c.omitted, omission{impl, record.Skipped, err})
			}
		case named || !errors.As(err, new(*device.UnavailableError)):
			c.omitted = append(c.omitted, omission{impl, record.Error, err})
		case first && c.runs():
			c.omitted = append(c.omitted, omission{impl, record.Skipped, err})
		}
	}
	shortage := c.fits(work, t.Info)
	if shortage == nil || !c.runs() {
		return nil
	}
	if len(r.Sizes) > 0 || len(r.Shapes) > 0 || r.Matrix != nil {
		return suite.BadInput{Cause: shortage}
	}
	// The size was our choice, so the flags are not at fault, and the other devices can still be tested.
	for _, impl := range c.Impls {
		c.omitted = append(c.omitted, omission{impl, record.Error, shortage})
	}
	c.Impls = nil
	return nil
}

// insist makes an error of whatever was named and runs nowhere. Where nothing at all runs, that is the plan's error.
func (r Request) insist(cases []Case) error {
	if !slices.ContainsFunc(cases, Case.runs) {
		for _, status := range []record.Status{record.Error, record.Skipped} {
			for _, c := range cases {
				if i := slices.IndexFunc(c.omitted, func(o omission) bool { return o.status == status }); i >= 0 {
					return fmt.Errorf("nothing can run: %w", c.omitted[i].why)
				}
			}
		}
		return errors.New("nothing can run on these devices")
	}
	for _, c := range cases {
		for i, o := range c.omitted {
			nowhere := func(same func(Case) bool) bool {
				return !slices.ContainsFunc(cases, func(other Case) bool { return other.runs() && same(other) })
			}
			if len(r.Kernels) > 0 && nowhere(func(other Case) bool { return other.Kernel == c.Kernel }) ||
				len(r.DTypes) > 0 && nowhere(func(other Case) bool { return other.DType == c.DType }) ||
				len(r.Impls) > 0 && nowhere(func(other Case) bool { return slices.Contains(other.Impls, o.impl) }) {
				c.omitted[i].status = record.Error
			}
		}
	}
	return nil
}
