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

// recordOf gives a speed only to an entrant that was right every time.
func (t *trial) recordOf(pass string, e *entrant) record.Record {
	r := t.record(pass, e.Entry, e.status, e.reason)
	r.Started = e.started.UTC().Truncate(1e6)
	if e.kernel != nil {
		r.Variant, r.Labels = e.kernel.Variant, append(r.Labels, e.kernel.Labels...)
	}
	if t.emulates(e) && !slices.Contains(r.Labels, record.LabelEmulated) {
		r.Labels = append(r.Labels, record.LabelEmulated)
	}
	if len(slices.Compact(slices.Clone(e.paths))) == 1 {
		r.Details[record.DetailPath] = e.paths[0]
	} else if e.paths != nil {
		r.Details[record.DetailPath] = strings.Join(e.paths, ",")
	}
	if !e.ok() {
		return r
	}
	time, conditions := suite.SetTime(r, e.series), suite.SetConditions(r, e.series)
	r.Metrics[record.Calls] = float64(e.series.Calls)
	work := t.work()
	suite.SetRate(r, record.FLOPs, record.GFLOPs, work.flops, time)
	suite.SetRate(r, record.Bytes, record.GBytes, work.read+work.written, time)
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
	return e.quantises() && t.info.Kind == device.CPU || slices.Contains(e.paths, device.Decoded)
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

func (t *trial) setRatios(r record.Record, e *entrant) {
	if e.rival != nil && e.rival.ok() {
		measure.Speedup(e.series, e.rivalSeries).Store(r.Metrics, record.Speedup, 1)
		r.Metrics[record.BF16TimeUS], r.Details[record.DetailAgainst] = measure.Median(e.rivalSeries.Seconds)*1e6, string(e.rival.Impl)
	}
	for _, library := range t.entrants {
		if e.Entry == (Entry{device.RecipeBF16, device.Tuned}) && library.Impl == device.Vendor && library.ok() {
			measure.Speedup(e.series, library.series).Store(r.Metrics, record.SpeedupOverVendor, 1)
		}
	}
}

func setStages(r record.Record, e *entrant, whole measure.Summary) {
	if e.casts.Seconds == nil {
		return
	}
	casts := measure.Median(e.casts.Seconds)
	r.Metrics[record.CastTimeUS], r.Metrics[record.CastFraction] = casts*1e6, casts/whole.Median
	suite.SetKnown(r, record.CastGBytes, e.kernel.Stages.CastBytes/casts/1e9)
	r.Metrics[record.ProductsTimeUS] = measure.Median(e.products.Seconds) * 1e6
}

func (t *trial) setAccuracy(r record.Record, e *entrant) {
	least, worst := math.Inf(1), 0.0
	for _, product := range t.posed.Products() {
		grade := e.grades[product]
		r.Metrics[[]string{record.SQNRY, record.SQNRDA, record.SQNRDW}[product]] = grade.SQNR
		least, worst = min(least, grade.SQNR), max(worst, grade.TileError)
	}
	r.Metrics[record.SQNR], r.Metrics[record.TileError] = least, worst
}

func (t *trial) setGroupRows(r record.Record) {
	rows := groupRows(t.ends)
	r.Metrics[record.GroupRowsMin], r.Metrics[record.GroupRowsMax] = float64(slices.Min(rows)), float64(slices.Max(rows))
}

// holdToRoof uses the ceiling of the type that is really multiplied, and says nothing where that was not measured.
func (t *trial) holdToRoof(r record.Record, e *entrant, w work, seconds float64, seen measure.Conditions) {
	unit, dtype := cmp.Or(e.kernel.Unit, device.FMA), device.BF16
	if unit == device.FMA {
		dtype = device.F32
	} else if e.quantises() && !slices.Contains(r.Labels, record.LabelEmulated) {
		dtype = device.E4M3
	} else if slices.Contains(e.paths, device.Folded) {
		return // no one roof is over both paths
	}
	// As in the roofline, operands that stay in a cache are held to its bandwidth.
	level := device.DRAM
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
	r.Metrics[record.PeakGFLOPs], r.Metrics[record.PeakGBytes], r.Metrics[record.RoofFraction] = gflops, gbytes, ideal/seconds
	r.Details[record.DetailBound], r.Details[record.DetailRegime] = bound, regime
}
