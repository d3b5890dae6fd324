package cuda

import (
	"slices"

	"ridgeline/internal/device"
)

var floats, bf16Only, wordTypes = []device.DType{device.F32, device.F64}, []device.DType{device.BF16}, []device.DType{device.I32, device.F32}

var solvers = map[string]solver{
	"peak":   {dtypes: []device.DType{device.F32, device.F64, device.BF16}, tuned: on(peak)},
	"stream": {dtypes: wordTypes, tuned: on(stream)},
	"triad":  {floats, on(triadBaseline), on(triadTuned), on(triadVendor), cublas},
	"gemv":   {floats, on(gemvBaseline), on(gemvTuned), on(gemvVendor), cublas},
	"gemm":   {[]device.DType{device.F32, device.F64, device.BF16}, on(gemmBaseline), on(gemmTuned), on(gemmVendor), cublas},
	"spmv":   {floats, on(spmvBaseline), on(spmvTuned), on(spmvVendor), cusparse},
	"fft":    {[]device.DType{device.F32}, on(fftBaseline), on(fftTuned), on(fftVendor), cufft},

	device.Walk{}.Name():       {dtypes: wordTypes, tuned: on(walk)},
	device.Strided{}.Name():    {dtypes: wordTypes, tuned: on(stridedRead)},
	device.SharedRead{}.Name(): {dtypes: wordTypes, tuned: on(sharedRead)},

	groupedName(device.RecipeBF16): {dtypes: bf16Only, tuned: on(groupedTuned), vendor: on(groupedVendor), library: cublas},
	groupedName(device.MXFP8):      {dtypes: bf16Only, tuned: on(groupedTuned)},
	groupedName(device.FP8Rowwise): {dtypes: bf16Only, tuned: on(groupedTuned)},
	groupedName(device.FP8Block):   {dtypes: bf16Only, tuned: on(groupedTuned)},
}

type solver struct {
	dtypes                  []device.DType
	baseline, tuned, vendor bindFunc
	// library is the one that vendor calls.
	library *library
}

// A bindFunc adds a problem's steps to a binding, and describes them.
type bindFunc func(*binding, device.Problem) device.Kernel

func on[P device.Problem](bind func(*binding, P) device.Kernel) bindFunc {
	return func(b *binding, p device.Problem) device.Kernel { return bind(b, p.(P)) }
}

func findSolver(problem string, impl device.Impl) (bindFunc, error) {
	s := solvers[problem]
	bind := map[device.Impl]bindFunc{device.Baseline: s.baseline, device.Tuned: s.tuned, device.Vendor: s.vendor}[impl]
	if bind == nil {
		return nil, device.Unsupportedf("there is no %s %s for GPUs", impl, problem)
	}
	if impl == device.Vendor {
		return bind, s.library.load()
	}
	return bind, nil
}

// Supports says whether Bind can succeed.
func (d *Device) Supports(problem string, dtype device.DType, impl device.Impl) error {
	if !slices.Contains(solvers[problem].dtypes, dtype) {
		return device.Unsupportedf("there is no %s %s for GPUs", dtype, problem)
	}
	if dtype == device.BF16 && !d.hasTensor(dtype) {
		return device.Unsupportedf("the %s has no bf16 tensor cores", d.model)
	}
	if !d.hopper() && (problem == groupedName(device.FP8Rowwise) || problem == groupedName(device.FP8Block)) {
		return hopperOnly(problem)
	}
	_, err := findSolver(problem, impl)
	return err
}

// Bind plans a problem's launches.
func (d *Device) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	bind, err := findSolver(p.Name(), impl)
	if err != nil {
		return nil, err
	}
	b := &binding{Device: d}
	return b.finish(bind(b, p))
}

// typed is the name of a kernel's instance for a buffer's type.
func typed(kernel string, like device.Buffer) string { return kernel + "_" + string(like.DType()) }
