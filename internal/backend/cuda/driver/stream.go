package driver

import "unsafe"

// A Stream is a CUstream.
type Stream uintptr

// DefaultStream is the legacy default stream.
const DefaultStream Stream = 0

// StreamFlags are CUstream_flags.
type StreamFlags uint32

// StreamNonBlocking makes a stream that does not synchronize with the default one.
const StreamNonBlocking StreamFlags = 1

// StreamCreate makes a stream.
func (c *Context) StreamCreate(flags StreamFlags) (stream Stream, err error) {
	err = c.Call(library, "cuStreamCreate", uintptr(unsafe.Pointer(&stream)), uintptr(flags))
	return stream, err
}

// StreamDestroy frees a stream once its work is done.
func (c *Context) StreamDestroy(stream Stream) error {
	return c.Call(library, "cuStreamDestroy_v2", uintptr(stream))
}

// StreamSynchronize waits for a stream's work.
func (c *Context) StreamSynchronize(stream Stream) error {
	return c.Call(library, "cuStreamSynchronize", uintptr(stream))
}

// StreamQuery fails with ErrorNotReady while a stream has work left.
func (c *Context) StreamQuery(stream Stream) error {
	return c.Call(library, "cuStreamQuery", uintptr(stream))
}

// StreamWaitEvent makes a stream's later work wait for the event's latest record.
func (c *Context) StreamWaitEvent(stream Stream, event Event) error {
	return c.Call(library, "cuStreamWaitEvent", uintptr(stream), uintptr(event), noFlags)
}

// An Event is a CUevent.
type Event uintptr

// EventFlags are CUevent_flags.
type EventFlags uint32

const (
	EventDefault       EventFlags = 0
	EventDisableTiming EventFlags = 2
)

// EventRecordFlags are CUevent_record_flags.
type EventRecordFlags uint32

const (
	EventRecordDefault EventRecordFlags = 0
	// EventRecordExternal, during a capture, makes the record a node of the graph, so that the event can be timed.
	EventRecordExternal EventRecordFlags = 1
)

// EventCreate makes an event.
func (c *Context) EventCreate(flags EventFlags) (event Event, err error) {
	err = c.Call(library, "cuEventCreate", uintptr(unsafe.Pointer(&event)), uintptr(flags))
	return event, err
}

// EventDestroy frees an event.
func (c *Context) EventDestroy(event Event) error {
	return c.Call(library, "cuEventDestroy_v2", uintptr(event))
}

// EventRecord queues a record of the event.
func (c *Context) EventRecord(event Event, stream Stream) error {
	return c.Call(library, "cuEventRecord", uintptr(event), uintptr(stream))
}

// EventRecordWithFlags is EventRecord for a stream that may be being captured.
func (c *Context) EventRecordWithFlags(event Event, stream Stream, flags EventRecordFlags) error {
	return c.Call(library, "cuEventRecordWithFlags", uintptr(event), uintptr(stream), uintptr(flags))
}

// EventSynchronize waits for the event's latest record.
func (c *Context) EventSynchronize(event Event) error {
	return c.Call(library, "cuEventSynchronize", uintptr(event))
}

// EventElapsedTime returns the time between two finished records.
func (c *Context) EventElapsedTime(start, stop Event) (nanoseconds float64, err error) {
	var milliseconds float32
	err = c.Call(library, "cuEventElapsedTime", uintptr(unsafe.Pointer(&milliseconds)), uintptr(start), uintptr(stop))
	return float64(milliseconds) * 1e6, err
}
