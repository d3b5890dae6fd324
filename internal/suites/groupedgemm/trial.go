package groupedgemm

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

// A trial runs one case on its device, in a worker. For each pass it loads the operands, and checks, times and rechecks each entry.
type trial struct {
	Case
	operands
	device device.Device
	info   device.Info
	graded map[gradeKey]verify.GroupedResult
	// candidates are those of the current pass.
	candidates []*candidate
}

// newTrial checks that the case fits, and allocates nothing. The caller closes the trial.
func newTrial(c Case, dev device.Device) (*trial, error) {
	t := &trial{Case: c, device: dev, info: dev.Info(), graded: map[gradeKey]verify.GroupedResult{}}
	t.workspace = suite.Workspace{Device: dev}
	// The plan checked this, but another job may have taken the memory since.
	return t, c.checkFits(t.info)
}

// run measures each pass. If a pass fails, the records of the earlier passes are kept.
func (t *trial) run() (records []record.Record) {
	for i, pass := range t.Passes {
		if err := t.measurePass(pass); err != nil {
			return append(records, t.abandon(t.Passes[i:], err)...)
		}
		for _, c := range t.candidates {
			records = append(records, t.recordOf(pass, c))
		}
		t.releaseCandidates()
	}
	return records
}

// abandon returns error records for the passes that remain. A candidate that already failed in the first of them keeps its own record.
func (t *trial) abandon(passes []string, why error) []record.Record {
	records := t.unmeasured(passes, why.Error())
	for i, c := range t.candidates {
		if !c.OK() {
			records[i] = t.recordOf(passes[0], c)
		}
	}
	return records
}

// measurePass checks and times every entry. It sets up one FP8 recipe at a time, since a recipe's scratch may be as large as the inputs.
// The first FP8 recipe is timed in turns with every bf16 candidate, and each later one with only the fastest of those.
func (t *trial) measurePass(pass string) error {
	if err := t.load(pass); err != nil {
		return err
	}
	var baselines []*candidate
	recipes := t.byRecipe()
	for i, entries := range recipes {
		var added []*candidate
		for _, entry := range entries {
			added = append(added, t.addCandidate(entry))
		}
		if !entries[0].quantises() && i < len(recipes)-1 {
			baselines = added // they are timed with the first recipe
			continue
		}
		if err := t.sample(slices.Concat(baselines, added)); err != nil {
			return err
		}
		t.compareWithVendor(added)
		for _, c := range added {
			c.Release()
			if c.baseline != nil {
				baselines = []*candidate{c.baseline}
			}
		}
	}
	return nil
}

// compareWithVendor times the products of a quantising recipe's tuned and vendor candidates in turns, if both have passed.
// It leaves out the casts: the vendor's library has none, and our casts to its layouts would count against it.
func (t *trial) compareWithVendor(ofRecipe []*candidate) {
	passing := suite.Passing(ofRecipe)
	if len(passing) != len(Impls) || !passing[0].quantises() {
		return
	}
	tuned, vendor := passing[0], passing[1]
	series, err := t.harness().Interleave(tuned.Kernel.Stages.Products, vendor.Kernel.Stages.Products)
	if failure, failed := errors.AsType[*measure.SubjectError](err); failed {
		passing[failure.Index].SetError(err)
		return
	}
	tuned.productsOverVendor = new(measure.Speedup(series[0], series[1]))
}

// sample times a group of candidates in turns, and checks them again. The FP8 candidates, which must come last, get the fastest
// bf16 candidate as their baseline. A bf16 candidate that is in several groups keeps the metrics from the first.
func (t *trial) sample(group []*candidate) error {
	group = suite.Passing(group)
	if !slices.ContainsFunc(group, func(c *candidate) bool { return c.Series.Seconds == nil }) {
		return nil
	}
	series, err := suite.Interleave(t.harness(), group)
	if err != nil {
		return err
	}
	var fastest *candidate
	var fastestSeries measure.Series
	for i, c := range group {
		if !c.OK() {
			continue
		}
		if err := t.timeStages(c); err != nil {
			c.SetError(err)
			continue
		}
		t.recheck(c)
		if !c.OK() {
			continue
		}
		if c.quantises() {
			c.baseline = fastest
			c.baselineSeries = fastestSeries
		} else if fastest == nil || measure.Median(series[i].Seconds) < measure.Median(fastestSeries.Seconds) {
			fastest = c
			fastestSeries = series[i]
		}
	}
	return nil
}

func (t *trial) harness() measure.Harness {
	h := suite.NewHarness(t.device, t.Effort)
	// A sample must fit in a GPU's launch queue, which holds about a thousand, and each product takes up to eight launches.
	const maxProductsPerSample = 96
	h.MaxCalls = maxProductsPerSample / len(t.buffers.Products())
	return h
}

// timeStages times a kernel's products and its casts separately.
// No other kernel runs between a stage's samples, so its clock is steady without long turns.
func (t *trial) timeStages(c *candidate) error {
	stages := c.Kernel.Stages
	h := t.harness()
	if stages.Casts == nil || stages.Products == nil {
		return nil
	}
	h.Effort = measure.Effort{Warmup: t.Effort.Warmup / 2, Turn: t.Effort.Turn / 4}
	series, err := h.Interleave(stages.Products)
	if err != nil {
		return err
	}
	c.products = series[0]
	h.Effort = measure.Effort{Warmup: min(t.Effort.Warmup, 20*time.Millisecond)}
	mayStayInCache := stages.CastBytes < 4*float64(t.info.LastCacheBytes())
	if mayStayInCache && device.ClassOf(t.info.Kind) == device.ClassGPU {
		h.Flush = func() error { return t.device.Flush(t.workspace.Buffers) }
	}
	// The casts of all operands run last, so that they leave the FP8 buffers as a full launch does.
	if stages.CastWeights != nil {
		if series, err = h.Interleave(stages.CastWeights); err != nil {
			return err
		}
		c.weightCasts = series[0]
	}
	if series, err = h.Interleave(stages.Casts); err != nil {
		return err
	}
	c.casts = series[0]
	return nil
}

func (t *trial) releaseCandidates() {
	for _, c := range t.candidates {
		c.Release()
	}
	t.candidates = nil
}

func (t *trial) close() {
	t.releaseCandidates()
	t.workspace.Free()
}
