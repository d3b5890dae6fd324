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

	device.PointerChase{}.Name(): pointerChaseSolver,
	device.Strided{}.Name():      stridedSolver,

	device.Grouped{Recipe: device.RecipeBF16}.Name(): groupedSolver,
	device.Grouped{Recipe: device.MXFP8}.Name():      groupedSolver,
	device.Grouped{Recipe: device.FP8Rowwise}.Name(): groupedSolver,
	device.Grouped{Recipe: device.FP8Block}.Name():   groupedSolver,

	device.MoEProblemName(device.RecipeBF16): layerSolver,
	device.MoEProblemName(device.FP8Block):   layerSolver,
	device.MoEProblemName(device.MXFP8):      layerSolver,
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

// byDType returns a binder that chooses a kernel's f32 or f64 instance by the type of one operand.
func byDType[P device.Problem](operand func(P) device.Buffer, f32, f64 binder[P]) binder[device.Problem] {
	return forProblem(func(d *cpuDevice, p P, impl device.Impl) (*device.Kernel, error) {
		b := operand(p)
		switch {
		case b == nil, b.DType() == device.F32:
			return f32(d, p, impl) // it reports a missing operand
		case b.DType() == device.F64:
			return f64(d, p, impl)
		}
		return nil, unsupportedDType(p.Name(), b.DType())
	})
}

// forProblem adapts the binder of one problem type to take any device.Problem.
func forProblem[P device.Problem](bind binder[P]) binder[device.Problem] {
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
		return unsupportedDType(problem, dtype)
	}
	return checkSupported(problem, impl)
}

func (d *cpuDevice) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	if err := checkSupported(p.Name(), impl); err != nil {
		return nil, err
	}
	return solvers[p.Name()].bind(d, p, impl)
}

// checkSupported returns nil if the implementation exists and, for a vendor's, its library loads.
func checkSupported(problem string, impl device.Impl) error {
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

func unsupportedDType(problem string, dtype device.DType) error {
	return device.Unsupportedf("the CPU has no %s %s", dtype, problem)
}

// libraryCheck adapts a library's loader for solver.library.
func libraryCheck[Library any](load func() (Library, error)) func() error {
	return func() error {
		_, err := load()
		return err
	}
}

// vendorKernel wraps a call to a library that has threads of its own.
func (d *cpuDevice) vendorKernel(variant string, call func()) *device.Kernel {
	return &device.Kernel{
		Variant: variant,
		Launch: func() error {
			d.pool.Park()
			call()
			return nil
		},
	}
}
