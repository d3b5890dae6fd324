package cpu

import (
	"fmt"
	"slices"

	"ridgeline/internal/op"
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

	op.Walk{}.Name():    walkSolver,
	op.Strided{}.Name(): stridedSolver,

	op.Grouped{Recipe: op.RecipeBF16}.Name(): groupedSolver,
	op.Grouped{Recipe: op.MXFP8}.Name():      groupedSolver,
	op.Grouped{Recipe: op.FP8Rowwise}.Name(): groupedSolver,
	op.Grouped{Recipe: op.FP8Block}.Name():   groupedSolver,
}

var floats = []op.DType{op.F32, op.F64}

// A solver is every implementation of one problem.
type solver struct {
	dtypes    []op.DType
	tunedOnly bool
	// library reports whether the vendor's code loads. It is nil where no library solves the problem.
	library func() error
	bind    binder[op.Problem]
}

type binder[P op.Problem] func(d *device, p P, impl op.Impl) (*op.Kernel, error)

// byType chooses between a kernel's two instances by the type of one operand.
func byType[P op.Problem](operand func(P) op.Buffer, f32, f64 binder[P]) binder[op.Problem] {
	return only(func(d *device, p P, impl op.Impl) (*op.Kernel, error) {
		if b := operand(p); b != nil && b.DType() == op.F64 {
			return f64(d, p, impl)
		} else if b != nil && b.DType() != op.F32 {
			return nil, notInType(p.Name(), b.DType())
		}
		return f32(d, p, impl)
	})
}

// only adapts the binder of a kernel that has one instance.
func only[P op.Problem](bind binder[P]) binder[op.Problem] {
	return func(d *device, problem op.Problem, impl op.Impl) (*op.Kernel, error) {
		p, ok := problem.(P)
		if !ok {
			return nil, fmt.Errorf("got a %T, not a %T", problem, p)
		}
		return bind(d, p, impl)
	}
}

func (d *device) Supports(problem string, dtype op.DType, impl op.Impl) error {
	if s, ok := solvers[problem]; ok && !slices.Contains(s.dtypes, dtype) {
		return notInType(problem, dtype)
	}
	return offered(problem, impl)
}

func (d *device) Bind(p op.Problem, impl op.Impl) (*op.Kernel, error) {
	if err := offered(p.Name(), impl); err != nil {
		return nil, err
	}
	return solvers[p.Name()].bind(d, p, impl)
}

func offered(problem string, impl op.Impl) error {
	s, ok := solvers[problem]
	switch {
	case !ok:
		return op.NotOfferedf("the CPU has no %s kernel", problem)
	case !slices.Contains(op.Impls, impl), s.tunedOnly && impl != op.Tuned:
		return op.NotOfferedf("the CPU has no %s %s", impl, problem)
	case impl == op.Vendor && s.library == nil:
		return op.NotOfferedf("neither OpenBLAS nor FFTW has %s", problem)
	case impl == op.Vendor:
		return s.library()
	}
	return nil
}

func notInType(problem string, dtype op.DType) error {
	return op.NotOfferedf("the CPU has no %s %s", dtype, problem)
}

// loads makes a solver's library of a loader.
func loads[Library any](load func() (Library, error)) func() error {
	return func() error {
		_, err := load()
		return err
	}
}

// vendorKernel wraps a call to a library that has threads of its own.
func (d *device) vendorKernel(variant string, call func()) *op.Kernel {
	return &op.Kernel{Variant: variant, Launch: func() error {
		d.pool.Rest()
		call()
		return nil
	}}
}
