package cuda

import (
	"cmp"
	"time"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// A graphCache holds each rank's CUDA graph of a fixed number of calls of the communicator's rotation.
type graphCache struct {
	calls int
	execs map[*ncclRank]driver.GraphExec
}

// A rotation is one collective, prepared once for each slot. A slot is a part of the buffers, and successive calls use successive
// slots, so that none finds its data in a cache. The rotation is kept between samples, since preparing it again would make ranks start
// late.
type rotation struct {
	collective device.Collective
	bySlot     []func() error
}

// queue queues the given number of calls, in each slot in turn.
func (r rotation) queue(calls int) error {
	for i := range calls {
		if err := r.bySlot[i%len(r.bySlot)](); err != nil {
			return err
		}
	}
	return nil
}

// bindRotation prepares a collective in each slot, unless the communicator's rotation is already that collective.
func (c *communicator) bindRotation(collective device.Collective, slots int) error {
	if c.rotation.collective == collective && len(c.rotation.bySlot) == slots {
		return nil
	}
	c.freeGraphs()
	c.rotation = rotation{collective: collective}
	for slot := range slots {
		queue, err := c.bind(collective.InSlot(slot))
		if err != nil {
			return err
		}
		c.rotation.bySlot = append(c.rotation.bySlot, queue)
	}
	return nil
}

// Run makes one call of a collective, and waits for it. NCCL does not say which algorithm it chose, so the name is "".
func (c *communicator) Run(collective device.Collective) (string, error) {
	queue, err := c.bind(collective)
	if err != nil {
		return "", err
	}
	if err := queue(); err != nil {
		return "", err
	}
	return "", c.forEachRank((*ncclRank).wait)
}

// Time returns how long the given number of calls take on each rank of this process. Unlike Device.Time, it does not hold the stream
// while it queues them: NCCL may wait for the GPU while it connects to a new peer.
func (c *communicator) Time(collective device.Collective, calls, slots int) ([]time.Duration, error) {
	if err := c.bindRotation(collective, slots); err != nil {
		return nil, err
	}
	queueSample := func() error { return c.rotation.queue(calls) }
	if c.Replays > 0 {
		if err := c.captureGraphs(calls); err != nil {
			return nil, err
		}
		queueSample = func() error { return repeat(c.Replays, c.launchGraphs) }
	}
	if err := c.forEachRank(func(r *ncclRank) error { return r.context.EventRecord(r.start, r.stream) }); err != nil {
		return nil, err
	}
	if err := queueSample(); err != nil {
		return nil, err
	}
	if err := c.forEachRank(func(r *ncclRank) error { return r.context.EventRecord(r.stop, r.stream) }); err != nil {
		return nil, err
	}
	var totals []time.Duration
	for _, r := range c.ranks {
		if err := r.wait(); err != nil {
			return nil, err
		}
		nanoseconds, err := r.context.EventElapsedTime(r.start, r.stop)
		if err != nil {
			return nil, err
		}
		totals = append(totals, time.Duration(nanoseconds/float64(max(c.Replays, 1))))
	}
	return totals, nil
}

func (r *ncclRank) wait() error { return r.waitForStream(r.stream) }

// waitForStream waits for a stream that has NCCL's work on it. It polls rather than blocks: if a peer has died the stream
// never finishes, and only ncclCommGetAsyncError reports that.
func (r *ncclRank) waitForStream(stream driver.Stream) error {
	const pollsPerErrorCheck = 1024
	for polls := 1; ; polls++ {
		if err := r.context.StreamQuery(stream); !driver.HasResult(err, driver.ErrorNotReady) {
			return err
		}
		if polls%pollsPerErrorCheck == 0 {
			if err := cmp.Or(r.world.AsyncError(), r.group.AsyncError()); err != nil {
				return err
			}
		}
	}
}

// captureGraphs gives every rank a graph of the given number of calls of the rotation, unless it has that graph already.
func (c *communicator) captureGraphs(calls int) error {
	if c.graphs.calls == calls {
		return nil
	}
	c.freeGraphs()
	c.graphs = graphCache{calls: calls, execs: map[*ncclRank]driver.GraphExec{}}
	for _, r := range c.ranks {
		// The mode is thread-local because NCCL's own threads go on using the GPU.
		if err := r.context.StreamBeginCapture(r.stream, driver.StreamCaptureModeThreadLocal); err != nil {
			return err
		}
	}
	if err := c.rotation.queue(calls); err != nil {
		return err
	}
	graphs := make([]driver.Graph, len(c.ranks))
	for i, r := range c.ranks {
		var err error
		if graphs[i], err = r.context.StreamEndCapture(r.stream); err != nil {
			return err
		}
	}
	for i, r := range c.ranks {
		exec, err := r.context.GraphInstantiate(graphs[i])
		_ = r.context.GraphDestroy(graphs[i])
		if err != nil {
			return err
		}
		c.graphs.execs[r] = exec
	}
	return nil
}

func (c *communicator) launchGraphs() error {
	return c.forEachRank(func(r *ncclRank) error { return r.context.GraphLaunch(c.graphs.execs[r], r.stream) })
}

func (c *communicator) freeGraphs() {
	for r, exec := range c.graphs.execs {
		_ = r.context.GraphExecDestroy(exec) // it fails only in a context that is already lost
	}
	c.graphs = graphCache{}
}

// Max returns the largest value that any process of the job passes in. Every process must call it.
func (c *communicator) Max(value float64) (float64, error) {
	if c.hasEveryRank() {
		return value, nil
	}
	for _, r := range c.ranks {
		*r.hostScalar = value
		if err := r.context.MemcpyHtoDAsync(r.scalar.address, unsafe.Pointer(r.hostScalar), r.scalar.bytes(), r.stream); err != nil {
			return value, err
		}
	}
	err := c.inGroupCall(func(r *ncclRank) error {
		return r.world.AllReduce(r.scalar.address, r.scalar.address, 1, ncclType(device.F64), ncclRedOp(device.Max), r.stream)
	})
	if err != nil {
		return value, err
	}
	first := c.ranks[0]
	err = first.context.MemcpyDtoHAsync(unsafe.Pointer(first.hostScalar), first.scalar.address, first.scalar.bytes(), first.stream)
	if err != nil {
		return value, err
	}
	err = c.forEachRank((*ncclRank).wait)
	return *first.hostScalar, err
}
