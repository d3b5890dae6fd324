package cuda

import "ridgeline/internal/backend/cuda/driver"

// capture adds one step, which launches as a CUDA graph what queue puts on the stream that it is given.
// It does not call queue if the builder has an error.
func (b *builder) capture(queue func(driver.Stream)) {
	stream, err := b.context.StreamCreate(driver.StreamNonBlocking)
	if err != nil {
		b.check(err)
		return
	}
	b.onRelease(func() { _ = b.context.StreamDestroy(stream) })
	if b.err != nil {
		return
	}
	// The relaxed mode is the one that lets the goroutine change threads, and a library load its code.
	if err := b.context.StreamBeginCapture(stream, driver.StreamCaptureModeRelaxed); err != nil {
		b.check(err)
		return
	}
	queue(stream)
	exec := b.endCapture(stream)
	b.addStep(func() error { return b.context.GraphLaunch(exec, driver.DefaultStream) })
}

// endCapture returns the stream's capture, ready to launch until the builder is released.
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
