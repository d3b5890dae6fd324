package driver

import "unsafe"

// A Graph is a CUgraph.
type Graph uintptr

// A GraphExec is a CUgraphExec: a graph that is ready to launch.
type GraphExec uintptr

// A CaptureMode is a CUstreamCaptureMode, which says what calls are forbidden during a capture.
type CaptureMode int32

const (
	// StreamCaptureModeThreadLocal forbids unsafe calls on the capturing thread alone, which must end the capture too.
	StreamCaptureModeThreadLocal CaptureMode = 1
	// StreamCaptureModeRelaxed forbids none, and lets any thread end the capture.
	StreamCaptureModeRelaxed CaptureMode = 2
)

// StreamBeginCapture makes a stream record its work, in place of running it.
func (c *Context) StreamBeginCapture(stream Stream, mode CaptureMode) error {
	return c.Call(library, "cuStreamBeginCapture_v2", uintptr(stream), uintptr(mode))
}

// StreamEndCapture returns what a stream has recorded.
func (c *Context) StreamEndCapture(stream Stream) (graph Graph, err error) {
	err = c.Call(library, "cuStreamEndCapture", uintptr(stream), uintptr(unsafe.Pointer(&graph)))
	return graph, err
}

// GraphDestroy frees a graph. What was instantiated from it stays valid.
func (c *Context) GraphDestroy(graph Graph) error {
	return c.Call(library, "cuGraphDestroy", uintptr(graph))
}

// GraphInstantiate makes a graph ready to launch.
func (c *Context) GraphInstantiate(graph Graph) (exec GraphExec, err error) {
	err = c.Call(library, "cuGraphInstantiateWithFlags", uintptr(unsafe.Pointer(&exec)), uintptr(graph), noFlags)
	return exec, err
}

// GraphExecDestroy frees what GraphInstantiate returned.
func (c *Context) GraphExecDestroy(exec GraphExec) error {
	return c.Call(library, "cuGraphExecDestroy", uintptr(exec))
}

// GraphUpload sends a graph to the device, which its first launch would otherwise do.
func (c *Context) GraphUpload(exec GraphExec, stream Stream) error {
	return c.Call(library, "cuGraphUpload", uintptr(exec), uintptr(stream))
}

// GraphLaunch queues a graph.
func (c *Context) GraphLaunch(exec GraphExec, stream Stream) error {
	return c.Call(library, "cuGraphLaunch", uintptr(exec), uintptr(stream))
}
