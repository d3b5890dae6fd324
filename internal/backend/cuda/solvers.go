package cuda

import (
	"slices"

	"ridgeline/internal/op"
)

var floats, bf16Only, wordTypes = []op.DType{op.F32, op.F64}, []op.DType{op.BF16}, []op.DType{op.I32, op.F32}

var solvers = map[string]solver{
	"peak":   {dtypes: []op.DType{op.F32, op.F64, op.BF16}, tuned: on(peak)},
	"stream": {dtypes: wordTypes, tuned: on(stream)},
	"triad":  {floats, on(triadBaseline), on(triadTuned), on(triadVendor), cublas},
	"gemv":   {floats, on(gemvBaseline), on(gemvTuned), on(gemvVendor), cublas},
	"gemm":   {[]op.DType{op.F32, op.F64, op.BF16}, on(gemmBaseline), on(gemmTuned), on(gemmVendor), cublas},
	"spmv":   {floats, on(spmvBaseline), on(spmvTuned), on(spmvVendor), cusparse},
	"fft":    {[]op.DType{op.F32}, on(fftBaseline), on(fftTuned), on(fftVendor), cufft},

	op.Walk{}.Name():       {dtypes: wordTypes, tuned: on(walk)},
	op.Strided{}.Name():    {dtypes: wordTypes, tuned: on(stridedRead)},
	op.SharedRead{}.Name(): {dtypes: wordTypes, tuned: on(sharedRead)},

	groupedName(op.RecipeBF16): {dtypes: bf16Only, tuned: on(groupedTuned), vendor: on(groupedVendor), library: cublas},
	groupedName(op.MXFP8):      {dtypes: bf16Only, tuned: on(groupedTuned)},
	groupedName(op.FP8Rowwise): {dtypes: bf16Only, tuned: on(groupedTuned)},
	groupedName(op.FP8Block):   {dtypes: bf16Only, tuned: on(groupedTuned)},
}

type solver struct {
	dtypes                  []op.DType
	baseline, tuned, vendor bindFunc
	// library is the one that vendor calls.
	library *library
}

// A bindFunc adds a problem's steps to a binding, and describes them.
type bindFunc func(*binding, op.Problem) op.Kernel

func on[P op.Problem](bind func(*binding, P) op.Kernel) bindFunc {
	return func(b *binding, p op.Problem) op.Kernel { return bind(b, p.(P)) }
}

func findSolver(problem string, impl op.Impl) (bindFunc, error) {
	s := solvers[problem]
	bind := map[op.Impl]bindFunc{op.Baseline: s.baseline, op.Tuned: s.tuned, op.Vendor: s.vendor}[impl]
	if bind == nil {
		return nil, op.NotOfferedf("there is no %s %s for GPUs", impl, problem)
	}
	if impl == op.Vendor {
		return bind, s.library.load()
	}
	return bind, nil
}

// Supports says whether Bind can succeed.
func (d *Device) Supports(problem string, dtype op.DType, impl op.Impl) error {
	if !slices.Contains(solvers[problem].dtypes, dtype) {
		return op.NotOfferedf("there is no %s %s for GPUs", dtype, problem)
	}
	if dtype == op.BF16 && !d.hasTensor(dtype) {
		return op.NotOfferedf("the %s has no bf16 tensor cores", d.model)
	}
	if !d.hopper() && (problem == groupedName(op.FP8Rowwise) || problem == groupedName(op.FP8Block)) {
		return hopperOnly(problem)
	}
	_, err := findSolver(problem, impl)
	return err
}

// Bind plans a problem's launches.
func (d *Device) Bind(p op.Problem, impl op.Impl) (*op.Kernel, error) {
	bind, err := findSolver(p.Name(), impl)
	if err != nil {
		return nil, err
	}
	b := &binding{Device: d}
	return b.finish(bind(b, p))
}

// typed is the name of a kernel's instance for a buffer's type.
func typed(kernel string, like op.Buffer) string { return kernel + "_" + string(like.DType()) }
