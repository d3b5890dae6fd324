package groupedgemm

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

// recordOf gives a speed only to an entrant that was right every time.
func (t *trial) recordOf(pass string, e *entrant) result.Record {
	r := t.record(pass, e.Entry, e.status, e.reason)
	r.Started = e.started.UTC().Truncate(1e6)
	if e.kernel != nil {
		r.Variant, r.Labels = e.kernel.Variant, append(r.Labels, e.kernel.Labels...)
	}
	if t.emulates(e) && !slices.Contains(r.Labels, result.LabelEmulated) {
		r.Labels = append(r.Labels, result.LabelEmulated)
	}
	if len(slices.Compact(slices.Clone(e.paths))) == 1 {
		r.Details[result.DetailPath] = e.paths[0]
	} else if e.paths != nil {
		r.Details[result.DetailPath] = strings.Join(e.paths, ",")
	}
	if !e.ok() {
		return r
	}
	time, conditions := suite.SetTime(r, e.series), suite.SetConditions(r, e.series)
	r.Metrics[result.Calls] = float64(e.series.Calls)
	work := t.work()
	suite.SetRate(r, result.FLOPs, result.GFLOPs, work.flops, time)
	suite.SetRate(r, result.Bytes, result.GBytes, work.read+work.written, time)
	t.setRatios(r, e)
	setStages(r, e, time)
	t.setAccuracy(r, e)
	t.setGroupRows(r)
	t.holdToRoof(r, e, work, time.Median, conditions)
	r.Warnings = t.info.Warnings
	suite.DropNonFinite(r)
	return r
}

func (t *trial) emulates(e *entrant) bool {
	return e.quantises() && t.info.Kind == op.CPU || slices.Contains(e.paths, op.Decoded)
}

// work is in FLOPs and in bytes of bf16.
type work struct{ flops, read, written float64 }

// work leaves out the rows past the last offset, and the weights of empty groups, whose gradient is still written.
func (t *trial) work() work {
	rows, n, k := float64(t.ends[t.G-1]), float64(t.N), float64(t.K)
	used := slices.DeleteFunc(groupRows(t.ends), func(rows int32) bool { return rows == 0 })
	a, w, y := 2*rows*k, 2*float64(len(used))*n*k, 2*rows*n
	if t.posed.DY == nil {
		return work{2 * rows * n * k, a + w, y}
	}
	return work{6 * rows * n * k, 2 * (a + w + y), a + 2*float64(t.G)*n*k + y}
}

func (t *trial) setRatios(r result.Record, e *entrant) {
	if e.rival != nil && e.rival.ok() {
		measure.Speedup(e.series, e.rivalSeries).Store(r.Metrics, result.Speedup, 1)
		r.Metrics[result.BF16TimeUS], r.Details[result.DetailAgainst] = measure.Median(e.rivalSeries.Seconds)*1e6, string(e.rival.Impl)
	}
	for _, library := range t.entrants {
		if e.Entry == (Entry{op.RecipeBF16, op.Tuned}) && library.Impl == op.Vendor && library.ok() {
			measure.Speedup(e.series, library.series).Store(r.Metrics, result.SpeedupOverVendor, 1)
		}
	}
}

func setStages(r result.Record, e *entrant, whole measure.Summary) {
	if e.casts.Seconds == nil {
		return
	}
	casts := measure.Median(e.casts.Seconds)
	r.Metrics[result.CastTimeUS], r.Metrics[result.CastFraction] = casts*1e6, casts/whole.Median
	suite.SetKnown(r, result.CastGBytes, e.kernel.Stages.CastBytes/casts/1e9)
	r.Metrics[result.ProductsTimeUS] = measure.Median(e.products.Seconds) * 1e6
}

func (t *trial) setAccuracy(r result.Record, e *entrant) {
	least, worst := math.Inf(1), 0.0
	for _, product := range t.posed.Products() {
		grade := e.grades[product]
		r.Metrics[[]string{result.SQNRY, result.SQNRDA, result.SQNRDW}[product]] = grade.SQNR
		least, worst = min(least, grade.SQNR), max(worst, grade.TileError)
	}
	r.Metrics[result.SQNR], r.Metrics[result.TileError] = least, worst
}

func (t *trial) setGroupRows(r result.Record) {
	rows := groupRows(t.ends)
	r.Metrics[result.GroupRowsMin], r.Metrics[result.GroupRowsMax] = float64(slices.Min(rows)), float64(slices.Max(rows))
}

// holdToRoof uses the ceiling of the type that is really multiplied, and says nothing where that was not measured.
func (t *trial) holdToRoof(r result.Record, e *entrant, w work, seconds float64, seen measure.Conditions) {
	unit, dtype := cmp.Or(e.kernel.Unit, op.FMA), op.BF16
	if unit == op.FMA {
		dtype = op.F32
	} else if e.quantises() && !slices.Contains(r.Labels, result.LabelEmulated) {
		dtype = op.E4M3
	} else if slices.Contains(e.paths, op.Folded) {
		return // no one roof is over both paths
	}
	// As in the roofline, operands that stay in a cache are held to its bandwidth.
	level := op.DRAM
	for _, cache := range slices.Backward(t.info.Caches) {
		if !cache.Transient && w.read+w.written <= float64(cache.Bytes) {
			level = cache.Level
		}
	}
	regime := t.Roofs.Regime(unit, dtype, seen)
	gflops, gbytes := t.Roofs.Compute(unit, dtype, regime), t.Roofs.Bandwidth(level, w.read, w.written)
	if gflops == 0 || gbytes == 0 {
		return
	}
	bound, ideal := level, (w.read+w.written)/gbytes/1e9
	if computing := w.flops / gflops / 1e9; computing > ideal {
		bound, ideal = "compute", computing
	}
	r.Metrics[result.PeakGFLOPs], r.Metrics[result.PeakGBytes], r.Metrics[result.RoofFraction] = gflops, gbytes, ideal/seconds
	r.Details[result.DetailBound], r.Details[result.DetailRegime] = bound, regime
}
