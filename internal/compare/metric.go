package compare

import (
	"math"
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

// A Metric is one that decides whether a case got worse.
type Metric struct {
	Name           string
	HigherIsBetter bool
	low, high      string
}

func newMetric(name string, higherIsBetter bool) *Metric {
	return &Metric{name, higherIsBetter, name + "_low", name + "_high"}
}

var (
	duration    = newMetric(record.TimeUS, false)
	loadLatency = newMetric(record.LatencyNS, false)
	linkLatency = newMetric(record.LatencyAvg, false)
	linkRate    = newMetric(record.GBits, true)
	flopRate    = newMetric(record.GFLOPs, true)
	byteRate    = newMetric(record.GBytes, true)
	busRate     = newMetric(record.BusBW, true)

	// Where the work is fixed, the time decides. Where it is fitted to the device, or lasts a fixed time, the rate does.
	byTime     = [][]*Metric{{duration, busRate, flopRate, byteRate}}
	byRate     = [][]*Metric{{flopRate, byteRate, duration}}
	byBus      = [][]*Metric{{busRate, duration}}
	ofTraffic  = [][]*Metric{{byteRate, duration}}
	ofLink     = [][]*Metric{{linkRate, linkLatency}}
	ofDistance = [][]*Metric{{loadLatency}, {byteRate}}
)

// coarseTimeUS is where nccl-tests begins to print a time with two digits.
const coarseTimeUS = 1e7

// deciding has a list for each figure that a case is judged by. The first metric in it that both runs have is that figure.
func deciding(r *record.Record) [][]*Metric {
	switch {
	case r.Suite == record.Fabric:
		return ofLink
	case r.Suite == record.Distance:
		return ofDistance
	case r.Suite == record.BurnIn && r.Case == record.BurnMemory, r.Suite == record.Roofline && r.Case == record.Peak && r.Params["level"] != nil:
		return ofTraffic
	case r.Suite == record.BurnIn, r.Suite == record.Roofline && r.Case == record.Peak:
		return byRate
	case r.Suite == record.Collective && r.Metrics[record.TimeUS] >= coarseTimeUS:
		return byBus
	}
	return byTime
}

// isCase is false of what only adds detail to a case, and of a call that moves nothing.
func isCase(r *record.Record) bool {
	switch r.Suite {
	case record.BurnIn:
		return r.Status != record.OK || r.Case != record.Window && r.Case != record.Settle
	case record.Distance:
		return r.Case != record.Crossover
	case record.Collective:
		return r.Status != record.OK || r.Params.Text("bytes") != "0"
	}
	return true
}

// A reach is how far a logarithm may lie under and over what was measured. A median's interval is often lopsided.
type reach struct{ down, up float64 }

func (r reach) atLeast(least float64) reach { return reach{max(r.down, least), max(r.up, least)} }
func (r reach) times(factor float64) reach  { return reach{r.down * factor, r.up * factor} }

// A figure has a standard deviation to each side, which is zero where it is not known.
type figure struct {
	value  float64
	spread reach
}

func (f figure) hasInterval() bool { return f.spread != reach{} }

// z95 is how many standard deviations a 95% interval reaches to either side.
const z95 = 1.96

func (m *Metric) spread(r *record.Record) reach {
	value, low, high := r.Metrics[m.Name], r.Metrics[m.low], r.Metrics[m.high]
	if !plausible(value) || !plausible(low) || !plausible(high) || low > high {
		return reach{}
	}
	return reach{math.Log(value / low), math.Log(high / value)}.times(1 / z95).atLeast(1e-9)
}

func plausible(v float64) bool { return v > 1e-100 && v < 1e100 }

func (m *Metric) of(r *record.Record) (f figure, measured bool) {
	if f = (figure{r.Metrics[m.Name], m.spread(r)}); !plausible(f.value) || statusOf(r) != record.OK {
		return f, false
	} else if f.hasInterval() {
		return f, true
	}
	if m.HigherIsBetter {
		// A rate is as uncertain as the time that it comes from.
		timed := duration.spread(r)
		f.spread = reach{timed.up, timed.down}
	} else if deviation := r.Metrics[record.TimeStdevUS]; m == duration && plausible(deviation) {
		// A table that gives a deviation does not say of how many samples, so it is taken for the interval.
		f.spread = f.spread.atLeast(math.Log1p(deviation/f.value) / z95)
	}
	return f, true
}

// over takes the median of a case's records. Their own disagreement is noise too.
func (m *Metric) over(records []*record.Record) (f figure, measured bool) {
	if len(records) == 1 {
		return m.of(records[0])
	}
	var values []float64
	for _, r := range records {
		if one, measured := m.of(r); measured {
			values, f.spread = append(values, one.value), reach{max(f.spread.down, one.spread.down), max(f.spread.up, one.spread.up)}
		}
	}
	if len(values) == 0 {
		return f, false
	}
	f.value = measure.Median(values)
	// The deviation is a median too, so that one figure taken under load does not hide what the retests agree on.
	for i, v := range values {
		values[i] = math.Abs(math.Log(v / f.value))
	}
	const madToSpread, medianError = 1.4826, 1.25
	f.spread = f.spread.atLeast(medianError * madToSpread * measure.Median(values) / math.Sqrt(float64(len(values))))
	return f, true
}

// standing is the record that says how a case ended: one that is wrong, or else the last that ran.
func standing(records []*record.Record) *record.Record {
	if i := slices.IndexFunc(records, func(r *record.Record) bool { return r.Status == record.Wrong }); i >= 0 {
		return records[i]
	}
	for _, r := range slices.Backward(records) {
		if r.Status != record.Skipped {
			return r
		}
	}
	return records[0]
}
