package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// How far a result may fall under its baseline, at the least.
const (
	// Healthy GPUs of one model differ by a few percent under their power cap.
	gpuTolerance = 0.10
	// A CPU's clock and memory are shared with whatever else the node does.
	cpuTolerance = 0.25
	// A fleet that scatters widely still has a limit.
	widestTolerance = 0.6
	// scatterSamples is the fewest results from which their scatter can be told.
	scatterSamples = 6
)

// A peerGroup is the records of one case on one model of device.
type peerGroup struct {
	result.Norm
	records []*result.Record
	// inherited marks a Norm from the run that this one retests.
	inherited bool
}

// A census is what decides which of a run's devices are each other's peers.
type census struct {
	models map[result.Place]string
	// guests are the hosts whose CPU is another host's too.
	guests map[string]bool
	busy   map[result.Place]bool
	// powerLimits are in watts, by device, and highestPowerLimits by model.
	powerLimits        map[result.Place]float64
	highestPowerLimits map[string]float64
}

func newCensus(run result.Run) census {
	c := census{run.Models(), map[string]bool{}, busyDevices(run), map[result.Place]float64{}, map[string]float64{}}
	for _, node := range run.Inventory() {
		c.guests[node.Host] = node.Facts[result.FactMachine] != ""
		for _, gpu := range node.GPUs() {
			watts, _ := strconv.ParseFloat(gpu.Facts[result.PowerLimitW], 64) // unknown is 0
			c.powerLimits[result.Place{Host: node.Host, Device: gpu.Name}] = watts
		}
	}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != result.BurnIn && r.Suite != result.Roofline {
			continue
		}
		if watts := r.Metrics[result.PowerLimitW]; watts > 0 {
			c.powerLimits[r.At] = watts
		}
		if c.models[r.At] == "" {
			c.models[r.At] = modelInRecord(r)
		}
	}
	for at, watts := range c.powerLimits {
		c.highestPowerLimits[c.models[at]] = max(c.highestPowerLimits[c.models[at]], watts)
	}
	return c
}

// modelInRecord serves a journal without its inventory. GPUs of one model have the same memory bandwidth and resident threads.
func modelInRecord(r *result.Record) string {
	if r.Params.Text("level") == op.DRAM && r.Metrics[result.TheoreticalGBytes] > 0 && result.IsGPU(r.At.Device) {
		return fmt.Sprintf("a GPU of %s threads and %.0f GB/s", r.Params.Text("threads"), r.Metrics[result.TheoreticalGBytes])
	}
	return r.Details[result.DetailModel]
}

// busyDevices were seen doing someone else's work, which only some suites look for.
func busyDevices(run result.Run) map[result.Place]bool {
	busy := map[result.Place]bool{}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != result.Fabric && (r.Details[result.DetailBusy] != "" || slices.Contains(r.Labels, result.LabelBusy)) {
			busy[r.At] = true
		}
	}
	return busy
}

func (c census) subjectOf(r *result.Record) result.Norm {
	return result.Norm{Suite: r.Suite, Case: r.Case, Impl: r.Impl, Params: r.Params, Labels: r.Labels, Model: c.models[r.At]}
}

// peerGroups takes the records that are ok, and that `wanted` accepts.
func (c census) peerGroups(records []result.Record, wanted func(*result.Record) bool) (likes []*peerGroup) {
	bySubject, texts := map[[6]string]*peerGroup{}, result.ByParams[string]{}
	word := func(p result.Params) string { return result.Norm{Params: p}.Subject() }
	for i := range records {
		if r := &records[i]; r.Status == result.OK && wanted(r) && !(c.busy[r.At] && ofOneDevice(r)) {
			norm := c.subjectOf(r)
			key := [6]string{r.Suite, r.Case, r.Impl, norm.Model, strings.Join(r.Labels, ","), texts.Of(r.Params, word)}
			l := bySubject[key]
			if l == nil {
				l = &peerGroup{Norm: norm}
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

// calibrate sets the group's baseline and limit from its own records. It reports false where they have no measurement.
func (l *peerGroup) calibrate(tolerance float64) bool {
	for _, r := range l.records {
		l.Metric = cmp.Or(l.Metric, headline(r))
	}
	values := l.values()
	if values == nil {
		return false
	}
	if tolerance == 0 && l.records[0].At.Device == op.CPU {
		tolerance = cpuTolerance
	} else if tolerance == 0 {
		tolerance = gpuTolerance
	}
	// Links and groups are held to their baseline by their median, so theirs takes in every value.
	mode := measure.ModeOf(values)
	if isDeviceSuite(l.Suite) {
		mode = measure.FasterMode(values, tolerance)
	}
	l.Usual = mode.Median
	if mode.Size >= scatterSamples {
		// The worst of n healthy devices is about √(2 ln n) standard deviations under their median.
		deviations := max(4, math.Sqrt(2*math.Log(float64(len(values))))+1.2)
		tolerance = max(tolerance, min(deviations*mode.Scatter, widestTolerance))
	}
	l.Limit = l.Usual * (1 - tolerance)
	if l.IsLatency() {
		l.Limit = l.Usual / (1 - tolerance)
	}
	return true
}

// values are worst first, so that of two in the middle the better is the median.
func (l *peerGroup) values() (values []float64) {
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
	likes := newCensus(run).peerGroups(run.Records, func(r *result.Record) bool {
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
func sweepOf(l *peerGroup) string {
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
