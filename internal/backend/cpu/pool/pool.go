// Package pool runs one function on every thread of a set of pinned threads.
//
// The caller is thread 0, pinned only while it works. A caller that merely waited would either take a core from
// a worker or add a wake-up to every launch.
package pool

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/inventory"
)

const (
	// defaultIdleSpin is how long an idle worker spins before it sleeps. That is longer than the gap between two samples, and short
	// enough that an idle pool costs nothing.
	defaultIdleSpin = time.Millisecond
	// wakeTime is ample for Go to wake one worker. It wakes them one after another, so during a job the first
	// must spin until the last is up, or they would never all be awake together.
	wakeTime = 200 * time.Microsecond
)

// A Job is one thread's part of the work.
type Job func(thread int)

// A Pool has one thread on each of its CPUs.
type Pool struct {
	cpus      []int
	inherited []int
	pinError  error
	// busySpin and idleSpin are how long a waiting thread spins during a job and between jobs.
	busySpin, idleSpin time.Duration

	jobMutex                   sync.Mutex // held for the length of a job
	job                        Job        // nil makes the workers exit
	started, finished, barrier *counter
	workers                    sync.WaitGroup
	closed                     bool

	timing *timing // set during Time
}

// A timing is the state of one call of Time.
type timing struct {
	pinned bool          // the caller is pinned and the workers are awake
	setup  time.Duration // how long that took
}

// New starts a pool on CPUs from the caller's affinity mask.
// If a CPU is listed twice, no thread spins, since it might keep the thread that it waits for off that CPU.
func New(cpus []int) *Pool {
	p := &Pool{cpus: cpus, inherited: inventory.Affinity()}
	distinct := slices.Compact(slices.Sorted(slices.Values(cpus)))
	if len(distinct) == len(cpus) {
		p.idleSpin = defaultIdleSpin
		p.busySpin = defaultIdleSpin + time.Duration(len(cpus))*wakeTime
	}
	p.started = newCounter(0)
	p.finished = newCounter(p.busySpin)
	p.barrier = newCounter(p.busySpin)
	pinned := make(chan error)
	p.pinError = p.pinCaller()
	p.unpin()
	for thread := 1; thread < len(cpus); thread++ {
		p.workers.Go(func() { p.work(thread, pinned) })
		if err := <-pinned; err != nil {
			p.pinError = err
		}
	}
	return p
}

// Threads returns the number of threads, the caller's included.
func (p *Pool) Threads() int { return len(p.cpus) }

// PinError is why the threads run unpinned, or nil.
func (p *Pool) PinError() error { return p.pinError }

// ErrClosed is the result of running a job after Close.
var ErrClosed = errors.New("the CPU device is closed")

// Run calls job on every thread and waits for them all. It is safe for concurrent use.
func (p *Pool) Run(job Job) error {
	p.pinCaller()
	defer p.unpin()
	return p.dispatch(job)
}

// Launch is Run for a kernel. Within Time, the caller stays pinned from one launch to the next.
func (p *Pool) Launch(job Job) error {
	current := p.timing
	if current == nil {
		return p.Run(job)
	}
	if !current.pinned {
		start := time.Now()
		p.pinCaller()
		current.pinned = true
		if err := p.dispatch(func(int) {}); err != nil {
			return err
		}
		current.setup = time.Since(start)
	}
	return p.dispatch(job)
}

// Time returns how long body takes, less the time to pin the caller and wake the workers. Both happen only at body's first
// Launch, so a body that only calls a library runs with the full affinity mask, and with the pool asleep.
// Body must call Launch on its own goroutine.
func (p *Pool) Time(body func() error) (time.Duration, error) {
	current := new(timing)
	p.timing = current
	defer func() {
		p.timing = nil
		if current.pinned {
			p.unpin()
		}
	}()
	start := time.Now()
	err := body()
	return time.Since(start) - current.setup, err
}

// Barrier, within a job, waits until every thread has called it.
func (p *Pool) Barrier() { p.barrier.await(p.barrier.arrive(int64(len(p.cpus)))) }

// Park sends idle workers to sleep at once, leaving their CPUs to a library's threads.
func (p *Pool) Park() { p.started.spinFor(0) }

// Close ends the workers.
func (p *Pool) Close() {
	p.jobMutex.Lock()
	defer p.jobMutex.Unlock()
	p.closed = true
	p.job = nil
	p.started.arrive(1)
	p.workers.Wait()
}

func (p *Pool) dispatch(job Job) error {
	p.jobMutex.Lock()
	defer p.jobMutex.Unlock()
	if p.closed {
		return ErrClosed
	}
	p.started.spinFor(p.busySpin)
	defer p.started.spinFor(p.idleSpin)
	p.job = job
	p.started.arrive(1)
	job(0)
	p.finished.await(p.finished.arrive(int64(len(p.cpus))))
	return nil
}

// pinCaller makes the caller thread 0.
func (p *Pool) pinCaller() error {
	// A spinning thread holds one of the Go scheduler's GOMAXPROCS slots. Each thread needs its own, and the rest of the program needs
	// another.
	if runtime.GOMAXPROCS(0) <= len(p.cpus) {
		runtime.GOMAXPROCS(len(p.cpus) + 1)
	}
	return p.pin(0)
}

// pin binds the calling goroutine to a thread's CPU.
// It locks the OS thread first: Go starts no thread from a locked one, so none inherits the narrow mask.
func (p *Pool) pin(thread int) error {
	runtime.LockOSThread()
	return inventory.SetAffinity(p.cpus[thread])
}

// unpin undoes pin. A thread that cannot get its mask back stays locked, and so runs no other goroutine.
func (p *Pool) unpin() {
	if inventory.SetAffinity(p.inherited...) == nil {
		runtime.UnlockOSThread()
	}
}

// work is the loop of one worker. It first reports on pinned whether it could be pinned.
func (p *Pool) work(thread int, pinned chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if inventory.OnMainThread() {
		// A worker must not pin the main thread, whose affinity other programs take for the process's. Start a replacement, and hold
		// this thread until that has locked another.
		relay := make(chan error)
		p.workers.Go(func() { p.work(thread, relay) })
		pinned <- <-relay
		return
	}
	pinned <- p.pin(thread)
	defer p.unpin()
	for round := int64(1); ; round++ {
		p.started.await(round)
		if p.job == nil {
			return
		}
		p.job(thread)
		p.finished.arrive(int64(len(p.cpus)))
	}
}
