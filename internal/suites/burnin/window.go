package burnin

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
)

const (
	// A stint is crowded if others took this share of a GPU, where a desktop takes less, or of a core, where daemons do.
	crowdedGPU, crowdedCore = 0.2, 0.3
	// Less will do where another process is known to be there.
	crowdedByNeighbour = 0.02
	// A window or a load is busy if one part in busyShare of it was crowded.
	busyShare = 10
	// mostXidCodes bounds a record.
	mostXidCodes = 8
)

// A mean is weighted by time, and leaves out what was not read.
type mean struct{ sum, seconds float64 }

func (m *mean) add(value float64, read bool, over time.Duration) {
	if read {
		m.sum, m.seconds = m.sum+value*over.Seconds(), m.seconds+over.Seconds()
	}
}

func (m *mean) join(other mean) { m.sum, m.seconds = m.sum+other.sum, m.seconds+other.seconds }

func (m mean) reaches(level float64) bool {
	return level > 0 && m.seconds > 0 && m.sum/m.seconds >= level
}

func (m mean) store(r record.Record, metric string) {
	if m.seconds > 0 {
		r.Metrics[metric] = m.sum / m.seconds
	}
}

// events add up Vitals.
type events struct {
	counts   map[string]int64
	xidCodes []int
}

func (e *events) add(v device.HealthCounters) {
	for kind, count := range v.Events {
		if e.counts == nil {
			e.counts = map[string]int64{}
		}
		e.counts[kind] += count
	}
	e.xidCodes = union(e.xidCodes, v.XidCodes)
	e.xidCodes = e.xidCodes[:min(len(e.xidCodes), mostXidCodes)]
}

// describe uses details, which unlike metrics stay on a record that is not ok.
func (e events) describe(r record.Record) {
	for kind, count := range e.counts {
		if count > 0 {
			r.Details[kind] = strconv.FormatInt(count, 10)
		}
	}
	var codes []string
	for _, code := range e.xidCodes {
		codes = append(codes, strconv.Itoa(code))
	}
	if codes != nil {
		r.Details[record.DetailXidCodes] = strings.Join(codes, ",")
	}
}

func union[T comparable](set, more []T) []T {
	for _, item := range more {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}

// A window adds up stints, in room that does not grow with their number.
type window struct {
	number  int
	start   time.Duration
	started time.Time

	calls, iterations       int64
	timed, elapsed, crowded time.Duration
	flaws                   device.Mismatches
	events                  events
	neighbours              int

	clock, power, temperature, throttled mean
	hottest                              float64
	throttle                             []string
}

func (w *window) add(s stint, kind string) {
	w.calls, w.iterations = w.calls+s.Calls, w.iterations+s.Iterations
	w.timed, w.elapsed = w.timed+s.Timed, w.elapsed+s.Elapsed
	w.flaws.Add(s.Flaws)
	w.events.add(s.HealthCounters)
	w.neighbours = max(w.neighbours, s.OtherProcesses)
	if s.BusyShare >= crowdedCore || kind != device.CPU && s.BusyShare >= crowdedGPU || s.OtherProcesses > 0 && s.BusyShare >= crowdedByNeighbour {
		w.crowded += s.Elapsed
	}
	c := s.Conditions
	w.clock.add(c.ClockMHz, c.ClockMHz > 0, s.Elapsed)
	w.power.add(c.PowerW, c.PowerW > 0, s.Elapsed)
	w.temperature.add(c.TemperatureC, c.TemperatureC > 0, s.Elapsed)
	w.throttled.add(c.ThrottledFraction, s.Sensed && !c.ThrottleUnknown, s.Elapsed)
	w.hottest, w.throttle = max(w.hottest, c.TemperatureC), union(w.throttle, c.Throttle)
}

func (w window) busy() bool { return w.crowded > 0 && w.crowded >= w.elapsed/busyShare }

func (w window) callSeconds() float64 { return w.timed.Seconds() / float64(w.calls) }

// atLimit says whether a GPU was drawing all the power that it may, or running at its top clock.
func (w window) atLimit(powerLimit, topClock float64) bool {
	capped := slices.Contains(w.throttle, measure.PowerCap) && w.throttled.sum >= w.throttled.seconds/2
	return capped || w.power.reaches(0.95*powerLimit) || w.clock.reaches(0.98*topClock)
}

// A history is one load's windows on one device.
type history struct {
	load    string
	windows []window
	// whole is all of them as one.
	whole window
}

func (h *history) add(w window) {
	if w.calls > 0 {
		h.windows = append(h.windows, w)
	}
	all := &h.whole
	if all.started.IsZero() {
		all.start, all.started = w.start, w.started
	}
	all.iterations, all.elapsed, all.crowded = all.iterations+w.iterations, all.elapsed+w.elapsed, all.crowded+w.crowded
	all.flaws.Add(w.flaws)
	all.events.add(device.HealthCounters{Events: w.events.counts})
	all.neighbours, all.hottest, all.throttle = max(all.neighbours, w.neighbours), max(all.hottest, w.hottest), union(all.throttle, w.throttle)
	all.clock.join(w.clock)
	all.power.join(w.power)
	all.temperature.join(w.temperature)
	all.throttled.join(w.throttled)
}
