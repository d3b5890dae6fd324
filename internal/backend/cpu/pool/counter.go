package pool

import (
	"sync"
	"sync/atomic"
	"time"

	"ridgeline/internal/backend/cpu/simd"
)

// padding keeps neighbouring fields out of each other's cache line, and the adjacent line that is prefetched with it.
type padding [128]byte

// A counter counts threads' arrivals, and lets threads wait for a round of them to end. A waiter first spins, and then sleeps.
type counter struct {
	_        padding
	value    atomic.Int64
	sleepers atomic.Int32
	// spinTime is the time.Duration that a waiter spins before it sleeps. A change restarts the wait.
	spinTime atomic.Int64
	_        padding
	mutex    sync.Mutex
	raised   sync.Cond
}

func newCounter(spinTime time.Duration) *counter {
	c := new(counter)
	c.spinFor(spinTime)
	c.raised.L = &c.mutex
	return c
}

func (c *counter) spinFor(spinTime time.Duration) { c.spinTime.Store(int64(spinTime)) }

// arrive counts one arrival, and returns the count at which the current round ends. round is the number of arrivals in a round.
func (c *counter) arrive(round int64) (end int64) {
	value := c.value.Add(1)
	end = (value + round - 1) / round * round
	if value == end && c.sleepers.Load() > 0 {
		c.mutex.Lock()
		c.raised.Broadcast()
		c.mutex.Unlock()
	}
	return end
}

// await returns once the counter has reached the end of a round.
func (c *counter) await(end int64) {
	if c.spin(end) {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.sleepers.Add(1)
	for c.value.Load() < end {
		c.raised.Wait()
	}
	c.sleepers.Add(-1)
}

// spin polls for up to spinTime, and reports whether the counter reached end.
// It never yields: on a busy machine, each yield would give a whole time slice away.
func (c *counter) spin(end int64) (reached bool) {
	const pollsPerClockRead = 64
	var start time.Time
	var spinTime time.Duration
	for {
		for range pollsPerClockRead {
			if c.value.Load() >= end {
				return true
			}
			simd.Pause()
		}
		if current := time.Duration(c.spinTime.Load()); current != spinTime {
			start = time.Now()
			spinTime = current
		}
		if time.Since(start) > spinTime {
			return false
		}
	}
}
