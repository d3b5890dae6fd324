package roofline

import (
	"math"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/workload"
)

// This file chooses each kernel's shapes: those that the user asked for, or else defaults that suit the device and the preset.

// A scope is what a kernel's shapes depend on: the request, the device and the type.
type scope struct {
	Request
	device device.Info
	dtype  device.DType
}

// workingSet returns the bytes that a memory-bound kernel should touch: far more than the caches hold, and enough to hide a launch.
func (s scope) workingSet() int64 {
	bytes := min(max(4*s.device.LastCacheBytes(), 128<<20), 512<<20)
	if device.ClassOf(s.device.Kind) == device.ClassGPU {
		bytes = 1 << 30
	}
	switch s.Preset {
	case suite.Standard:
		bytes /= 2
	case suite.Quick:
		bytes /= 4
	}
	// Halve it, rather than take a share of the free memory, so that the size stays the same from run to run.
	for bytes > s.device.FreeBytes/8 && bytes > 1<<20 {
		bytes /= 2
	}
	return bytes
}

// sizes returns a shape for each size asked for, or else for each of the defaults.
func (s scope) sizes(defaults ...int64) []workload.Shape {
	if len(s.Sizes) > 0 {
		defaults = s.Sizes
	}
	shapes := make([]workload.Shape, len(defaults))
	for i, size := range defaults {
		shapes[i].Size = size
	}
	return shapes
}

func triadShapes(s scope) []workload.Shape {
	const multiple = 1 << 16
	elements := s.workingSet() / (3 * s.dtype.Size())
	return s.sizes((elements/multiple + 1) * multiple)
}

func gemvShapes(s scope) []workload.Shape {
	var shapes []workload.Shape
	add := func(rows, cols int64) { shapes = append(shapes, workload.Shape{Size: cols, Rows: rows, Cols: cols}) }
	for _, size := range s.Sizes {
		add(size, size)
	}
	for _, shape := range s.Shapes {
		add(shape[0], shape[1])
	}
	if len(shapes) > 0 {
		return shapes
	}
	const narrow = 256
	elements := s.workingSet() / s.dtype.Size()
	side := (int64(math.Sqrt(float64(elements))) + 63) / 64 * 64
	add(side, side)
	if s.Preset != suite.Quick {
		add(elements/narrow, narrow)
		add(narrow, elements/narrow)
	}
	return shapes
}

// cpuGEMMWork is a CPU's multiply-adds for each thread. It is small because the baseline does only a few GFLOP/s on each.
var cpuGEMMWork = map[suite.Preset]float64{suite.Quick: 6e6, suite.Standard: 2.5e7, suite.Full: 2.2e8}

func gemmShapes(s scope) []workload.Shape {
	if len(s.GEMMShapes) == 0 {
		return s.sizes(s.defaultGEMMSide())
	}
	shapes := s.sizes()
	for _, sides := range s.GEMMShapes {
		if shape := workload.GEMMShape(sides[0], sides[1], sides[2]); !slices.Contains(shapes, shape) {
			shapes = append(shapes, shape)
		}
	}
	return shapes
}

func (s scope) defaultGEMMSide() int64 {
	if device.ClassOf(s.device.Kind) == device.ClassGPU {
		if s.Preset == suite.Quick {
			return 2048
		}
		return 4096
	}
	side := math.Cbrt(cpuGEMMWork[s.Preset] * float64(s.device.Threads))
	const multiple = 96
	return int64(math.Ceil(side/multiple)) * multiple
}

func spmvShapes(s scope) []workload.Shape {
	var shapes []workload.Shape
	if s.Matrix != nil {
		shapes = append(shapes, workload.Shape{Size: s.Matrix.Rows, Rows: s.Matrix.Rows, Cols: s.Matrix.Cols, Matrix: s.MatrixName})
		if len(s.Sizes) == 0 && len(s.Patterns) == 0 {
			return shapes
		}
	}
	patterns := s.Patterns
	if len(patterns) == 0 {
		patterns = Patterns
		if s.Preset == suite.Quick {
			patterns = Patterns[:1]
		}
	}
	rowBytes := workload.RowEntries * (s.dtype.Size() + device.I32.Size())
	rows := math.Exp2(math.Floor(math.Log2(float64(s.workingSet() / rowBytes))))
	for _, pattern := range patterns {
		for _, square := range s.sizes(int64(rows)) {
			shapes = append(shapes, workload.Shape{Size: square.Size, Rows: square.Size, Cols: square.Size, Pattern: pattern})
		}
	}
	return shapes
}

func fftShapes(s scope) []workload.Shape {
	// The float64 reference takes far longer than the timing, so `run` has half the batch.
	shapes := s.sizes(1024)
	bytes := s.workingSet() / 2
	if s.Preset == suite.Full {
		shapes = s.sizes(1024, 4096, device.MaxFFT)
		bytes = s.workingSet()
	}
	for i := range shapes {
		shapes[i].Batch = max(1, bytes/(2*workload.FFTPointBytes)/shapes[i].Size)
	}
	return shapes
}
