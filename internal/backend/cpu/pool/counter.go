package pool

import (
	"sync"
	"sync/atomic"
	"time"

	"ridgeline/internal/backend/cpu/simd"
)

// spinLimit outlasts the gap between two samples, and is short enough that an idle pool costs nothing.
const spinLimit = time.Millisecond

// padding keeps neighbouring fields out of each other's cache line, and its prefetched twin.
type padding [128]byte

// A counter only rises, and threads wait for it to reach a value.
type counter struct {
	_        padding
	value    atomic.Int64
	sleepers atomic.Int32
	// drowsy cuts spinning short.
	drowsy atomic.Bool
	_      padding
	mutex  sync.Mutex
	raised sync.Cond
}

func newCounter() *counter {
	c := new(counter)
	c.raised.L = &c.mutex
	return c
}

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
	for !c.drowsy.Load() {
		for range pollsPerClockRead {
			if c.value.Load() >= end {
				return true
			}
			simd.Pause()
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > spinLimit {
			break
		}
	}
	return false
}
