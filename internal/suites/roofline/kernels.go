// Package roofline measures a device's ceilings, and places kernels under them.
package roofline

import (
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

var kernels = []kernel{
	{name: "triad", dtypes: f32AndF64, everyday: 1, shapes: triadShapes, pose: newTriad},
	{name: "gemv", dtypes: f32AndF64, everyday: 1, shapes: gemvShapes, pose: newGEMV},
	{name: "gemm", dtypes: []device.DType{device.F32, device.BF16, device.F64}, everyday: 3, shapes: gemmShapes, pose: newGEMM},
	{name: "spmv", dtypes: f32AndF64, everyday: 1, shapes: spmvShapes, pose: newSpMV},
	{name: "fft", dtypes: []device.DType{device.F32}, everyday: 1, shapes: fftShapes, pose: newFFT},
}

var f32AndF64 = []device.DType{device.F32, device.F64}

type kernel struct {
	name   string
	dtypes []device.DType
	// everyday is how many of the types `run` takes. A quick run leaves out f64 as well.
	everyday int
	// shapes turns the sizes asked for into shapes, or picks its own where there are none.
	shapes func(scope) []Shape
	pose   func(Case) problem
}

// KernelNames lists the kernels in the order that they run.
func KernelNames() []string {
	var names []string
	for _, k := range kernels {
		names = append(names, k.name)
	}
	return names
}

func findKernel(name string) kernel {
	return kernels[slices.IndexFunc(kernels, func(k kernel) bool { return k.name == name })]
}

// A scope is what a kernel chooses its shapes from.
type scope struct {
	Request
	device device.Info
	dtype  device.DType
}

// workingSet is the bytes that a memory-bound kernel should touch: enough to dwarf the caches and a launch's own cost.
func (s scope) workingSet() int64 {
	bytes := min(max(4*s.device.LastCacheBytes(), 128<<20), 512<<20)
	if s.device.Kind == device.CUDA {
		bytes = 1 << 30
	}
	bytes /= map[suite.Preset]int64{suite.Full: 1, suite.Standard: 2, suite.Quick: 4}[s.Breadth]
	// Halving keeps the sizes the same from one run to the next, though free memory is not.
	for bytes > s.device.FreeBytes/8 && bytes > 1<<20 {
		bytes /= 2
	}
	return bytes
}

// sizes returns a shape for each size asked for, or else for each of the defaults.
func (s scope) sizes(defaults ...int64) []Shape {
	if len(s.Sizes) > 0 {
		defaults = s.Sizes
	}
	shapes := make([]Shape, len(defaults))
	for i, size := range defaults {
		shapes[i].Size = size
	}
	return shapes
}

// A Shape is a problem's dimensions. Size is the n of --size, and a kernel uses whichever others it needs.
type Shape struct {
	Size, Rows, Cols, Batch int64
	Pattern                 string
	// Matrix is the name of the user's file.
	Matrix string
}

// A problem is a kernel at one shape and type.
type problem interface {
	// params are those beyond dtype, size, threads and cache.
	params() record.Params
	// cost is known before anything is allocated. It is an error where the shape is beyond a stated limit.
	cost() (cost, error)
	load(*suite.Workspace)
	// writingTo poses the loaded problem with an output of its own for each implementation.
	writingTo(output device.Buffer) device.Problem
	check(outputs []device.Buffer) ([]verify.Outcome, error)
}

// An unsuitable is cost's error for a size that the other kernels can take. It is refused only if the kernel was named.
type unsuitable struct{ error }

// A wrongWitness is a check's error where the device got the reference wrong, which condemns it just as well.
type wrongWitness struct{ error }

// An annotator is a problem that has more to say in its records.
type annotator interface {
	annotate(*record.Record)
}

// A cost is in float64, so that a size too large for any machine is refused without overflowing.
type cost struct {
	flops float64
	// input and output are in bytes, and together the least that must move.
	input, output float64
	// scratch is the most bytes that each implementation may take for itself, and shared what the check takes.
	scratch, shared float64
	outputType      device.DType
}

func (c cost) bytes() float64 { return c.input + c.output }
