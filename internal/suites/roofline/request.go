package roofline

import (
	"slices"
	"strings"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
)

// efforts say how long each preset samples a case.
var efforts = map[suite.Preset]measure.Effort{
	suite.Full:     {Warmup: 50 * time.Millisecond, MinTime: 50 * time.Millisecond, Budget: 600 * time.Millisecond},
	suite.Standard: {Warmup: 15 * time.Millisecond, MinTime: 20 * time.Millisecond, Budget: 100 * time.Millisecond},
	suite.Quick:    {Warmup: 5 * time.Millisecond, Budget: 30 * time.Millisecond},
}

// sustainedEfforts are for the sustained ceilings.
// They warm up for long, since a power cap takes about a second to bring the clock down.
var sustainedEfforts = map[suite.Preset]measure.Effort{
	suite.Full:     {Warmup: 2 * time.Second, MinTime: 500 * time.Millisecond},
	suite.Standard: {Warmup: 1200 * time.Millisecond, MinTime: 200 * time.Millisecond},
}

// A Request is what the user asked for. An empty list leaves the choice to the suite.
type Request struct {
	Preset  suite.Preset
	Seed    uint64
	Kernels []string
	Impls   []device.Impl
	DTypes  []device.DType
	Sizes   []int64
	// Shapes are for gemv, and GEMMShapes are M, N and K.
	Shapes     [][2]int64
	GEMMShapes [][3]int64
	Patterns   []string
	Matrix     *device.CSR
	// MatrixName stands for Matrix in records.
	MatrixName string
	// Cold flushes the caches even for a problem that would fit in them.
	Cold bool
	// SkipTransfer is each case's. SkipCPUBaselines leaves out the baseline implementations on a CPU.
	SkipTransfer, SkipCPUBaselines bool
}

// allows reports whether a value was asked for. An empty list allows every value.
func allows[T comparable](asked []T, value T) bool {
	return len(asked) == 0 || slices.Contains(asked, value)
}

// Resolve fills in the kernels that other flags imply, and refuses flags that would have no effect.
// It needs no device, so the caller can refuse before it starts one.
func (r Request) Resolve() (Request, error) {
	var implied []string
	for _, flag := range []struct {
		name, kernel, hint string
		given              bool
	}{
		{name: "--shape", kernel: "gemv", hint: "; gemm's is M,N,K", given: len(r.Shapes) > 0},
		{name: "--shape M,N,K", kernel: "gemm", hint: "; gemv's is M,N", given: len(r.GEMMShapes) > 0},
		{name: "--pattern", kernel: "spmv", given: len(r.Patterns) > 0},
		{name: "--matrix", kernel: "spmv", given: r.MatrixName != ""},
	} {
		if flag.given && !allows(r.Kernels, flag.kernel) {
			return r, suite.BadInputf("%s applies to %s, which --kernel leaves out%s", flag.name, flag.kernel, flag.hint)
		}
		if flag.given {
			implied = append(implied, flag.kernel)
		}
	}
	if len(r.Kernels) == 0 {
		r.Kernels = slices.Compact(implied)
	}
	for _, name := range r.Kernels {
		if k := findKernel(name); len(r.dtypesOf(k)) == 0 {
			return r, suite.BadInputf("%s has no %s; its types are %s", name, join(r.DTypes), join(k.dtypes))
		}
	}
	for _, dtype := range r.DTypes {
		applies := func(k kernel) bool { return allows(r.Kernels, k.name) && slices.Contains(k.dtypes, dtype) }
		if !slices.ContainsFunc(kernels, applies) {
			return r, suite.BadInputf("--dtype %s does not apply to %s", dtype, join(r.Kernels))
		}
	}
	return r, nil
}

// dtypesOf returns the types in which a kernel runs: those that the preset includes and the user allows.
func (r Request) dtypesOf(k kernel) []device.DType {
	var dtypes []device.DType
	for i, dtype := range k.dtypes {
		inRun := i < k.runDTypes && (r.Preset != suite.Quick || dtype != device.F64)
		inPreset := r.Preset == suite.Full || inRun
		if inPreset && allows(r.DTypes, dtype) {
			dtypes = append(dtypes, dtype)
		}
	}
	return dtypes
}

func join[T ~string](values []T) string {
	return strings.Join(partition.Keys(values, func(value T) string { return string(value) }), ", ")
}
