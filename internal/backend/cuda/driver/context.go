package driver

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"ridgeline/internal/backend/cuda/dynlib"
)

// A Context is a device's primary context, which is the one that the math libraries use too.
//
// A context is current on an OS thread, and a goroutine moves between threads. So every method makes the context current
// before its call, which costs far less than the call itself.
type Context struct {
	// WrapError, if set, may add to the error of any call that fails in the context.
	WrapError func(error) error

	device Device
	handle uintptr
	// begun and ended count the calls.
	begun, ended atomic.Uint64
}

// Progress returns how many calls in the context have returned, and whether another is under way.
func (c *Context) Progress() (ended uint64, inCall bool) {
	ended = c.ended.Load()
	return ended, c.begun.Load() > ended
}

// RetainPrimaryContext returns the device's primary context, which the caller must Release.
func (d Device) RetainPrimaryContext() (*Context, error) {
	c := &Context{device: d}
	if err := library.Call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&c.handle)), uintptr(d)); err != nil {
		return nil, err
	}
	return c, nil
}

// Release undoes RetainPrimaryContext.
func (c *Context) Release() error {
	return library.Call("cuDevicePrimaryCtxRelease_v2", uintptr(c.device))
}

// Do runs f on a thread on which the context is current.
func (c *Context) Do(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c.begun.Add(1)
	defer c.ended.Add(1)
	if err := library.Call("cuCtxSetCurrent", c.handle); err != nil {
		return err
	}
	err := f()
	if err != nil && c.WrapError != nil {
		return c.WrapError(err)
	}
	return err
}

// Call calls a function of another library with the context current. It has dynlib.Library.Call's rule for pointer arguments.
//
//go:uintptrescapes
func (c *Context) Call(l *dynlib.Library, function string, args ...uintptr) error {
	return c.Do(func() error { return l.Call(function, args...) })
}

// Synchronize waits for all the work in the context.
func (c *Context) Synchronize() error { return c.Call(library, "cuCtxSynchronize") }

// EnablePeerAccess lets kernels and copies in c reach the peer's memory directly.
func (c *Context) EnablePeerAccess(peer *Context) error {
	return c.Call(library, "cuCtxEnablePeerAccess", peer.handle, noFlags)
}

// DisablePeerAccess undoes EnablePeerAccess.
func (c *Context) DisablePeerAccess(peer *Context) error {
	return c.Call(library, "cuCtxDisablePeerAccess", peer.handle)
}
