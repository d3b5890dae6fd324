// Package measure owns all timing: warming up, sampling, interleaving and the statistics.
package measure

import (
	"runtime/debug"
	"time"
)

const (
	// Two subjects are sampled in the order A B B A. Twelve samples each make six such groups, the fewest that give their ratio a 95%
	// interval.
	minSamples = 12
	// A subject slower than slowSample gets minSlowSamples, and so no interval.
	slowSample     = time.Second
	minSlowSamples = 3
	maxSamples     = 5000
	// Calls are batched until a sample is this long, which hides the clock's own cost.
	shortestSample = 200 * time.Microsecond
	// In a sample longer than maxRefillSample, refilling the caches is lost in the noise.
	maxRefillSample = 20 * time.Millisecond
	// maxCalls keeps a batch within a GPU's launch queue.
	maxCalls = 128
)

// A Launch starts one call of the thing being timed.
type Launch = func() error

// A Harness times launches on one device. Each launch that it is asked to time is called a subject.
type Harness struct {
	// Time calls a launch back to back and returns the total time.
	Time func(launch Launch, calls int) (time.Duration, error)
	// Flush, if set, empties the caches before each sample, which is then a single call.
	Flush func() error
	// Hot means that the operands should be in cache. A fast subject then gets an untimed call after another subject's turn.
	Hot bool
	// Sensor, if set, is read after each sample.
	Sensor Sensor
	// MaxCalls, if set, replaces the default limit on the calls in a sample. It is for a call that makes many launches.
	MaxCalls int
	Effort
}

// Effort is how long to spend on each subject. The minimum number of samples is always taken.
type Effort struct {
	Warmup time.Duration
	// MinTime keeps sampling going after the median has settled.
	MinTime time.Duration
	// Budget ends sampling even if the median has not settled.
	Budget time.Duration
	// Turn, if set, is about how long a subject runs in each round. It is for a power-capped device, whose clock depends on
	// the kernel that it runs: see turn.go. It cannot be combined with Flush.
	Turn time.Duration
}

// A Series is one subject's samples, in order.
type Series struct {
	// Seconds is the time of one call.
	Seconds  []float64
	Readings []Reading
	// Calls is the number of calls in one sample.
	Calls int
	// Means has the mean of each of Alternate's blocks, to compare with a tool that reports only means.
	// Unlike medians, they count stalls.
	Means []float64
}

// A subject is a launch and the samples taken from it so far.
type subject struct {
	Series
	launch  Launch
	lead    lead
	spent   time.Duration
	slowest time.Duration
}

// A SubjectError is the failure of one of the launches that were being sampled together.
type SubjectError struct {
	Index int
	Err   error
}

func (e *SubjectError) Error() string { return e.Err.Error() }

func (e *SubjectError) Unwrap() error { return e.Err }

// Interleave samples the launches in turn, A B B A, so that drift in clock or load affects all equally.
// Sample i of each series comes from round i. A subject leaves the rounds early only when its budget is spent.
// The error is a *SubjectError.
func (h Harness) Interleave(launches ...Launch) ([]Series, error) {
	defer pauseGC()()
	subjects := make([]*subject, len(launches))
	for i, launch := range launches {
		var err error
		if subjects[i], err = h.warmUp(launch); err != nil {
			return nil, &SubjectError{Index: i, Err: err}
		}
	}
	// Rounds end only in pairs, so that every A B has its B A.
	for round := 0; round%2 == 1 || !h.finished(subjects); round++ {
		for _, i := range turnOrder(round, len(subjects)) {
			if h.exhausted(subjects[i]) {
				continue
			}
			if h.Hot && len(subjects) > 1 && subjects[i].slowest < maxRefillSample {
				if _, err := h.Time(subjects[i].launch, 1); err != nil {
					return nil, &SubjectError{Index: i, Err: err}
				}
			}
			if err := h.sample(subjects[i]); err != nil {
				return nil, &SubjectError{Index: i, Err: err}
			}
		}
	}
	series := make([]Series, len(subjects))
	for i, s := range subjects {
		series[i] = s.Series
	}
	return series, nil
}

// pauseGC turns the garbage collector off, so that it cannot interrupt a sample, until resume is called.
func pauseGC() (resume func()) {
	percent := debug.SetGCPercent(-1)
	return func() { debug.SetGCPercent(percent) }
}

// turnOrder returns the order of the subjects in a round. Each odd round mirrors the one before it,
// and the pairs of rounds rotate, so that no subject is always in the middle.
func turnOrder(round, subjects int) []int {
	order := make([]int, subjects)
	for turn := range order {
		place := turn
		if round%2 == 1 {
			place = subjects - 1 - turn
		}
		order[turn] = (place + round/2) % subjects
	}
	return order
}

// warmUp runs a launch at least once, and chooses how many calls make a sample.
func (h Harness) warmUp(launch Launch) (*subject, error) {
	s := &subject{launch: launch, Series: Series{Calls: 1}}
	if h.Turn > 0 {
		return s, h.warmInTurns(s)
	}
	start := time.Now()
	for {
		took, err := h.Time(launch, s.Calls)
		if err != nil {
			return nil, err
		}
		if h.Flush == nil && took < shortestSample && s.Calls < h.callLimit() {
			s.Calls *= 2
		} else if time.Since(start) >= h.Warmup {
			return s, nil
		}
	}
}

func (h Harness) sample(s *subject) error {
	start := time.Now()
	if h.Flush != nil {
		if err := h.Flush(); err != nil {
			return err
		}
	}
	took, err := h.takeTurn(s)
	if err != nil {
		return err
	}
	// A clock too coarse to see the call must not make its rate infinite.
	s.Seconds = append(s.Seconds, max(took, time.Nanosecond).Seconds()/float64(s.Calls))
	s.slowest = max(s.slowest, took)
	if h.Sensor != nil {
		s.Readings = append(s.Readings, h.Sensor.ReadSensors())
	}
	s.spent += max(took, time.Since(start))
	return nil
}

// hasEnough reports whether the minimum number of samples has been taken.
func (s *subject) hasEnough() bool {
	n := len(s.Seconds)
	if n >= minSamples {
		return true
	}
	return n >= minSlowSamples && s.slowest > slowSample && Median(s.Seconds) > slowSample.Seconds()
}

// exhausted reports whether a subject may take no more samples.
func (h Harness) exhausted(s *subject) bool {
	return s.hasEnough() && s.spent >= max(h.Budget, h.MinTime) || len(s.Seconds) >= maxSamples
}

// finished reports whether every subject is exhausted or has a settled median.
func (h Harness) finished(subjects []*subject) bool {
	for _, s := range subjects {
		if h.exhausted(s) {
			continue
		}
		sampledEnough := s.hasEnough() && s.spent >= h.MinTime
		if !sampledEnough || !Summarize(s.Seconds).Settled() {
			return false
		}
	}
	return true
}
