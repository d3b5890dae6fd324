// Package roofline is the suite that measures a device's peak arithmetic rate and bandwidth (its ceilings),
// and shows how near five verified kernels come to them.
package roofline

import (
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/workload"
)

var kernels = []kernel{
	{name: "triad", dtypes: f32AndF64, runDTypes: 1, shapes: triadShapes},
	{name: "gemv", dtypes: f32AndF64, runDTypes: 1, shapes: gemvShapes},
	{name: "gemm", dtypes: device.GEMMTypes, runDTypes: 3, shapes: gemmShapes},
	{name: "spmv", dtypes: f32AndF64, runDTypes: 1, shapes: spmvShapes},
	{name: "fft", dtypes: []device.DType{device.F32}, runDTypes: 1, shapes: fftShapes},
}

var f32AndF64 = []device.DType{device.F32, device.F64}

// Patterns are the values of --pattern.
var Patterns = workload.Patterns

// A kernel says at which types and shapes the suite runs one of package workload's problems.
type kernel struct {
	name   string
	dtypes []device.DType
	// runDTypes is how many of dtypes, from the first, `run` measures. A quick run also leaves out f64.
	runDTypes int
	// shapes turns the sizes asked for into shapes, or picks its own where there are none.
	shapes func(scope) []workload.Shape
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
