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
)

// recordOf returns a candidate's record. It has metrics only if the candidate passed every check.
func (t *trial) recordOf(pass string, c *candidate) record.Record {
	r := t.record(pass, c.Entry, c.Status, c.Reason)
	c.Describe(&r)
	if t.emulates(c) && !slices.Contains(r.Labels, record.LabelEmulated) {
		r.Labels = append(r.Labels, record.LabelEmulated)
	}
	if len(slices.Compact(slices.Clone(c.paths))) == 1 {
		r.Details[record.DetailPath] = c.paths[0]
	} else if c.paths != nil {
		r.Details[record.DetailPath] = strings.Join(c.paths, ",")
	}
	if !c.OK() {
		return r
	}
	time := suite.SetTime(r, c.Series)
	conditions := suite.SetConditions(r, c.Series)
	r.Metrics[record.Calls] = float64(c.Series.Calls)
	work := t.work()
	suite.SetRate(r, record.FLOPs, record.GFLOPs, work.FLOPs, time)
	suite.SetRate(r, record.Bytes, record.GBytes, work.Read+work.Written, time)
	t.setSpeedups(r, c)
	setStages(r, c, time)
	t.setAccuracy(r, c)
	t.setGroupRows(r)
	t.setRoof(r, c, work, time.Median, conditions)
	r.Warnings = t.info.Warnings
	suite.DropNonFinite(r)
	return r
}

// emulates reports whether the candidate multiplies in a wider type than its recipe names.
func (t *trial) emulates(c *candidate) bool {
	return c.quantises() && device.ClassOf(t.info.Kind) == device.ClassCPU || slices.Contains(c.paths, device.Decoded)
}

// work counts the current pass's FLOPs and bytes of bf16. It leaves out the rows past the last offset, and the weights
// of empty groups, whose gradient is still written.
func (t *trial) work() suite.Work {
	rows := float64(t.ends[t.G-1])
	n := float64(t.N)
	k := float64(t.K)
	used := slices.DeleteFunc(groupRows(t.ends), func(rows int32) bool { return rows == 0 })
	aBytes := 2 * rows * k
	wBytes := 2 * float64(len(used)) * n * k
	yBytes := 2 * rows * n
	if t.buffers.DY == nil {
		return suite.Work{FLOPs: 2 * rows * n * k, Read: aBytes + wBytes, Written: yBytes}
	}
	dwBytes := 2 * float64(t.G) * n * k
	return suite.Work{FLOPs: 6 * rows * n * k, Read: 2 * (aBytes + wBytes + yBytes), Written: aBytes + dwBytes + yBytes}
}

// setSpeedups records a recipe's speedup over bf16, and our bf16's over the vendor's.
func (t *trial) setSpeedups(r record.Record, c *candidate) {
	if c.baseline != nil && c.baseline.OK() {
		measure.Speedup(c.Series, c.baselineSeries).Store(r.Metrics, record.Speedup, 1)
		r.Metrics[record.BF16TimeUS] = measure.Median(c.baselineSeries.Seconds) * 1e6
		r.Details[record.DetailAgainst] = string(c.baseline.Impl)
	}
	if c.Entry != (Entry{Recipe: device.RecipeBF16, Impl: device.Tuned}) {
		return
	}
	for _, library := range t.candidates {
		if library.Impl == device.Vendor && library.OK() {
			measure.Speedup(c.Series, library.Series).Store(r.Metrics, record.SpeedupOverVendor, 1)
		}
	}
}

// setStages records the times of the casts and of the products, where they were timed apart.
func setStages(r record.Record, c *candidate, whole measure.Summary) {
	if c.casts.Seconds == nil {
		return
	}
	casts := measure.Median(c.casts.Seconds)
	r.Metrics[record.CastTimeUS] = casts * 1e6
	r.Metrics[record.CastFraction] = casts / whole.Median
	suite.SetKnown(r, record.CastGBytes, c.Kernel.Stages.CastBytes/casts/1e9)
	r.Metrics[record.ProductsTimeUS] = measure.Median(c.products.Seconds) * 1e6
}

// sqnrMetrics are by product.
var sqnrMetrics = [...]string{record.SQNRY, record.SQNRDA, record.SQNRDW}

func (t *trial) setAccuracy(r record.Record, c *candidate) {
	least := math.Inf(1)
	worst := 0.0
	for _, product := range t.buffers.Products() {
		grade := c.grades[product]
		r.Metrics[sqnrMetrics[product]] = grade.SQNR
		least = min(least, grade.SQNR)
		worst = max(worst, grade.TileError)
	}
	r.Metrics[record.SQNR] = least
	r.Metrics[record.TileError] = worst
}

func (t *trial) setGroupRows(r record.Record) {
	rows := groupRows(t.ends)
	r.Metrics[record.GroupRowsMin] = float64(slices.Min(rows))
	r.Metrics[record.GroupRowsMax] = float64(slices.Max(rows))
}

// setRoof records the roof of the type that is really multiplied, if it was measured.
func (t *trial) setRoof(r record.Record, c *candidate, w suite.Work, seconds float64, seen measure.Conditions) {
	unit := cmp.Or(c.Kernel.Unit, device.FMA)
	dtype := device.BF16
	if unit == device.FMA {
		dtype = device.F32
	} else if c.quantises() && !slices.Contains(r.Labels, record.LabelEmulated) {
		dtype = device.E4M3
	} else if slices.Contains(c.paths, device.Folded) {
		return // no one roof is over both paths
	}
	// As in the roofline, operands that stay in a cache are held to its bandwidth.
	level := device.DRAM
	for _, cache := range slices.Backward(t.info.Caches) {
		if !cache.Transient && w.Read+w.Written <= float64(cache.Bytes) {
			level = cache.Level
		}
	}
	if roof := t.Roofs.Roof(w, unit, dtype, level, seen); roof.Measured() {
		roof.Store(r, seconds)
	}
}
