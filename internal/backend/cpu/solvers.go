package cpu

import (
	"fmt"
	"slices"

	"ridgeline/internal/device"
)

// solvers is keyed by Problem.Name.
var solvers = map[string]solver{
	"peak":   peakSolver,
	"stream": streamSolver,
	"triad":  triadSolver,
	"gemv":   gemvSolver,
	"gemm":   gemmSolver,
	"spmv":   spmvSolver,
	"fft":    fftSolver,

	device.Walk{}.Name():    walkSolver,
	device.Strided{}.Name(): stridedSolver,

	device.Grouped{Recipe: device.RecipeBF16}.Name(): groupedSolver,
	device.Grouped{Recipe: device.MXFP8}.Name():      groupedSolver,
	device.Grouped{Recipe: device.FP8Rowwise}.Name(): groupedSolver,
	device.Grouped{Recipe: device.FP8Block}.Name():   groupedSolver,
}

var floats = []device.DType{device.F32, device.F64}

// A solver is every implementation of one problem.
type solver struct {
	dtypes    []device.DType
	tunedOnly bool
	// library reports whether the vendor's code loads. It is nil where no library solves the problem.
	library func() error
	bind    binder[device.Problem]
}

type binder[P device.Problem] func(d *cpuDevice, p P, impl device.Impl) (*device.Kernel, error)

// byType chooses between a kernel's two instances by the type of one operand.
func byType[P device.Problem](operand func(P) device.Buffer, f32, f64 binder[P]) binder[device.Problem] {
	return only(func(d *cpuDevice, p P, impl device.Impl) (*device.Kernel, error) {
		if b := operand(p); b != nil && b.DType() == device.F64 {
			return f64(d, p, impl)
		} else if b != nil && b.DType() != device.F32 {
			return nil, notInType(p.Name(), b.DType())
		}
		return f32(d, p, impl)
	})
}

// only adapts the binder of a kernel that has one instance.
func only[P device.Problem](bind binder[P]) binder[device.Problem] {
	return func(d *cpuDevice, problem device.Problem, impl device.Impl) (*device.Kernel, error) {
		p, ok := problem.(P)
		if !ok {
			return nil, fmt.Errorf("got a %T, not a %T", problem, p)
		}
		return bind(d, p, impl)
	}
}

func (d *cpuDevice) Supports(problem string, dtype device.DType, impl device.Impl) error {
	if s, ok := solvers[problem]; ok && !slices.Contains(s.dtypes, dtype) {
		return notInType(problem, dtype)
	}
	return offered(problem, impl)
}

func (d *cpuDevice) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	if err := offered(p.Name(), impl); err != nil {
		return nil, err
	}
	return solvers[p.Name()].bind(d, p, impl)
}

func offered(problem string, impl device.Impl) error {
	s, ok := solvers[problem]
	switch {
	case !ok:
		return device.Unsupportedf("the CPU has no %s kernel", problem)
	case !slices.Contains(device.Impls, impl), s.tunedOnly && impl != device.Tuned:
		return device.Unsupportedf("the CPU has no %s %s", impl, problem)
	case impl == device.Vendor && s.library == nil:
		return device.Unsupportedf("neither OpenBLAS nor FFTW has %s", problem)
	case impl == device.Vendor:
		return s.library()
	}
	return nil
}

func notInType(problem string, dtype device.DType) error {
	return device.Unsupportedf("the CPU has no %s %s", dtype, problem)
}

// loads makes a solver's library of a loader.
func loads[Library any](load func() (Library, error)) func() error {
	return func() error {
		_, err := load()
		return err
	}
}

// vendorKernel wraps a call to a library that has threads of its own.
func (d *cpuDevice) vendorKernel(variant string, call func()) *device.Kernel {
	return &device.Kernel{Variant: variant, Launch: func() error {
		d.pool.Rest()
		call()
		return nil
	}}
}
