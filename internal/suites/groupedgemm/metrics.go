package groupedgemm

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
	roofline "ridgeline/internal/suites/roofline/results"
)

// recordOf returns a candidate's record. It has metrics only if the candidate passed every check.
func (t *trial) recordOf(pass string, c *candidate) record.Record {
	r := t.record(pass, c.Entry, c.Status, c.Reason)
	c.Describe(&r)
	if t.emulates(c) && !slices.Contains(r.Labels, results.LabelEmulated) {
		r.Labels = append(r.Labels, results.LabelEmulated)
	}
	if len(slices.Compact(slices.Clone(c.paths))) == 1 {
		r.Details[results.DetailPath] = c.paths[0]
	} else if c.paths != nil {
		r.Details[results.DetailPath] = strings.Join(c.paths, ",")
	}
	if !c.OK() {
		return r
	}
	time := suite.SetTime(r, c.Series)
	conditions := suite.SetConditions(r, c.Series)
	work := t.work()
	suite.SetRate(r, record.FLOPs, record.GFLOPs, work.FLOPs, time)
	suite.SetRate(r, record.Bytes, record.GBytes, work.Read+work.Written, time)
	t.setSpeedups(r, c)
	t.metricsOf(c, time).AddTo(r)
	t.setRoof(r, c, work, time.Median, conditions)
	r.Warnings = t.info.Warnings
	suite.DropNonFinite(r)
	return r
}

// emulates reports whether the candidate multiplies in a wider type than its recipe names.
func (t *trial) emulates(c *candidate) bool {
	isQuantisedOnCPU := c.quantises() && device.ClassOf(t.info.Kind) == device.ClassCPU
	return isQuantisedOnCPU || slices.Contains(c.paths, device.Decoded)
}

// work counts the current pass's FLOPs and bytes of bf16. It leaves out the rows past the last offset, and the weights
// of empty groups, whose gradient is still written.
func (t *trial) work() roofline.Work {
	rows := float64(t.ends[t.G-1])
	n := float64(t.N)
	k := float64(t.K)
	used := slices.DeleteFunc(groupRows(t.ends), func(rows int32) bool { return rows == 0 })
	aBytes := bf16Bytes * rows * k
	wBytes := bf16Bytes * float64(len(used)) * n * k
	yBytes := bf16Bytes * rows * n
	if t.buffers.DY == nil {
		return roofline.Work{FLOPs: 2 * rows * n * k, Read: aBytes + wBytes, Written: yBytes}
	}
	// Forward and backward are three products, which between them read each of A, W and dY twice.
	dwBytes := bf16Bytes * float64(t.G) * n * k
	return roofline.Work{FLOPs: 6 * rows * n * k, Read: 2 * (aBytes + wBytes + yBytes), Written: aBytes + dwBytes + yBytes}
}

// setSpeedups records a recipe's speedup over bf16, and our kernels' over the vendor's.
func (t *trial) setSpeedups(r record.Record, c *candidate) {
	if c.hasBaseline() {
		measure.Speedup(c.Series, c.baselineSeries).Store(r.Metrics, results.Speedup, 1)
		r.Details[record.DetailAgainst] = string(c.baseline.Impl)
	}
	if c.productsOverVendor != nil {
		c.productsOverVendor.Store(r.Metrics, record.SpeedupOverVendor, 1)
	}
	if c.Entry != (Entry{Recipe: device.RecipeBF16, Impl: device.Tuned}) {
		return
	}
	for _, library := range t.candidates {
		if library.Entry == (Entry{Recipe: device.RecipeBF16, Impl: device.Vendor}) && library.OK() {
			measure.Speedup(c.Series, library.Series).Store(r.Metrics, record.SpeedupOverVendor, 1)
		}
	}
}

// hasBaseline reports whether the candidate was timed against a bf16 candidate that passed every check.
func (c *candidate) hasBaseline() bool { return c.baseline != nil && c.baseline.OK() }

// metricsOf returns the suite's own metrics of a candidate. whole is the time of its casts and products together.
func (t *trial) metricsOf(c *candidate, whole measure.Summary) results.Metrics {
	rows := groupRows(t.ends)
	metrics := results.Metrics{
		Calls:        c.Series.Calls,
		GroupRowsMin: slices.Min(rows),
		GroupRowsMax: slices.Max(rows),
		Accuracy:     t.accuracyOf(c),
	}
	if c.hasBaseline() {
		metrics.BF16TimeUS = new(measure.Median(c.baselineSeries.Seconds) * 1e6)
	}
	if c.casts.Seconds != nil {
		casts := measure.Median(c.casts.Seconds)
		metrics.CastTimeUS = new(casts * 1e6)
		metrics.CastFraction = new(casts / whole.Median)
		metrics.CastGBytes = c.Kernel.Stages.CastBytes / casts / 1e9
		metrics.ProductsTimeUS = new(measure.Median(c.products.Seconds) * 1e6)
	}
	if c.weightCasts.Seconds != nil {
		metrics.WeightCast = c.weightCastOf(whole.Median)
	}
	return metrics
}

// weightCastOf returns the speedup of a recipe when several calls share one cast of the weights.
// whole is the time in seconds of a call that casts the weights itself.
func (c *candidate) weightCastOf(whole float64) results.WeightCast {
	cast := measure.Median(c.weightCasts.Seconds)
	metrics := results.WeightCast{WeightCastTimeUS: cast * 1e6}
	if !c.hasBaseline() {
		return metrics
	}
	// rest is the time of a call whose weights are already cast. Timed alone and from cold caches, the cast can take longer
	// than it does within a call, so rest is kept from falling below the time of the products.
	rest := min(max(whole-cast, measure.Median(c.products.Seconds)), whole)
	baseline := measure.Median(c.baselineSeries.Seconds)
	metrics.SpeedupPrecast = baseline / rest
	metrics.PaysFrom = measure.Payback(whole-rest, rest, baseline)
	return metrics
}

func (t *trial) accuracyOf(c *candidate) results.Accuracy {
	accuracy := results.Accuracy{SQNR: math.Inf(1)}
	for _, product := range t.buffers.Products() {
		grade := c.grades[product]
		switch product {
		case device.Forward:
			accuracy.SQNRY = grade.SQNR
		case device.InputGradient:
			accuracy.SQNRDA = &grade.SQNR
		case device.WeightGradient:
			accuracy.SQNRDW = &grade.SQNR
		}
		accuracy.SQNR = min(accuracy.SQNR, grade.SQNR)
		accuracy.TileError = max(accuracy.TileError, grade.TileError)
	}
	return accuracy
}

// setRoof records the roofline bound for the data type that the kernel really multiplies in, if that peak was measured.
func (t *trial) setRoof(r record.Record, c *candidate, w roofline.Work, seconds float64, seen measure.Conditions) {
	unit := cmp.Or(c.Kernel.Unit, device.FMA)
	dtype := device.BF16
	if unit == device.FMA {
		dtype = device.F32
	} else if c.quantises() && !slices.Contains(r.Labels, results.LabelEmulated) {
		dtype = device.FP8
	} else if slices.Contains(c.paths, device.Folded) {
		return // some products ran in FP8 and some in bf16, so no single peak applies
	}
	// As in the roofline suite, operands that fit in a cache are bounded by that cache's bandwidth.
	level := device.DRAM
	for _, cache := range slices.Backward(t.info.Caches) {
		if !cache.Transient && w.Read+w.Written <= float64(cache.Bytes) {
			level = cache.Level
		}
	}
	if roof := t.Roofs.Roof(w, string(unit), string(dtype), level, seen); roof.Measured() {
		roof.Store(r, seconds)
	}
}
