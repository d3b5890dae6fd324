package burnin

import (
	"fmt"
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
)

// A CPU always has other users, so it takes this much of their work to fail its burn-in. Less only labels the records.
const maxCPUContention = 5 * time.Second

// record returns a record that identifies a case, with no metrics. name is a load, record.Window or record.Settle.
func (s *session) record(name, load string) record.Record {
	r := record.Record{
		Schema:  record.Schema,
		Suite:   record.BurnIn,
		Case:    name,
		Impl:    string(device.Tuned),
		At:      s.at,
		Status:  record.OK,
		Params:  record.Params{record.ParamSeconds: s.plan.Duration.Seconds()},
		Metrics: map[string]float64{},
		Details: map[string]string{},
	}
	if name == record.Window {
		r.Params[record.ParamLoad] = load
	} else if load != "" {
		r.Params["threads"] = max(s.config.Threads, 0)
		r.Variant = s.workloads[load].Variant
		r.Details[record.DetailModel] = s.device.Model
	}
	if name == record.BurnGEMM {
		r.Params["dtype"] = string(s.config.DType)
		r.Params[record.ParamM] = s.config.Side
		r.Params[record.ParamN] = s.config.Side
		r.Params[record.ParamK] = s.config.Depth
	}
	return r
}

func (s *session) windowRecord(load string, w window) record.Record {
	r := s.record(record.Window, load)
	r.Params[record.ParamWindow] = w.number
	s.describe(&r, load, w)
	if r.Status == record.OK {
		rate, _ := record.RateOf(load)
		r.Metrics[rate] = s.workloads[load].Work / w.callSeconds() / 1e9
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
	r.Metrics[record.StartS] = w.start.Seconds()
	r.Metrics[record.DurationS] = w.elapsed.Seconds()
	r.Metrics[record.Iterations] = float64(w.iterations)
	w.clock.store(*r, record.ClockMHz)
	w.power.store(*r, record.PowerW)
	w.temperature.store(*r, record.TemperatureC)
	w.throttled.store(*r, record.ThrottledFraction)
}

// setWrong marks the record wrong, and names the first wrong element: of the GEMM's output, or a 64-bit word of the memory.
func (s *session) setWrong(r *record.Record, load string, w window) {
	f := w.mismatches
	dtype := device.U64
	if load == record.BurnGEMM {
		dtype = s.config.DType
	}
	width := 8 * dtype.Size()
	lane := int64(bits.TrailingZeros64(f.Got^f.Want)) / width
	index := f.Word*(64/width) + lane
	got := (f.Got >> (lane * width)) & dtype.Mask()
	want := (f.Want >> (lane * width)) & dtype.Mask()
	hex := func(bits uint64) string { return fmt.Sprintf("0x%0*x", int(width/4), bits) }
	place := fmt.Sprintf("word %d (byte %d): got %s, want %s", index, 8*index, hex(got), hex(want))
	if load == record.BurnGEMM {
		place = fmt.Sprintf("element %d (row %d, column %d): got %s (%s), want %s (%s)",
			index, index/s.config.Side, index%s.config.Side, dtype.Text(got), hex(got), dtype.Text(want), hex(want))
	}
	r.Status = record.Wrong
	r.Reason = fmt.Sprintf("silent corruption in iteration %d, at %s; %s in %s",
		f.Iteration, place, human.Plural(f.Words, "wrong word"), human.Plural(w.iterations, "iteration"))
	r.Details["iteration"] = strconv.FormatInt(f.Iteration, 10)
	r.Details["index"] = strconv.FormatInt(index, 10)
	r.Details["got"] = hex(got)
	r.Details["want"] = hex(want)
}

// summary returns the record of a whole load. stopped is why it ended early, or nil. Corruption stands whatever else happened.
func (s *session) summary(h history, stopped error) record.Record {
	r := s.record(h.load, h.load)
	all := h.whole
	s.describe(&r, h.load, all)
	var watched []string
	for _, kind := range device.EventKinds {
		if _, counted := all.events.counts[kind]; counted {
			watched = append(watched, kind)
		}
	}
	if len(watched) > 0 {
		r.Details[record.DetailWatched] = strings.Join(watched, ",")
	}
	if all.neighbours > 0 {
		r.Details[record.DetailNeighbours] = strconv.Itoa(all.neighbours)
	}
	contention := fmt.Sprintf("someone else's work ran on it for %s s of %s s",
		human.Number(all.contended.Seconds()), human.Number(all.elapsed.Seconds()))
	if all.busy() {
		r.Details[record.DetailBusy] = contention
	}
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
	case all.busy() && (device.ClassOf(s.device.Kind) != device.ClassCPU || all.contended >= maxCPUContention):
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

// setMetrics records a load's rate: the median of the windows that the device had to itself, if there are any.
func (s *session) setMetrics(r record.Record, h history) {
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
	f := s.workloads[h.load]
	if h.load == record.BurnGEMM {
		suite.SetRate(r, record.FLOPs, record.GFLOPs, f.Work, time)
	} else {
		suite.SetRate(r, record.Bytes, record.GBytes, f.Work, time)
		r.Metrics[record.MemoryFraction] = float64(f.Bytes) / float64(max(s.device.MemoryBytes, f.Bytes))
	}
	suite.SetKnown(r, record.MaxTemperatureC, h.whole.hottest)
	suite.SetKnown(r, record.PowerLimitW, s.powerLimit)
	if device.ClassOf(s.device.Kind) != device.ClassCPU && h.whole.clock.seconds+h.whole.power.seconds > 0 {
		r.Metrics[record.AtLimitFraction] = float64(atLimit) / float64(len(alone))
	}
	for kind, count := range h.whole.events.counts {
		r.Metrics[kind] = float64(count)
	}
}
