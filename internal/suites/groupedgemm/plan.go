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
	"ridgeline/internal/suites/groupedgemm/results"
)

// A Plan has a batch of cases for each device, with one case for each shape.
type Plan struct{ suite.Batches[Case] }

// NewPlan plans a request on the targets, and allocates nothing. Its error is a suite.BadInput for a shape that cannot run.
// Any other error means that no target supports what was asked for.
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
	all := slices.Concat(plan.Batches...)
	if r.Preset == suite.Full && len(all) > 0 && !slices.ContainsFunc(all, Case.runs) {
		return nil, fmt.Errorf("nothing can run: %w", all[0].omitted[0].why)
	}
	return plan, nil
}

func (r Request) cases(t suite.Target) ([]Case, error) {
	layers, err := r.layers(device.ClassOf(t.Kind))
	if err != nil {
		return nil, err
	}
	base := Case{
		Place:   t.At(),
		Threads: t.Threads,
		Passes:  r.passes(),
		Rule:    cmp.Or(r.Rule, lowp.Floor),
		Split:   cmp.Or(r.Split, Random),
		Given:   r.Offsets,
		Seed:    r.Seed,
		Effort:  r.effort(device.ClassOf(t.Kind), len(layers)),
	}
	if r.Offsets != nil {
		base.Split = results.SplitGiven
	}
	base.Entries, base.omitted = r.entries(t)
	var cases []Case
	for _, l := range layers {
		c := base
		c.Layer = l
		if err := c.checkFits(t.Info); err != nil && c.runs() {
			if r.Preset == suite.Full {
				return nil, suite.BadInput{Cause: err}
			}
			// The shape was our choice, so the flags are not at fault.
			c.omitted = append([]omission{{Entry: c.Entries[0], status: record.Error, why: err}}, c.omitted...)
			c.Entries = nil
		}
		if c.runs() || len(c.omitted) > 0 {
			cases = append(cases, c)
		}
		// An entry that is skipped is reported only for the first shape.
		base.omitted = slices.DeleteFunc(slices.Clone(base.omitted), func(o omission) bool { return o.status == record.Skipped })
	}
	return cases, nil
}

// entries returns the entries that the target runs, by recipe with bf16 first, and those that it omits.
// An omitted entry has the status error if it is required, or if its library is installed and fails.
func (r Request) entries(t suite.Target) (entries []Entry, omitted []omission) {
	for _, recipe := range r.recipes() {
		for _, impl := range Impls {
			entry := Entry{Recipe: recipe, Impl: impl}
			wanted, required := r.wants(entry, t.Info)
			if !wanted {
				continue
			}
			err := t.Supports(device.Grouped{Recipe: recipe}.Name(), device.BF16, impl)
			unavailable := errors.As(err, new(*device.UnavailableError))
			unsupported := errors.As(err, new(*device.UnsupportedError))
			switch {
			case err == nil:
				entries = append(entries, entry)
			case required || !unavailable && !unsupported:
				omitted = append(omitted, omission{Entry: entry, status: record.Error, why: err})
			case unavailable || impl == device.Tuned:
				omitted = append(omitted, omission{Entry: entry, status: record.Skipped, why: err})
			}
		}
	}
	return entries, omitted
}

// wants reports whether an entry should run on a device, and whether the run is incomplete without it.
func (r Request) wants(e Entry, dev device.Info) (wanted, required bool) {
	implNamed := slices.Contains(r.Impls, e.Impl)
	// On a GPU whose tensor cores our bf16 kernel cannot fully use, the vendor's must be the baseline, or speedups would be inflated.
	if dev.NeedsVendor && !e.quantises() {
		needsBaseline := len(r.Impls) == 0 || len(r.recipes()) > 1
		wanted = implNamed || e.Impl == device.Vendor && needsBaseline
		return wanted, wanted
	}
	if e.Impl == device.Tuned {
		return r.allows(e.Impl), implNamed || slices.Contains(r.Recipes, e.Recipe) || dev.NeedsVendor
	}
	wanted = r.allows(e.Impl) && r.Preset != suite.Quick && e.Recipe != device.MXFP8
	// The vendor has few FP8 recipes, and on few devices, so those are required only where ours do not run.
	return wanted, implNamed && (!e.quantises() || !r.allows(device.Tuned))
}

// effort returns how long each case is warmed up and sampled, which is longer where there are few shapes.
// On a GPU, each candidate's turn is long enough for the clock to settle under the power cap.
func (r Request) effort(class device.Class, shapes int) measure.Effort {
	const ms = time.Millisecond
	switch {
	case class == device.ClassCPU && (shapes > 8 || r.Preset == suite.Quick):
		return measure.Effort{Warmup: 2 * ms, Budget: 10 * ms}
	case class == device.ClassCPU && (shapes > 2 || r.Preset == suite.Standard):
		return measure.Effort{Warmup: 10 * ms, Budget: 60 * ms}
	case class == device.ClassCPU:
		return measure.Effort{Warmup: 50 * ms, MinTime: 50 * ms, Budget: 600 * ms}
	case r.Preset == suite.Quick:
		return measure.Effort{Warmup: 50 * ms, Turn: 20 * ms}
	case shapes > 8 || r.Preset == suite.Standard:
		return measure.Effort{Warmup: 80 * ms, Turn: 40 * ms}
	case shapes > 2:
		return measure.Effort{Warmup: 250 * ms, Turn: 70 * ms}
	}
	return measure.Effort{Warmup: 700 * ms, Turn: 100 * ms, MinTime: 1600 * ms, Budget: 2400 * ms}
}
