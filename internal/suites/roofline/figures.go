package roofline

import (
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// recordOf gives a speed only to an entrant that was right both times.
func (t *trial) recordOf(e *entrant) record.Record {
	r := t.record(e.impl, e.status, e.reason)
	r.Started = t.started.UTC().Truncate(1e6)
	if e.kernel != nil {
		r.Variant, r.Labels = e.kernel.Variant, e.kernel.Labels
	}
	if e.status != record.OK {
		return r
	}
	r.Details = map[string]string{}
	time, conditions := suite.SetTime(r, e.series), suite.SetConditions(r, e.series)

	work, _ := t.problem.cost() // begin has been here
	switch p := t.problem.(type) {
	case *peak:
		suite.SetRate(r, record.FLOPs, record.GFLOPs, work.flops, time)
		suite.SetKnown(r, record.TheoreticalGFLOPs, t.theoretical(conditions))
	case *stream:
		suite.SetRate(r, record.Bytes, record.GBytes, p.moved(), time)
		suite.SetKnown(r, record.TheoreticalGBytes, t.theoretical(conditions))
	default:
		suite.SetRate(r, record.FLOPs, record.GFLOPs, work.flops, time)
		suite.SetRate(r, record.Bytes, record.GBytes, work.bytes(), time)
		r.Metrics[record.RelError] = e.relError
		if t.transfer > 0 {
			r.Metrics[record.TimeWithTransfersUS] = (time.Median + t.transfer) * 1e6
		}
		for metric, speedup := range e.speedups {
			speedup.Store(r.Metrics, metric, 1)
		}
		t.setModel(r, e.kernel.Model)
		t.holdToRoof(r, e.kernel, work, time.Median, conditions)
	}
	if t.Kernel == record.Peak && t.info.Kind == device.CUDA {
		suite.SetKnown(r, record.RatedClockMHz, t.info.ClockMHz)
	}
	if a, ok := t.problem.(annotator); ok {
		a.annotate(&r)
	}
	r.Warnings = slices.Concat(r.Warnings, t.info.Warnings)
	suite.DropNonFinite(r) // a matrix that holds an infinity has no checksum
	return r
}

// setModel moves what a backend expects of main memory to the cache that a hot problem stays in.
func (t *trial) setModel(r record.Record, model map[string]float64) {
	if traffic, modelled := model[device.ModelTraffic(device.DRAM)]; modelled {
		r.Metrics[device.ModelTraffic(t.Level)] = traffic
	}
	for name, value := range model {
		if name != device.ModelTraffic(device.DRAM) {
			r.Metrics[name] = value
		}
	}
}

// theoretical is a ceiling's GFLOP/s or GB/s by the device's attributes. A GPU's is at its rated clock, so that
// a card which is held down falls short of it. A CPU has no rated clock that it keeps, and its theory is at the one that was seen.
func (t *trial) theoretical(seen measure.Conditions) float64 {
	if t.Ceiling.Level == device.DRAM {
		return t.info.MemoryGBps
	}
	gigahertz := t.info.ClockMHz / 1e3
	if t.info.Kind == device.CPU && seen.ClockMHz > 0 {
		gigahertz = seen.ClockMHz / 1e3
	}
	for _, a := range t.info.Arithmetic {
		if a.Unit == t.Ceiling.Unit && a.DType == t.DType {
			return a.FLOPsPerClock * gigahertz
		}
	}
	for _, cache := range t.info.Caches {
		if cache.Level == t.Ceiling.Level && t.Ceiling.Traffic == device.Read {
			return cache.BytesPerClock * gigahertz
		}
	}
	return 0
}
