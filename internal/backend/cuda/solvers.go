package cuda

import (
	"slices"

	"ridgeline/internal/backend/cuda/cublas"
	"ridgeline/internal/backend/cuda/cufft"
	"ridgeline/internal/backend/cuda/cusparse"
	"ridgeline/internal/device"
)

var (
	floatTypes = []device.DType{device.F32, device.F64}
	wordTypes  = []device.DType{device.I32, device.F32}
	f32Only    = []device.DType{device.F32}
	bf16Only   = []device.DType{device.BF16}
)

// solvers has the implementations of every problem that a GPU can run, by the problem's name.
var solvers = map[string]solver{
	"peak":   {dtypes: device.GEMMTypes, tuned: on(peak)},
	"stream": {dtypes: wordTypes, tuned: on(memoryStream)},
	"triad":  {dtypes: floatTypes, baseline: on(triadBaseline), tuned: on(triadTuned), vendor: on(triadVendor), loadVendor: cublas.Load},
	"gemv":   {dtypes: floatTypes, baseline: on(gemvBaseline), tuned: on(gemvTuned), vendor: on(gemvVendor), loadVendor: cublas.Load},
	"gemm":   {dtypes: device.GEMMTypes, baseline: on(gemmBaseline), tuned: on(gemmTuned), vendor: on(gemmVendor), loadVendor: cublas.Load},
	"spmv":   {dtypes: floatTypes, baseline: on(spmvBaseline), tuned: on(spmvTuned), vendor: on(spmvVendor), loadVendor: cusparse.Load},
	"fft":    {dtypes: f32Only, baseline: on(fftBaseline), tuned: on(fftTuned), vendor: on(fftVendor), loadVendor: cufft.Load},

	device.PointerChase{}.Name(): {dtypes: wordTypes, tuned: on(pointerChase)},
	device.Strided{}.Name():      {dtypes: wordTypes, tuned: on(stridedRead)},
	device.SharedRead{}.Name():   {dtypes: wordTypes, tuned: on(sharedRead)},

	device.MoEProblemName(device.RecipeBF16): {dtypes: bf16Only, tuned: on(layerTuned)},
	device.MoEProblemName(device.FP8Block):   {dtypes: bf16Only, tuned: on(layerTuned)},
	device.MoEProblemName(device.MXFP8):      {dtypes: bf16Only, tuned: on(layerTuned)},

	groupedName(device.RecipeBF16): {dtypes: bf16Only, tuned: on(groupedTuned), vendor: on(groupedVendor), loadVendor: cublas.Load},
	groupedName(device.MXFP8):      {dtypes: bf16Only, tuned: on(groupedTuned)},
	groupedName(device.FP8Rowwise): {dtypes: bf16Only, tuned: on(groupedTuned), vendor: on(groupedVendorFP8), loadVendor: cublas.Load},
	groupedName(device.FP8Block):   {dtypes: bf16Only, tuned: on(groupedTuned), vendor: on(groupedVendorFP8), loadVendor: cublas.Load},
}

// A solver has one problem's implementations: the naive baseline, our tuned kernel, and the vendor's library. A missing one is nil.
type solver struct {
	dtypes                  []device.DType
	baseline, tuned, vendor bindFunc
	// loadVendor loads the library that vendor calls.
	loadVendor func() error
}

// A bindFunc adds a problem's launches to a builder, and returns their description.
type bindFunc func(*builder, device.Problem) device.Kernel

// on adapts a function that takes one type of problem to a bindFunc.
func on[P device.Problem](bind func(*builder, P) device.Kernel) bindFunc {
	return func(b *builder, p device.Problem) device.Kernel { return bind(b, p.(P)) }
}

func findSolver(problem string, impl device.Impl) (bindFunc, error) {
	s := solvers[problem]
	switch {
	case impl == device.Baseline && s.baseline != nil:
		return s.baseline, nil
	case impl == device.Tuned && s.tuned != nil:
		return s.tuned, nil
	case impl == device.Vendor && s.vendor != nil:
		return s.vendor, s.loadVendor()
	}
	return nil, device.Unsupportedf("there is no %s %s for GPUs", impl, problem)
}

// Supports returns nil if Bind can succeed, and otherwise why not.
func (d *Device) Supports(problem string, dtype device.DType, impl device.Impl) error {
	if !slices.Contains(solvers[problem].dtypes, dtype) {
		return device.Unsupportedf("there is no %s %s for GPUs", dtype, problem)
	}
	needsTensorCores := slices.Contains(device.GEMMTypes, dtype) && !slices.Contains(floatTypes, dtype)
	if needsTensorCores && !d.hasTensorCores(dtype) {
		return device.Unsupportedf("the %s has no %s tensor cores that Ridgeline can use", d.model, dtype)
	}
	if err := d.checkArchitecture(problem, impl); err != nil {
		return err
	}
	_, err := findSolver(problem, impl)
	return err
}

// Bind plans the launches that solve a problem on its buffers, and allocates their scratch memory.
func (d *Device) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	if err := d.checkArchitecture(p.Name(), impl); err != nil {
		return nil, err
	}
	bind, err := findSolver(p.Name(), impl)
	if err != nil {
		return nil, err
	}
	b := &builder{Device: d}
	return b.finish(bind(b, p))
}

// typedName returns the name of a kernel's instance for a buffer's type, such as "triad_packed_f32".
func typedName(kernel string, operand device.Buffer) string {
	return kernel + "_" + string(operand.DType())
}
