package groupedgemm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A Plan is the suite: a batch for each target, of a case for each shape.
type Plan struct{ suite.Batches[Case] }

// NewPlan allocates nothing. Its error is a suite.BadInput for a shape that cannot run,
// and otherwise says that something asked for is nowhere to be had.
func NewPlan(r Request, targets []suite.Target) (*Plan, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	plan := &Plan{}
	for _, t := range targets {
		cases, err := r.cases(t)
		if err != nil {
			return nil, err
		}
		plan.Batches = append(plan.Batches, cases)
	}
	if all := slices.Concat(plan.Batches...); r.Breadth == suite.Full && len(all) > 0 && !slices.ContainsFunc(all, Case.runs) {
		return nil, fmt.Errorf("nothing can run: %w", all[0].omitted[0].why)
	}
	return plan, nil
}

func (r Request) cases(t suite.Target) ([]Case, error) {
	layers, err := r.layers(t.Kind)
	if err != nil {
		return nil, err
	}
	base := Case{
		Place: t.At(), Threads: t.Threads, Passes: r.passes(), Rule: cmp.Or(r.Rule, lowp.Floor),
		Split: cmp.Or(r.Split, Random), Given: r.Offsets, Seed: r.Seed, Effort: r.effort(t.Kind, len(layers)),
	}
	if r.Offsets != nil {
		base.Split = record.SplitGiven
	}
	base.Entries, base.omitted = r.entries(t)
	var cases []Case
	for _, l := range layers {
		c := base
		c.Layer = l
		if err := c.fits(t.Info); err != nil && c.runs() {
			if r.Breadth == suite.Full {
				return nil, suite.BadInput{Cause: err}
			}
			// The shape was our choice, so the flags are not at fault.
			c.omitted = append([]omission{{c.Entries[0], record.Error, err}}, c.omitted...)
			c.Entries = nil
		}
		if c.runs() || len(c.omitted) > 0 {
			cases = append(cases, c)
		}
		// What is left out unasked is said once.
		base.omitted = slices.DeleteFunc(slices.Clone(base.omitted), func(o omission) bool { return o.status == record.Skipped })
	}
	return cases, nil
}

// entries puts the bf16 paths first. Anything that was named, or is there and broken, is an error if it cannot run.
func (r Request) entries(t suite.Target) (entries []Entry, omitted []omission) {
	for _, recipe := range r.recipes() {
		for _, impl := range Impls {
			if !r.allows(impl) || impl == device.Vendor && (recipe != device.RecipeBF16 || r.Breadth == suite.Quick) {
				continue
			}
			entry, named := Entry{recipe, impl}, len(r.Impls) > 0 || impl == device.Tuned && slices.Contains(r.Recipes, recipe)
			err := t.Supports(device.Grouped{Recipe: recipe}.Name(), device.BF16, impl)
			absent, notOffered := errors.As(err, new(*device.UnavailableError)), errors.As(err, new(*device.UnsupportedError))
			switch {
			case err == nil:
				entries = append(entries, entry)
			case named || !absent && !notOffered:
				omitted = append(omitted, omission{entry, record.Error, err})
			case absent || impl == device.Tuned:
				omitted = append(omitted, omission{entry, record.Skipped, err})
			}
		}
	}
	return entries, omitted
}

// effort gives a GPU turns long enough for its power cap to answer, and longer ones where there are few shapes to get through.
func (r Request) effort(kind string, shapes int) measure.Effort {
	const ms = time.Millisecond
	switch {
	case kind == device.CPU && (shapes > 8 || r.Breadth == suite.Quick):
		return measure.Effort{Warmup: 2 * ms, Budget: 10 * ms}
	case kind == device.CPU && (shapes > 2 || r.Breadth == suite.Standard):
		return measure.Effort{Warmup: 10 * ms, Budget: 60 * ms}
	case kind == device.CPU:
		return measure.Effort{Warmup: 50 * ms, AtLeast: 50 * ms, Budget: 600 * ms}
	case r.Breadth == suite.Quick:
		return measure.Effort{Warmup: 50 * ms, Turn: 20 * ms}
	case shapes > 8 || r.Breadth == suite.Standard:
		return measure.Effort{Warmup: 80 * ms, Turn: 40 * ms}
	case shapes > 2:
		return measure.Effort{Warmup: 250 * ms, Turn: 70 * ms}
	}
	return measure.Effort{Warmup: 700 * ms, Turn: 100 * ms, AtLeast: 1600 * ms, Budget: 2400 * ms}
}
