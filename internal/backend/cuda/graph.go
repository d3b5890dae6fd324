package cuda

import "ridgeline/internal/backend/cuda/driver"

// capture calls queue with a stream that is being captured into a CUDA graph, and adds one step that launches the graph.
// It does not call queue if the builder has an error.
func (b *builder) capture(queue func(driver.Stream)) {
	stream := b.ownStream()
	if b.err != nil {
		return
	}
	// Only the relaxed mode lets the goroutine change threads during the capture, and lets a library load its kernels.
	if err := b.context.StreamBeginCapture(stream, driver.StreamCaptureModeRelaxed); err != nil {
		b.check(err)
		return
	}
	queue(stream)
	exec := b.endCapture(stream)
	b.addStep(func() error { return b.context.GraphLaunch(exec, driver.DefaultStream) })
}

// captureBranches is capture for a graph with several concurrent branches. It calls queue once for each, with that branch's stream.
func (b *builder) captureBranches(branches int, queue func(branch int, stream driver.Stream)) {
	event, err := b.context.EventCreate(driver.EventDisableTiming)
	if err != nil {
		b.check(err)
		return
	}
	defer b.context.EventDestroy(event)
	follow := func(first, then driver.Stream) {
		b.check(b.context.EventRecord(event, first))
		b.check(b.context.StreamWaitEvent(then, event))
	}
	others := make([]driver.Stream, branches-1)
	for i := range others {
		others[i] = b.ownStream()
	}
	b.capture(func(origin driver.Stream) {
		for _, stream := range others {
			follow(origin, stream)
		}
		queue(0, origin)
		for i, stream := range others {
			queue(i+1, stream)
			follow(stream, origin)
		}
	})
}

// ownStream returns a non-blocking stream that lasts until release.
func (b *builder) ownStream() driver.Stream {
	stream, err := b.context.StreamCreate(driver.StreamNonBlocking)
	b.check(err)
	if err == nil {
		b.onRelease(func() { _ = b.context.StreamDestroy(stream) })
	}
	return stream
}

// endCapture ends a stream's capture and instantiates the graph, which lasts until the builder is released.
func (b *builder) endCapture(stream driver.Stream) driver.GraphExec {
	graph, err := b.context.StreamEndCapture(stream)
	b.check(err)
	if graph == 0 {
		return 0
	}
	defer b.context.GraphDestroy(graph)
	exec, err := b.context.GraphInstantiate(graph)
	b.check(err)
	if exec != 0 {
		b.onRelease(func() { _ = b.context.GraphExecDestroy(exec) })
	}
	return exec
}
