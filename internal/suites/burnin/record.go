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

// A CPU always has other users, so it takes this much of their work to void its burn-in. Less only marks the figures.
const voidingCPU = 5 * time.Second

// record has a case's identity and no figures.
func (b *burn) record(name, load string) record.Record {
	r := record.Record{
		Schema: record.Schema, Suite: record.BurnIn, Case: name, Impl: string(device.Tuned), At: b.at, Status: record.OK,
		Params: record.Params{record.ParamSeconds: b.plan.Duration.Seconds()}, Metrics: map[string]float64{}, Details: map[string]string{},
	}
	if name == record.Window {
		r.Params[record.ParamLoad] = load
	} else if load != "" {
		r.Params["threads"], r.Variant, r.Details[record.DetailModel] = max(b.order.Threads, 0), b.fuels[load].Variant, b.device.Model
	}
	if o := b.order; name == record.BurnGEMM {
		r.Params["dtype"], r.Params[record.ParamM], r.Params[record.ParamN], r.Params[record.ParamK] = string(o.DType), o.Side, o.Side, o.Depth
	}
	return r
}

func (b *burn) windowRecord(load string, w window) record.Record {
	r := b.record(record.Window, load)
	r.Params[record.ParamWindow] = w.number
	if b.describe(&r, load, w); r.Status == record.OK {
		rate, _ := record.RateOf(load)
		r.Metrics[rate] = b.fuels[load].Work / w.callSeconds() / 1e9
	}
	return r
}

// describe adds what a window and a whole load have alike.
func (b *burn) describe(r *record.Record, load string, w window) {
	if !w.started.IsZero() {
		r.Started = w.started.UTC().Truncate(time.Millisecond)
	}
	if w.throttle != nil {
		r.Details[record.DetailThrottle] = strings.Join(slices.Sorted(slices.Values(w.throttle)), ",")
	}
	if w.busy() {
		r.Labels = []string{record.LabelBusy}
	}
	if w.flaws.Words > 0 {
		b.condemn(r, load, w)
		return
	}
	r.Metrics[record.StartS], r.Metrics[record.DurationS], r.Metrics[record.Iterations] = w.start.Seconds(), w.elapsed.Seconds(), float64(w.iterations)
	w.clock.store(*r, record.ClockMHz)
	w.power.store(*r, record.PowerW)
	w.temperature.store(*r, record.TemperatureC)
	w.throttled.store(*r, record.ThrottledFraction)
}

// condemn names the first wrong element: of the product, or a 64-bit word of the memory.
func (b *burn) condemn(r *record.Record, load string, w window) {
	f, dtype := w.flaws, device.U64
	if load == record.BurnGEMM {
		dtype = b.order.DType
	}
	width := 8 * dtype.Size()
	lane := int64(bits.TrailingZeros64(f.Got^f.Want)) / width
	index, got, want := f.Word*(64/width)+lane, f.Got>>(lane*width)&dtype.Mask(), f.Want>>(lane*width)&dtype.Mask()
	hex := func(bits uint64) string { return fmt.Sprintf("0x%0*x", int(width/4), bits) }
	place := fmt.Sprintf("word %d (byte %d): got %s, want %s", index, 8*index, hex(got), hex(want))
	if load == record.BurnGEMM {
		place = fmt.Sprintf("element %d (row %d, column %d): got %s (%s), want %s (%s)",
			index, index/b.order.Side, index%b.order.Side, dtype.Text(got), hex(got), dtype.Text(want), hex(want))
	}
	r.Status = record.Wrong
	r.Reason = fmt.Sprintf("silent corruption in iteration %d, at %s; %s in %s", f.Iteration, place, human.Plural(f.Words, "wrong word"), human.Plural(w.iterations, "iteration"))
	r.Details["iteration"], r.Details["index"] = strconv.FormatInt(f.Iteration, 10), strconv.FormatInt(index, 10)
	r.Details["got"], r.Details["want"] = hex(got), hex(want)
}

// summary is a load's own record. Corruption stands whatever else happened.
func (b *burn) summary(h history, stopped error) record.Record {
	r, all := b.record(h.load, h.load), h.whole
	b.describe(&r, h.load, all)
	watched := slices.DeleteFunc(slices.Clone(device.EventKinds), func(kind string) bool { _, counted := all.events.counts[kind]; return !counted })
	if len(watched) > 0 {
		r.Details[record.DetailWatched] = strings.Join(watched, ",")
	}
	if all.neighbours > 0 {
		r.Details[record.DetailNeighbours] = strconv.Itoa(all.neighbours)
	}
	crowding := fmt.Sprintf("someone else's work ran on it for %s s of %s s", human.Number(all.crowded.Seconds()), human.Number(all.elapsed.Seconds()))
	if all.busy() {
		r.Details[record.DetailBusy] = crowding
	}
	fail := func(reason string) { r.Status, r.Reason, r.Metrics = record.Error, reason, map[string]float64{} }
	switch {
	case r.Status == record.Wrong:
		if stopped != nil {
			r.Warnings = []string{stopped.Error()}
		}
	case stopped != nil:
		fail(stopped.Error())
	case all.busy() && (b.device.Kind != device.CPU || all.crowded >= voidingCPU):
		fail("the device was busy: " + crowding)
	default:
		b.setFigures(r, h)
		r.Warnings = slices.Clone(b.fuels[h.load].Warnings)
		if all.crowded > 0 && !all.busy() {
			r.Warnings = append(r.Warnings, "the device was briefly busy: "+crowding)
		} else if all.neighbours > 0 {
			r.Warnings = append(r.Warnings, "another process had the device open, but was not seen to use it")
		}
	}
	return r
}

// setFigures takes the median of the windows that the device had to itself, if there are any.
func (b *burn) setFigures(r record.Record, h history) {
	alone := slices.DeleteFunc(slices.Clone(h.windows), window.busy)
	if len(alone) == 0 {
		alone = h.windows
	}
	var series measure.Series
	atLimit := 0
	for _, w := range alone {
		if series.Seconds = append(series.Seconds, w.callSeconds()); w.atLimit(b.powerLimit, b.device.ClockMHz) {
			atLimit++
		}
	}
	time, f := suite.SetTime(r, series), b.fuels[h.load]
	if h.load == record.BurnGEMM {
		suite.SetRate(r, record.FLOPs, record.GFLOPs, f.Work, time)
	} else {
		suite.SetRate(r, record.Bytes, record.GBytes, f.Work, time)
		r.Metrics[record.MemoryFraction] = float64(f.Bytes) / float64(max(b.device.MemoryBytes, f.Bytes))
	}
	suite.SetKnown(r, record.MaxTemperatureC, h.whole.hottest)
	suite.SetKnown(r, record.PowerLimitW, b.powerLimit)
	if b.device.Kind != device.CPU && h.whole.clock.seconds+h.whole.power.seconds > 0 {
		r.Metrics[record.AtLimitFraction] = float64(atLimit) / float64(len(alone))
	}
	for kind, count := range h.whole.events.counts {
		r.Metrics[kind] = float64(count)
	}
}
