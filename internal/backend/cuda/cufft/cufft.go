// Package cufft is the part of cuFFT that Ridgeline uses. Names follow cufft.h.
package cufft

import (
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/dynlib"
)

var library = &dynlib.Library{
	Title:    "cuFFT",
	Files:    []string{"libcufft.so.12", "libcufft.so.11"},
	InPython: true,
	Remedy:   dynlib.ToolkitRemedy,
}

// Load returns a *device.UnavailableError if cuFFT is missing or broken.
func Load() error { return library.Load() }

// Path loads the library, and returns its file.
func Path() (string, error) { return library.Path("cufftCreate") }

// Version returns the library's name and version.
func Version() string { return library.ToolkitVersion("cufftGetProperty") }

// A Plan is a cufftHandle, with the context that its calls are made in.
type Plan struct {
	context *driver.Context
	handle  int32
}

// Create makes an empty plan, which the caller must Destroy.
func Create(context *driver.Context) (*Plan, error) {
	p := &Plan{context: context}
	create := func() error { return context.Call(library, "cufftCreate", uintptr(unsafe.Pointer(&p.handle))) }
	if err := library.Start(create); err != nil {
		return nil, err
	}
	return p, nil
}

// Destroy frees the plan and its workspace.
func (p *Plan) Destroy() error { return p.context.Call(library, "cufftDestroy", uintptr(p.handle)) }

// MakeC2C plans a batch of one-dimensional transforms, each of n contiguous single-precision complex points.
func (p *Plan) MakeC2C(n, batch int64) error {
	const (
		dimensions = 1
		noEmbed    = 0
		stride     = 1
		typeC2C    = 0x29 // CUFFT_C2C
	)
	var workBytes uintptr
	return p.context.Call(library, "cufftMakePlanMany64", uintptr(p.handle), dimensions, uintptr(unsafe.Pointer(&n)),
		noEmbed, stride, uintptr(n), // the input
		noEmbed, stride, uintptr(n), // the output
		typeC2C, uintptr(batch), uintptr(unsafe.Pointer(&workBytes)))
}

// ExecForward queues the forward transforms.
func (p *Plan) ExecForward(in, out uintptr) error {
	const forward = ^uintptr(0) // CUFFT_FORWARD, which is -1
	return p.context.Call(library, "cufftExecC2C", uintptr(p.handle), in, out, forward)
}
