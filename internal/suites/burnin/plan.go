// Package burnin is the suite that loads every device at once, and compares each result bit for bit with a verified one.
//
// A device runs several loads in turn, such as a GEMM and a memory test. Each device goes at its own pace, so that one which
// hangs holds up no other. The suite's cases only gather the records that the devices have made since the previous case.
package burnin

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin/results"
)

// The bounds of a burn-in's length.
const (
	Shortest = 100 * time.Millisecond
	Longest  = 30 * 24 * time.Hour
)

const (
	// A window is a slice of the burn-in's time, and gets one record on each device.
	// Their number is a multiple of four, so that each of a device's loads has at least one.
	minWindows     = 4
	maxWindows     = 60
	shortestWindow = 250 * time.Millisecond
	// A large fleet has fewer windows, to keep within maxFleetWindows records in all, but at least minFleetWindows on each device.
	maxFleetWindows = 100_000
	minFleetWindows = 12
	// A step is a case that gathers the devices' records. longestStep is therefore how long a record may wait for the journal.
	longestStep = 10 * time.Second
	// Whatever --timeout says, a device gets minHangTimeout to answer a request, and minPrepareTime more to prepare its loads.
	minHangTimeout = 5 * time.Second
	minPrepareTime = time.Minute
	// An eighth of the time before a deadline, up to maxOverrun, is left for the last iterations and their checks.
	maxOverrun = 5 * time.Second
)

// A Request is a burn-in as the user asked for it.
type Request struct {
	Duration time.Duration
	Seed     uint64
	// Timeout is how late a device's answer may be before it counts as hung.
	Timeout time.Duration
	// Settle waits for each device to cool down, for when another suite follows.
	Settle bool
	// Earlier are the records of a run that is resumed. A device that was cut off starts again, as a burn-in is one unbroken load.
	Earlier []record.Record
	// Deadline is set for `health --load`. The loads then take only the time that is left before it once they are prepared.
	Deadline time.Time
}

func (r Request) isHealthLoad() bool { return !r.Deadline.IsZero() }

// A Plan is the burn-in of a set of devices. It implements suite.Plan.
type Plan struct {
	Request
	sessions []*session
	// position is each device's index in sessions.
	position    map[record.Place]int
	windows     int
	hangTimeout time.Duration
	attempt     int
	// steps is the number of steps, and taken counts those that Next has returned.
	steps, taken int
	// ready is closed when the devices are to start, and began is that time. ended is closed when all have finished.
	ready, ended chan struct{}
	began        time.Time
	// length is how long the devices work after began.
	length time.Duration
	// inboxes maps each working GPU's record.Place to its inbox: the device.SharedMemory to which its peers copy.
	inboxes sync.Map
	logs    kernelLogs

	mu      sync.Mutex
	pending []record.Record
}

// NewPlan plans the burn-in of the targets. There must be one target for each device.
func NewPlan(r Request, targets []suite.Target) *Plan {
	p := &Plan{
		Request:     r,
		length:      r.Duration,
		position:    map[record.Place]int{},
		hangTimeout: max(r.Timeout, minHangTimeout),
		ready:       make(chan struct{}),
		ended:       make(chan struct{}),
	}
	targets, p.attempt = p.unfinished(targets)
	gpus := gpusByHost(targets)
	for _, t := range targets {
		p.position[t.At()] = len(p.sessions)
		p.sessions = append(p.sessions, newSession(p, t, gpus[t.Host]))
	}
	if len(targets) > 0 {
		fleetLimit := max(maxFleetWindows/len(targets), minFleetWindows)
		windows := min(int(r.Duration/shortestWindow), maxWindows, fleetLimit)
		if r.isHealthLoad() {
			windows = min(windows, minFleetWindows)
		}
		p.windows = max(windows, minWindows) / 4 * 4
		p.steps = max(p.windows, int(r.Duration/longestStep))
	}
	return p
}

func gpusByHost(targets []suite.Target) map[string][]suite.Target {
	gpus := map[string][]suite.Target{}
	for _, t := range targets {
		if device.ClassOf(t.Kind) == device.ClassGPU {
			gpus[t.Host] = append(gpus[t.Host], t)
		}
	}
	return gpus
}

// unfinished returns the targets that have no record yet for some load, and the number of the attempt at them.
// A node's GPUs start again together, since they copy to each other and pulse together.
func (p *Plan) unfinished(targets []suite.Target) (_ []suite.Target, attempt int) {
	type load struct {
		at   record.Place
		name string
	}
	done := map[load]bool{}
	for i := range p.Earlier {
		if r := &p.Earlier[i]; r.Suite == results.Name && results.LoadOf(*r) != "" {
			done[load{r.At, r.Case}] = true
			attempt = max(attempt, r.Attempt+1)
		}
	}
	gpus := gpusByHost(targets)
	lacksLoad := func(t suite.Target) bool {
		loads := p.loadsOf(device.ClassOf(t.Kind), len(gpus[t.Host]))
		return slices.ContainsFunc(loads, func(name string) bool { return !done[load{t.At(), name}] })
	}
	finished := func(t suite.Target) bool {
		if device.ClassOf(t.Kind) == device.ClassGPU {
			return !slices.ContainsFunc(gpus[t.Host], lacksLoad)
		}
		return !lacksLoad(t)
	}
	return slices.DeleteFunc(slices.Clone(targets), finished), attempt
}

// Next returns one step at a time.
func (p *Plan) Next([]record.Record) []suite.Case {
	if p.Remaining() == 0 {
		return nil
	}
	p.taken++
	return []suite.Case{step{p, p.taken}}
}

// Remaining counts steps.
func (p *Plan) Remaining() int { return p.steps - p.taken }

// enqueue holds a record for the next step to return.
func (p *Plan) enqueue(r record.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.Attempt = p.attempt
	p.pending = append(p.pending, r)
}

// start prepares all devices, and starts them together. A device that takes over minPrepareTime to prepare starts late, by itself.
func (p *Plan) start(ctx context.Context, workers *cluster.Pool) {
	// The health suite reads the log itself, and without sudo.
	if !p.isHealthLoad() {
		p.logs = openKernelLogs(ctx, workers, p.sessions)
	}
	var preparing, burning sync.WaitGroup
	for _, s := range p.sessions {
		preparing.Add(1)
		burning.Go(func() { s.run(ctx, workers.Owner(s.at.Host, s.at.Device), preparing.Done) })
	}
	prepared := make(chan struct{})
	go func() {
		preparing.Wait()
		close(prepared)
		burning.Wait()
		close(p.ended)
	}()
	select {
	case <-prepared:
	case <-time.After(minPrepareTime):
	}
	p.began = time.Now()
	if p.isHealthLoad() {
		left := time.Until(p.Deadline)
		p.length = min(max(left-min(left/8, maxOverrun), Shortest), p.Duration)
	}
	close(p.ready)
}

// A step is a part of the burn-in's time, counted from 1. The last one lasts until every device has finished.
type step struct {
	*Plan
	number int
}

func (step) At() record.Place  { return record.Place{} }
func (step) SetsOwnDeadlines() {}

// Unfinished returns no records. Run never fails, since each device records its own errors.
func (step) Unfinished(string) []record.Record { return nil }

func (s step) Title() string {
	passed := (s.Duration / time.Duration(s.steps) * time.Duration(s.number-1)).Round(time.Second)
	return fmt.Sprintf("burn-in, %v of %v", passed, s.Duration)
}

func (s step) Run(ctx context.Context, workers *cluster.Pool) ([]record.Record, error) {
	if s.number == 1 {
		s.start(ctx, workers)
	}
	var due <-chan time.Time
	length := s.length / time.Duration(s.steps)
	if s.number < s.steps {
		// Gather half a step after the step's end, so that the windows which end at that moment on different devices are all in.
		due = time.After(time.Until(s.began.Add(length*time.Duration(s.number) + length/2)))
	}
	select {
	case <-due:
	case <-s.ended:
	}
	records := s.gather(ctx)
	// The stage stops after an interrupted step, so this one must return all of the devices' remaining records.
	if ctx.Err() != nil {
		<-s.ended
		records = append(records, s.gather(ctx)...)
	}
	return records, nil
}

// gather returns the pending records in the order of the devices.
func (p *Plan) gather(ctx context.Context) []record.Record {
	p.mu.Lock()
	records := p.pending
	p.pending = nil
	p.mu.Unlock()
	slices.SortStableFunc(records, func(a, b record.Record) int { return p.position[a.At] - p.position[b.At] })
	if p.logs != nil {
		p.logs.annotate(ctx, records)
	}
	return records
}
