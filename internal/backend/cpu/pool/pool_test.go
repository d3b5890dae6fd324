package pool

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"ridgeline/internal/inventory"
)

// start returns a pool of the given size. Its threads share CPUs if there are too few.
func start(t *testing.T, threads int) *Pool {
	allowed := inventory.Affinity()
	p := New(slices.Repeat(allowed, threads)[:threads])
	t.Cleanup(p.Close)
	return p
}

func TestBarrierSeparatesPhases(t *testing.T) {
	for _, threads := range []int{1, 2, 5} {
		p := start(t, threads)
		phases := make([]int, threads)
		err := p.Run(func(thread int) {
			for phase := 1; phase <= 10; phase++ {
				phases[thread] = phase
				p.Barrier()
				if slices.Min(phases) != phase || slices.Max(phases) != phase {
					t.Errorf("in phase %d, thread %d saw %v", phase, thread, phases)
				}
				p.Barrier()
			}
		})
		if err != nil || slices.Min(phases) != 10 {
			t.Errorf("%d threads reached %v, with error %v", threads, phases, err)
		}
	}
}

func TestConcurrentRunsOnOneProc(t *testing.T) {
	p := start(t, 3)
	counts := make([]int, 3)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 10 {
				p.Run(func(thread int) { counts[thread]++ })
			}
		})
	}
	callers.Wait()
	if !slices.Equal(counts, []int{40, 40, 40}) {
		t.Errorf("the threads ran %v jobs", counts)
	}
}

func TestIdleWorkersSleepAndWake(t *testing.T) {
	p, runs := start(t, 2), 0
	for round := 1; round <= 3; round++ {
		p.Run(func(thread int) {
			if thread == 1 {
				runs++
			}
		})
		if runs != round {
			t.Fatalf("the worker ran %d jobs of %d", runs, round)
		}
		if round == 2 {
			p.Park()
		}
		for deadline := time.Now().Add(10 * time.Second); p.started.sleepers.Load() == 0; time.Sleep(defaultIdleSpin) {
			if time.Now().After(deadline) {
				t.Fatal("the worker never slept")
			}
		}
	}
}

func TestOnlyThePoolsThreadsArePinned(t *testing.T) {
	allowed := inventory.Affinity()
	if !inventory.CanPin || len(allowed) < 2 {
		t.Skip("pinning does not show on this machine")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	unpinned := func(who string) {
		if got := inventory.Affinity(); !slices.Equal(got, allowed) {
			t.Errorf("%s is confined to %v", who, got)
		}
	}
	others := func() {
		var all, locked sync.WaitGroup
		locked.Add(8)
		for range 8 {
			all.Go(func() {
				runtime.LockOSThread() // each takes a thread of its own, so Go must start new ones
				defer runtime.UnlockOSThread()
				unpinned("another goroutine")
				locked.Done()
				locked.Wait()
			})
		}
		all.Wait()
	}

	p := start(t, 2)
	unpinned("the caller of New")
	job := func(thread int) {
		got := inventory.Affinity()
		if !slices.Equal(got, allowed[thread:thread+1]) || thread > 0 && inventory.OnMainThread() {
			t.Errorf("thread %d runs on %v, or on the main thread", thread, got)
		}
		others()
	}
	p.Launch(job)
	unpinned("the caller of Launch")
	p.Time(func() error {
		unpinned("a body that has not launched")
		return errors.Join(p.Launch(job), p.Launch(job))
	})
	unpinned("the caller of Time")
	p.Close()
	others()
}

func TestTimeCoversTheWork(t *testing.T) {
	const delay = 5 * time.Millisecond
	p := start(t, 2)
	failure := errors.New("planted")
	took, err := p.Time(func() error {
		p.Launch(func(thread int) { time.Sleep(time.Duration(thread) * delay) })
		return failure
	})
	if took < delay || err != failure {
		t.Errorf("took %v with error %v", took, err)
	}
}

func TestClosedPoolRefusesJobs(t *testing.T) {
	p := start(t, 2)
	p.Close()
	if err := p.Run(func(int) { t.Error("the job ran") }); err != ErrClosed {
		t.Errorf("got %v", err)
	}
}

func TestShareCoversTheRangeEvenly(t *testing.T) {
	for _, n := range []int{0, 1, 15, 16, 17, 1009, 1<<55 + 3} {
		for _, parts := range []int{1, 2, 7, 384} {
			const grain = 16
			next := 0
			for i := range parts {
				lo, hi := Share(n, grain, i, parts)
				if lo != next || hi < lo || hi%grain != 0 && hi != n || hi-lo > n/parts+2*grain {
					t.Fatalf("part %d of %d of %d is [%d, %d)", i, parts, n, lo, hi)
				}
				next = hi
			}
			if next != n {
				t.Errorf("%d parts cover %d of %d", parts, next, n)
			}
		}
	}
	if got := Imbalance(3, 1, 2); got != 4.0/3 {
		t.Errorf("3 rows on 2 threads have imbalance %v", got)
	}
}
