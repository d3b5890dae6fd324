package cuda

import (
	"fmt"
	"math"
	"unsafe"

	"ridgeline/internal/device"
)

const toolkitRemedy = "install the CUDA toolkit's libraries, or add their folder to LD_LIBRARY_PATH"

var cublas = &library{
	title: "cuBLAS", files: []string{"libcublas.so.13", "libcublas.so.12"},
	remedy: toolkitRemedy, explain: explainWith("cublasGetStatusString"),
}

// cuBLAS is column-major, so it sees each of our matrices transposed.
const asIs, transposed = 0, 1

// These are of cublasComputeType_t and cublasGemmAlgo_t.
const compute32F, compute64F, defaultAlgorithm = 68, 70, math.MaxUint32

// dataTypes are cudaDataType's.
var dataTypes = map[device.DType]uintptr{device.F32: 0, device.F64: 1, device.BF16: 14}

// scalar returns a constant as the libraries take it: in host memory, and in the type that they sum in.
func scalar(dtype device.DType, value float64) unsafe.Pointer {
	if dtype == device.F64 {
		return unsafe.Pointer(&value)
	}
	return unsafe.Pointer(new(float32(value)))
}

// blas returns the handle, and a routine's name for the type. Sides beyond 32 bits are an error.
func (b *binding) blas(routine string, dtype device.DType, sides ...int64) (handle uintptr, name string) {
	for _, side := range sides {
		if side > math.MaxInt32 {
			b.fail(fmt.Errorf("cuBLAS takes sides under 2^31, not %d", side))
		}
	}
	handle, err := b.handle(cublas, "cublasCreate_v2", "cublasDestroy_v2")
	if b.fail(err); err == nil {
		const fullPrecisionReduction = 16 // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
		b.fail(b.call(cublas, "cublasSetMathMode", handle, fullPrecisionReduction))
	}
	if dtype == device.F64 {
		return handle, "cublasD" + routine
	}
	return handle, "cublasS" + routine
}

func cublasKernel(routine string) device.Kernel {
	return device.Kernel{Variant: cublas.version("cublasGetProperty") + " " + routine}
}

// triadVendor uses geam, the one routine that writes a sum to a third array.
func triadVendor(b *binding, p device.Triad) device.Kernel {
	dtype := p.A.DType()
	handle, geam := b.blas("geam", dtype)
	one, s := scalar(dtype, 1), scalar(dtype, p.Scalar)
	add := func(first, rows, columns int64) {
		at := func(array device.Buffer) uintptr { return addressOf(array) + uintptr(first*dtype.Size()) }
		if rows*columns > 0 {
			b.steps = append(b.steps, func() error {
				return b.call(cublas, geam, handle, asIs, asIs, uintptr(rows), uintptr(columns),
					uintptr(one), at(p.B), uintptr(rows), uintptr(s), at(p.C), uintptr(rows), at(p.A), uintptr(rows))
			})
		}
	}
	// geam works in square tiles, so the arrays are folded into a matrix and a remainder.
	const fold = 8192
	add(0, fold, p.A.Len()/fold)
	add(p.A.Len()/fold*fold, p.A.Len()%fold, 1)
	return cublasKernel("geam")
}

func gemvVendor(b *binding, p device.GEMV) device.Kernel {
	dtype := p.A.DType()
	handle, gemv := b.blas("gemv_v2", dtype, p.M, p.N)
	one, zero := scalar(dtype, 1), scalar(dtype, 0)
	b.steps = append(b.steps, func() error {
		return b.call(cublas, gemv, handle, transposed, uintptr(p.N), uintptr(p.M),
			uintptr(one), addressOf(p.A), uintptr(p.N), addressOf(p.X), 1, uintptr(zero), addressOf(p.Y), 1)
	})
	return cublasKernel("gemv")
}

func gemmVendor(b *binding, p device.GEMM) device.Kernel {
	dtype := p.A.DType()
	handle, _ := b.blas("", dtype, p.M, p.N, p.K)
	one, zero, stored, compute := scalar(dtype, 1), scalar(dtype, 0), dataTypes[dtype], uintptr(compute32F)
	if dtype == device.F64 {
		compute = compute64F
	}
	b.steps = append(b.steps, func() error {
		return b.call(cublas, "cublasGemmEx", handle, transposed, asIs, uintptr(p.N), uintptr(p.M), uintptr(p.K),
			uintptr(one), addressOf(p.B), stored, uintptr(p.K), addressOf(p.A), stored, uintptr(p.K),
			uintptr(zero), addressOf(p.C), stored, uintptr(p.N), compute, defaultAlgorithm)
	})
	k := cublasKernel("GemmEx")
	k.Unit = b.gemmUnit(dtype)
	return k
}
