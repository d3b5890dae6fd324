package pool

import (
	"sync"
	"sync/atomic"
	"time"

	"ridgeline/internal/backend/cpu/simd"
)

// padding keeps neighbouring fields out of each other's cache line, and its prefetched twin.
type padding [128]byte

// A counter only rises, and threads wait for it to reach a value.
type counter struct {
	_        padding
	value    atomic.Int64
	sleepers atomic.Int32
	// patience is the time.Duration that a waiter spins before it sleeps. A change restarts the wait.
	patience atomic.Int64
	_        padding
	mutex    sync.Mutex
	raised   sync.Cond
}

func newCounter(patience time.Duration) *counter {
	c := new(counter)
	c.spinFor(patience)
	c.raised.L = &c.mutex
	return c
}

func (c *counter) spinFor(patience time.Duration) { c.patience.Store(int64(patience)) }

// arrive adds one, and returns the value that ends this round of so many arrivals.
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

// spin never yields: on a busy machine, each yield would give a whole time slice away.
func (c *counter) spin(end int64) (reached bool) {
	const pollsPerClockRead = 64
	var start time.Time
	var patience time.Duration
	for {
		for range pollsPerClockRead {
			if c.value.Load() >= end {
				return true
			}
			simd.Pause()
		}
		if current := time.Duration(c.patience.Load()); current != patience {
			start, patience = time.Now(), current
		}
		if time.Since(start) > patience {
			return false
		}
	}
}
