package burnin

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin/results"
)

// This file makes a device's burn-in records. A load is one kind of work, such as the GEMM or the memory test.
// It gets a record for each window, which is a slice of its time, and one that sums them up.

// maxCPUContention is how long other processes must compete for a CPU before its result becomes an error.
// A CPU always has some other users, so less than that only labels the records.
const maxCPUContention = 5 * time.Second

// newRecord returns a record that identifies a case, with no metrics.
func (s *session) newRecord(name string, params record.Params) record.Record {
	return record.Record{
		Schema:  record.Schema,
		Suite:   results.Name,
		Case:    name,
		Impl:    string(device.Tuned),
		At:      s.at,
		Status:  record.OK,
		Params:  params,
		Metrics: map[string]float64{},
		Details: map[string]string{},
	}
}

// params returns the params that all of the session's records have.
func (s *session) params() results.Params { return results.Params{Seconds: s.plan.Duration.Seconds()} }

// addMetrics adds one of the results package's structs of metrics to a record.
func addMetrics[T any](r *record.Record, metrics T) { maps.Copy(r.Metrics, record.MetricsOf(metrics)) }

// newLoadRecord returns the record of a whole load, with no metrics.
func (s *session) newLoadRecord(load string) record.Record {
	common := results.LoadParams{Params: s.params(), Threads: max(s.config.Threads, 0)}
	params := record.ParamsOf(common)
	if results.Multiplies(load) {
		params = record.ParamsOf(results.GEMMParams{
			LoadParams: common,
			DType:      string(s.config.DType),
			M:          s.config.Side,
			N:          s.config.Side,
			K:          s.config.Depth,
		})
	}
	r := s.newRecord(load, params)
	r.Variant = s.workloads[load].Variant
	r.Details[record.DetailModel] = s.device.Model
	return r
}

// windowRecord returns the record of a window that has ended.
func (s *session) windowRecord(load string, w window) record.Record {
	r := s.newRecord(results.Window, record.ParamsOf(results.WindowParams{Params: s.params(), Load: load, Window: w.number}))
	s.describe(&r, load, w)
	if r.Status != record.OK || load == results.BurnPulse {
		return r
	}
	rate := s.workloads[load].Work / w.callSeconds() / 1e9
	if load == results.BurnGEMM {
		addMetrics(&r, results.RateMetrics{GFLOPs: rate})
	} else {
		addMetrics(&r, results.RateMetrics{GBytes: rate})
	}
	return r
}

// describe fills in what the records of a window and of a whole load have in common.
func (s *session) describe(r *record.Record, load string, w window) {
	if !w.started.IsZero() {
		r.Started = w.started.UTC().Truncate(time.Millisecond)
	}
	if w.throttle != nil {
		r.Details[record.DetailThrottle] = strings.Join(slices.Sorted(slices.Values(w.throttle)), ",")
	}
	if w.busy() {
		r.Labels = []string{record.LabelBusy}
	}
	if w.mismatches.Words > 0 {
		s.setWrong(r, load, w)
		return
	}
	metrics := results.Metrics{
		StartS:       w.start.Seconds(),
		DurationS:    w.elapsed.Seconds(),
		Iterations:   w.iterations,
		ClockMHz:     w.clock.value(),
		PowerW:       w.power.value(),
		TemperatureC: w.temperature.value(),
	}
	if w.throttled.seconds > 0 {
		metrics.ThrottledFraction = new(w.throttled.value())
	}
	addMetrics(r, metrics)
}

// setWrong marks the record wrong, and names the first wrong element: of the GEMM's output, or a 64-bit word of a pattern.
func (s *session) setWrong(r *record.Record, load string, w window) {
	found := w.mismatches
	dtype := device.U64
	if results.Multiplies(load) {
		dtype = s.config.DType
	}
	width := 8 * dtype.Size()
	lane := int64(bits.TrailingZeros64(found.Got^found.Want)) / width // which of the word's elements is the first wrong one
	index := found.Word*(64/width) + lane
	got := (found.Got >> (lane * width)) & dtype.Mask()
	want := (found.Want >> (lane * width)) & dtype.Mask()
	hex := func(bits uint64) string { return fmt.Sprintf("0x%0*x", int(width/4), bits) }
	place := fmt.Sprintf("word %d (byte %d): got %s, want %s", index, 8*index, hex(got), hex(want))
	if results.Multiplies(load) {
		place = fmt.Sprintf("element %d (row %d, column %d): got %s (%s), want %s (%s)",
			index, index/s.config.Side, index%s.config.Side, dtype.Text(got), hex(got), dtype.Text(want), hex(want))
	}
	r.Status = record.Wrong
	r.Reason = fmt.Sprintf("silent corruption in iteration %d, at %s; %s in %s",
		found.Iteration, place, human.Plural(found.Words, "wrong word"), human.Plural(w.iterations, "iteration"))
	r.Details["iteration"] = strconv.FormatInt(found.Iteration, 10)
	r.Details["index"] = strconv.FormatInt(index, 10)
	r.Details["got"] = hex(got)
	r.Details["want"] = hex(want)
	if load == results.BurnPeerCopy {
		var peers []string
		for _, peer := range slices.Sorted(slices.Values(w.wrongPeers)) {
			peers = append(peers, s.nodeGPUs[peer].Name)
		}
		r.Details[results.DetailWrongPeers] = strings.Join(peers, ",")
		r.Reason += ", on the way to " + strings.Join(peers, ", ") + " and back"
	}
}

// summary returns the record of a whole load. stopped is why the load ended early, or nil.
// A wrong result takes precedence over any error.
func (s *session) summary(h history, stopped error) record.Record {
	r := s.newLoadRecord(h.load)
	all := h.whole
	s.describe(&r, h.load, all)
	var watched []string
	for _, kind := range device.EventKinds {
		if _, counted := all.events.counts[kind]; counted {
			watched = append(watched, kind)
		}
	}
	if len(watched) > 0 {
		r.Details[results.DetailWatched] = strings.Join(watched, ",")
	}
	if all.neighbours > 0 {
		r.Details[record.DetailNeighbours] = strconv.Itoa(all.neighbours)
	}
	contention := fmt.Sprintf("another process ran on it for %s s of %s s",
		human.Number(all.contended.Seconds()), human.Number(all.elapsed.Seconds()))
	if all.busy() {
		r.Details[record.DetailBusy] = contention
	}
	isTolerable := device.ClassOf(s.device.Kind) == device.ClassCPU && all.contended < maxCPUContention
	fail := func(reason string) {
		r.Status = record.Error
		r.Reason = reason
		r.Metrics = map[string]float64{}
	}
	switch {
	case r.Status == record.Wrong:
		if stopped != nil {
			r.Warnings = []string{stopped.Error()}
		}
	case stopped != nil:
		fail(stopped.Error())
	case all.busy() && !isTolerable:
		fail("the device was busy: " + contention)
	default:
		s.setMetrics(r, h)
		r.Warnings = slices.Clone(s.workloads[h.load].Warnings)
		if all.contended > 0 && !all.busy() {
			r.Warnings = append(r.Warnings, "the device was briefly busy: "+contention)
		} else if all.neighbours > 0 {
			r.Warnings = append(r.Warnings, "another process had the device open, but was not seen to use it")
		}
	}
	return r
}

// setMetrics records what was measured in a whole load. The pulses have no rate, since the device is idle between them.
func (s *session) setMetrics(r record.Record, h history) {
	addMetrics(&r, results.LoadMetrics{MaxTemperatureC: h.whole.hottest, PowerLimitW: max(s.powerLimit, 0)})
	results.SetEventCounts(&r, h.whole.events.counts)
	if h.load != results.BurnPulse {
		s.setRate(r, h)
	}
}

// setRate records a load's rate: the median of the windows that the device had to itself, if there are any.
func (s *session) setRate(r record.Record, h history) {
	alone := slices.DeleteFunc(slices.Clone(h.windows), window.busy)
	if len(alone) == 0 {
		alone = h.windows
	}
	var series measure.Series
	atLimit := 0
	for _, w := range alone {
		series.Seconds = append(series.Seconds, w.callSeconds())
		if w.atLimit(s.powerLimit, s.device.ClockMHz) {
			atLimit++
		}
	}
	time := suite.SetTime(r, series)
	info := s.workloads[h.load]
	var metrics results.LoadMetrics
	if h.load == results.BurnGEMM {
		suite.SetRate(r, record.FLOPs, record.GFLOPs, info.Work, time)
	} else {
		suite.SetRate(r, record.Bytes, record.GBytes, info.Work, time)
	}
	if h.load == results.BurnMemory {
		metrics.MemoryFraction = new(float64(info.Bytes) / float64(max(s.device.MemoryBytes, info.Bytes)))
	}
	if device.ClassOf(s.device.Kind) != device.ClassCPU && h.whole.clock.seconds+h.whole.power.seconds > 0 {
		metrics.AtLimitFraction = new(float64(atLimit) / float64(len(alone)))
	}
	addMetrics(&r, metrics)
}
