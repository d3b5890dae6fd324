package cuda

import "unsafe"

// capture adds one step, which replays as a graph what queue puts on the stream that it is given.
func (b *binding) capture(queue func(stream uintptr)) {
	// The relaxed mode is the one that lets the goroutine change threads, and a library load its code.
	const nonBlocking, relaxed = 1, 2 // CU_STREAM_NON_BLOCKING, CU_STREAM_CAPTURE_MODE_RELAXED
	var stream uintptr
	if b.fail(b.call(driver, "cuStreamCreate", uintptr(unsafe.Pointer(&stream)), nonBlocking)); stream == 0 {
		return
	}
	b.releases = append(b.releases, func() { _ = b.call(driver, "cuStreamDestroy_v2", stream) })
	if b.err != nil {
		return
	}
	if b.fail(b.call(driver, "cuStreamBeginCapture_v2", stream, relaxed)); b.err != nil {
		return
	}
	queue(stream)
	executable := b.endCapture(stream)
	b.steps = append(b.steps, func() error { return b.call(driver, "cuGraphLaunch", executable, 0) })
}

// endCapture returns the stream's capture, ready to launch until the binding is released.
func (b *binding) endCapture(stream uintptr) (executable uintptr) {
	var graph uintptr
	if b.fail(b.call(driver, "cuStreamEndCapture", stream, uintptr(unsafe.Pointer(&graph)))); graph == 0 {
		return 0
	}
	defer b.call(driver, "cuGraphDestroy", graph)
	if b.fail(b.call(driver, "cuGraphInstantiateWithFlags", uintptr(unsafe.Pointer(&executable)), graph, 0)); executable != 0 {
		b.releases = append(b.releases, func() { _ = b.call(driver, "cuGraphExecDestroy", executable) })
	}
	return executable
}
