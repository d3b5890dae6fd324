package burnin

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/burnin/results"
)

// This file adds up what a device reports during a burn-in. An interval is one request to its worker.
// Several intervals make a window, which gets one record, and the windows of one load make a history.

const (
	// An interval is contended if other processes took this share of a GPU or of a core.
	// The shares are above what a desktop takes of a GPU, and what daemons take of a core.
	contendedGPUShare  = 0.2
	contendedCoreShare = 0.3
	// A smaller share is enough where another process is known to have the device open.
	contendedSharedShare = 0.02
	// A window or a load is busy if at least 1/busyDivisor of its time was contended.
	busyDivisor = 10
	// maxXidCodes is the most codes that one record holds.
	maxXidCodes = 32
)

// A mean is a time-weighted mean of a sensor's readings.
type mean struct{ sum, seconds float64 }

func (m *mean) add(value float64, read bool, over time.Duration) {
	if read {
		m.sum += value * over.Seconds()
		m.seconds += over.Seconds()
	}
}

func (m *mean) merge(other mean) {
	m.sum += other.sum
	m.seconds += other.seconds
}

// reaches reports whether the mean is at or above a level. A level of 0 is unknown, and is never reached.
func (m mean) reaches(level float64) bool {
	return level > 0 && m.value() >= level
}

// value returns the mean, or 0 if nothing was read.
func (m mean) value() float64 {
	if m.seconds > 0 {
		return m.sum / m.seconds
	}
	return 0
}

// events is a running total of a device's hardware events, such as ECC errors and Xids.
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
	e.xidCodes = e.xidCodes[:min(len(e.xidCodes), maxXidCodes)]
}

// describe adds the events to a record's details, which unlike metrics stay on a record that is not ok.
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
		r.Details[results.DetailXidCodes] = strings.Join(codes, ",")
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

// A window is one slice of a burn-in's time on one device. It adds up its intervals as they arrive.
type window struct {
	number int
	// start is how long the device had worked before the window, and started is the time of day.
	start   time.Duration
	started time.Time

	// calls counts the timed iterations, which took the time timed. iterations also counts the untimed ones.
	calls, iterations         int64
	timed, elapsed, contended time.Duration
	mismatches                device.Mismatches
	wrongPeers                []int
	events                    events
	// neighbours is the most other processes that had the device open at once.
	neighbours int

	clock, power, temperature, throttled mean
	hottest                              float64
	// throttle has every throttle reason that was seen.
	throttle []string
}

// contended reports whether other work took enough of the device to distort the interval.
func (s intervalResult) contended(class device.Class) bool {
	switch {
	case s.OtherProcesses > 0:
		return s.BusyShare >= contendedSharedShare
	case class == device.ClassCPU:
		return s.BusyShare >= contendedCoreShare
	}
	return s.BusyShare >= contendedGPUShare
}

func (w *window) add(s intervalResult, class device.Class) {
	w.calls += s.Calls
	w.iterations += s.Iterations
	w.timed += s.Timed
	w.elapsed += s.Elapsed
	w.mismatches.Add(s.Mismatches)
	w.wrongPeers = union(w.wrongPeers, s.WrongPeers)
	w.events.add(s.HealthCounters)
	w.neighbours = max(w.neighbours, s.OtherProcesses)
	if s.contended(class) {
		w.contended += s.Elapsed
	}
	c := s.Conditions
	w.clock.add(c.ClockMHz, c.ClockMHz > 0, s.Elapsed)
	w.power.add(c.PowerW, c.PowerW > 0, s.Elapsed)
	w.temperature.add(c.TemperatureC, c.TemperatureC > 0, s.Elapsed)
	w.throttled.add(c.ThrottledFraction, s.HasConditions && !c.ThrottleUnknown, s.Elapsed)
	w.hottest = max(w.hottest, c.TemperatureC)
	w.throttle = union(w.throttle, c.Throttle)
}

func (w window) busy() bool { return w.contended > 0 && w.contended >= w.elapsed/busyDivisor }

func (w window) callSeconds() float64 { return w.timed.Seconds() / float64(w.calls) }

// atLimit reports whether a GPU was drawing all the power that it may, or running at its top clock.
func (w window) atLimit(powerLimit, topClock float64) bool {
	capped := slices.Contains(w.throttle, measure.PowerCap) && w.throttled.sum >= w.throttled.seconds/2
	return capped || w.power.reaches(0.95*powerLimit) || w.clock.reaches(0.98*topClock)
}

// A history is one load's windows on one device.
type history struct {
	load    string
	windows []window
	// whole is the sum of the windows.
	whole window
}

func (h *history) add(w window) {
	if w.calls > 0 {
		h.windows = append(h.windows, w)
	}
	all := &h.whole
	if all.started.IsZero() {
		all.start = w.start
		all.started = w.started
	}
	all.iterations += w.iterations
	all.elapsed += w.elapsed
	all.contended += w.contended
	all.mismatches.Add(w.mismatches)
	all.wrongPeers = union(all.wrongPeers, w.wrongPeers)
	all.events.add(device.HealthCounters{Events: w.events.counts})
	all.neighbours = max(all.neighbours, w.neighbours)
	all.hottest = max(all.hottest, w.hottest)
	all.throttle = union(all.throttle, w.throttle)
	all.clock.merge(w.clock)
	all.power.merge(w.power)
	all.temperature.merge(w.temperature)
	all.throttled.merge(w.throttled)
}
