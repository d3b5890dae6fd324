package judge

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// How far a figure may fall under its like, at the least.
const (
	// Sound GPUs of one model differ by a few percent under their power cap.
	gpuTolerance = 0.10
	// A CPU's clock and memory are shared with whatever else the node does.
	cpuTolerance = 0.25
	// A fleet that scatters widely still has a limit.
	widestTolerance = 0.6
	// scatters is how many standard deviations make an outlier among thousands.
	scatters       = 4
	scatterSamples = 6
)

// A like is the records of one case on one model of device.
type like struct {
	result.Norm
	records []*result.Record
}

// A census sorts a run's records into likes.
type census struct {
	models map[result.Place]string
	// guests are the hosts whose CPU is another host's too.
	guests map[string]bool
	// busy devices were seen doing someone else's work, which only some suites look for.
	busy map[result.Place]bool
}

func newCensus(run result.Run) census {
	c := census{run.Models(), map[string]bool{}, map[result.Place]bool{}}
	for i := range run.Records {
		if r := &run.Records[i]; r.Suite != result.Fabric && (r.Details[result.DetailBusy] != "" || slices.Contains(r.Labels, result.LabelBusy)) {
			c.busy[r.At] = true
		}
	}
	for _, node := range run.Inventory() {
		c.guests[node.Host] = node.Facts[result.FactMachine] != ""
	}
	return c
}

func (c census) subjectOf(r *result.Record) result.Norm {
	return result.Norm{Suite: r.Suite, Case: r.Case, Impl: r.Impl, Params: r.Params, Labels: r.Labels, Model: c.models[r.At]}
}

// likes takes the records that are ok, and that `wanted` accepts.
func (c census) likes(records []result.Record, wanted func(*result.Record) bool) (likes []*like) {
	bySubject, texts := map[[6]string]*like{}, result.ByParams[string]{}
	word := func(p result.Params) string { return result.Norm{Params: p}.Subject() }
	for i := range records {
		if r := &records[i]; r.Status == result.OK && wanted(r) && !(c.busy[r.At] && ofOneDevice(r)) {
			norm := c.subjectOf(r)
			key := [6]string{r.Suite, r.Case, r.Impl, norm.Model, strings.Join(r.Labels, ","), texts.Of(r.Params, word)}
			l := bySubject[key]
			if l == nil {
				l = &like{Norm: norm}
				bySubject[key], likes = l, append(likes, l)
			}
			l.records = append(l.records, r)
		}
	}
	return likes
}

// ofOneDevice says that a record's figure is one device's alone, and says something of its health.
func ofOneDevice(r *result.Record) bool {
	switch {
	case slices.Contains(r.Labels, result.LabelUnverified):
		return false
	case r.Suite == result.Distance:
		return r.IsRung() && r.Peer == nil && r.Params.Text(result.ParamMemory) != result.Pageable
	}
	return (r.Suite == result.Roofline || r.Suite == result.GroupedGEMM) && r.Impl != string(op.Baseline)
}

// headline is the metric that says how good a record is, or "".
func headline(r *result.Record) string {
	for _, metric := range []string{result.BusBW, result.GBits, result.LatencyAvg, result.GFLOPs, result.GBytes} {
		// A kernel that waits for memory is known by its bandwidth.
		byBytes := metric == result.GFLOPs && r.Metrics[result.GBytes] > 0 && r.Case != "gemm" && r.Suite != result.GroupedGEMM
		if r.Metrics[metric] > 0 && !byBytes {
			return metric
		}
	}
	return ""
}

// calibrate sets the like's usual figure and its limit from its own records. It reports false where they have no figure.
func (l *like) calibrate(tolerance float64) bool {
	if l.Metric = headline(l.records[0]); l.Metric == "" {
		return false
	}
	if tolerance == 0 && l.records[0].At.Device == op.CPU {
		tolerance = cpuTolerance
	} else if tolerance == 0 {
		tolerance = gpuTolerance
	}
	values := l.values()
	l.Usual = values[len(values)/2]
	if len(values) >= scatterSamples {
		scatter := 1.4826 * measure.Median(each(values, func(v float64) float64 { return math.Abs(v/l.Usual - 1) }))
		tolerance = max(tolerance, min(scatters*scatter, widestTolerance))
	}
	if l.Limit = l.Usual * (1 - tolerance); l.IsLatency() {
		l.Limit = l.Usual / (1 - tolerance)
	}
	return true
}

// values are worst first, so that of two in the middle the better is the median.
func (l *like) values() (values []float64) {
	for _, r := range l.records {
		if value := r.Metrics[l.Metric]; value > 0 {
			values = append(values, value)
		}
	}
	if slices.Sort(values); l.IsLatency() {
		slices.Reverse(values)
	}
	return values
}

// missedBy gives a record the benefit of its interval.
func missedBy(norm result.Norm, r *result.Record) bool {
	value, median, quickest := r.Metrics[norm.Metric], r.Metrics[result.TimeUS], r.Metrics[result.TimeUSLow]
	if quickest > 0 && median > 0 && !norm.IsLatency() {
		value *= median / quickest
	}
	return value > 0 && norm.Misses(value)
}

// Norms are what a run shows to be usual, with the least that passes. A tolerance of 0 means the usual for each kind of device.
// Of a sweep over a group, only the largest size has one: the rest measure latency, which is too unsteady.
func Norms(run result.Run, tolerance float64) (norms []result.Norm) {
	likes := newCensus(run).likes(run.Records, func(r *result.Record) bool {
		return ofOneDevice(r) || r.OnLink() && r.Attempt == 0 || r.Suite == result.MoE && r.Case != result.AllToAll ||
			r.Suite == result.Collective && r.Round == 0 && r.Params.Text("in_place") != "true"
	})
	for _, sweep := range partition.By(likes, sweepOf) {
		if l := sweep[len(sweep)-1]; l.calibrate(tolerance) {
			l.Usual, l.Limit = fourDigits(l.Usual), fourDigits(l.Limit)
			norms = append(norms, l.Norm)
		}
	}
	return norms
}

// sweepOf is the same for a group's likes that differ only in size.
func sweepOf(l *like) string {
	norm := l.Norm
	if l.Suite == result.Collective || l.Suite == result.MoE {
		norm.Params = result.Params{}
		for name, value := range l.Params {
			if name != "bytes" && name != "count" && name != result.ParamTokens {
				norm.Params[name] = value
			}
		}
	}
	return norm.Subject()
}

func fourDigits(v float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64) // it is our own text
	return rounded
}
