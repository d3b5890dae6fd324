package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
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
	record.Baseline
	records []*record.Record
	// inherited marks a Norm from the run that this one retests.
	inherited bool
}

// A census is what decides which of a run's devices are each other's peers.
type census struct {
	models map[record.Place]string
	// guests are the hosts whose CPU is another host's too.
	guests map[string]bool
	busy   map[record.Place]bool
	// powerLimits are in watts, by device, and highestPowerLimits by model.
	powerLimits        map[record.Place]float64
	highestPowerLimits map[string]float64
}

func newCensus(run record.Run) census {
	c := census{run.Models(), map[string]bool{}, busyDevices(run), map[record.Place]float64{}, map[string]float64{}}
	for _, node := range run.Inventory() {
		c.guests[node.Host] = node.Facts[record.FactMachine] != ""
		for _, gpu := range node.GPUs() {
			watts, _ := strconv.ParseFloat(gpu.Facts[record.PowerLimitW], 64) // unknown is 0
			c.powerLimits[record.Place{Host: node.Host, Device: gpu.Name}] = watts
		}
	}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != record.BurnIn && r.Suite != record.Roofline {
			continue
		}
		if watts := r.Metrics[record.PowerLimitW]; watts > 0 {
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
func modelInRecord(r *record.Record) string {
	if r.Params.Text("level") == device.DRAM && r.Metrics[record.TheoreticalGBytes] > 0 && record.IsGPU(r.At.Device) {
		return fmt.Sprintf("a GPU of %s threads and %.0f GB/s", r.Params.Text("threads"), r.Metrics[record.TheoreticalGBytes])
	}
	return r.Details[record.DetailModel]
}

// busyDevices were seen doing someone else's work, which only some suites look for.
func busyDevices(run record.Run) map[record.Place]bool {
	busy := map[record.Place]bool{}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != record.Fabric && (r.Details[record.DetailBusy] != "" || slices.Contains(r.Labels, record.LabelBusy)) {
			busy[r.At] = true
		}
	}
	return busy
}

func (c census) subjectOf(r *record.Record) record.Baseline {
	return record.Baseline{Suite: r.Suite, Case: r.Case, Impl: r.Impl, Params: r.Params, Labels: r.Labels, Model: c.models[r.At]}
}

// peerGroups takes the records that are ok, and that `wanted` accepts.
func (c census) peerGroups(records []record.Record, wanted func(*record.Record) bool) (likes []*peerGroup) {
	bySubject, texts := map[[6]string]*peerGroup{}, record.ByParams[string]{}
	word := func(p record.Params) string { return record.Baseline{Params: p}.Subject() }
	for i := range records {
		if r := &records[i]; r.Status == record.OK && wanted(r) && !(c.busy[r.At] && ofOneDevice(r)) {
			norm := c.subjectOf(r)
			key := [6]string{r.Suite, r.Case, r.Impl, norm.Model, strings.Join(r.Labels, ","), texts.Of(r.Params, word)}
			l := bySubject[key]
			if l == nil {
				l = &peerGroup{Baseline: norm}
				bySubject[key], likes = l, append(likes, l)
			}
			l.records = append(l.records, r)
		}
	}
	return likes
}

// ofOneDevice says that a record's figure is one device's alone, and says something of its health.
func ofOneDevice(r *record.Record) bool {
	switch {
	case slices.Contains(r.Labels, record.LabelUnverified):
		return false
	case r.Suite == record.Distance:
		return r.IsRung() && r.Peer == nil && r.Params.Text(record.ParamMemory) != record.Pageable
	}
	return (r.Suite == record.Roofline || r.Suite == record.GroupedGEMM) && r.Impl != string(device.Baseline)
}

// headline is the metric that says how good a record is, or "".
func headline(r *record.Record) string {
	for _, metric := range []string{record.BusBW, record.GBits, record.LatencyAvg, record.GFLOPs, record.GBytes} {
		// A kernel that waits for memory is known by its bandwidth.
		byBytes := metric == record.GFLOPs && r.Metrics[record.GBytes] > 0 && r.Case != "gemm" && r.Suite != record.GroupedGEMM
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
	if tolerance == 0 && l.records[0].At.Device == device.CPU {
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
func missedBy(norm record.Baseline, r *record.Record) bool {
	value, median, quickest := r.Metrics[norm.Metric], r.Metrics[record.TimeUS], r.Metrics[record.TimeUSLow]
	if quickest > 0 && median > 0 && !norm.IsLatency() {
		value *= median / quickest
	}
	return value > 0 && norm.Misses(value)
}

// Norms are what a run shows to be usual, with the least that passes. A tolerance of 0 means the usual for each kind of device.
// Of a sweep over a group, only the largest size has one: the rest measure latency, which is too unsteady.
func norms(run record.Run, tolerance float64) (norms []record.Baseline) {
	likes := newCensus(run).peerGroups(run.Records, func(r *record.Record) bool {
		return ofOneDevice(r) || r.OnLink() && r.Attempt == 0 || r.Suite == record.MoE && r.Case != record.AllToAll ||
			r.Suite == record.Collective && r.Round == 0 && r.Params.Text("in_place") != "true"
	})
	for _, sweep := range partition.By(likes, sweepOf) {
		if l := sweep[len(sweep)-1]; l.calibrate(tolerance) {
			l.Usual, l.Limit = fourDigits(l.Usual), fourDigits(l.Limit)
			norms = append(norms, l.Baseline)
		}
	}
	return norms
}

// sweepOf is the same for a group's likes that differ only in size.
func sweepOf(l *peerGroup) string {
	norm := l.Baseline
	if l.Suite == record.Collective || l.Suite == record.MoE {
		norm.Params = record.Params{}
		for name, value := range l.Params {
			if name != "bytes" && name != "count" && name != record.ParamTokens {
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
