// Package cublas is the part of cuBLAS and cuBLASLt that Ridgeline uses.
// Names follow cublas_api.h and cublasLt.h, and matrices are column-major.
package cublas

import (
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/dynlib"
)

// library finds cuBLASLt's functions too, in the copy that cuBLAS depends on, so the two are always of one version.
var library = &dynlib.Library{
	Title:      "cuBLAS",
	Files:      []string{"libcublas.so.13", "libcublas.so.12"},
	InPython:   true,
	Remedy:     dynlib.ToolkitRemedy,
	StatusText: func(l *dynlib.Library, status int32) string { return l.CallString("cublasGetStatusString", status) },
}

// Load returns a *device.UnavailableError if cuBLAS is missing or broken.
func Load() error { return library.Load() }

// Path loads the library, and returns its file.
func Path() (string, error) { return library.Path("cublasCreate_v2") }

// Version returns the library's name and version.
func Version() string { return library.ToolkitVersion("cublasGetProperty") }

// A Handle is a cublasHandle_t, with the context that its calls are made in. It serves as a cublasLtHandle_t too.
type Handle struct {
	context *driver.Context
	handle  uintptr
}

// Create makes a handle, which the caller must Destroy.
func Create(context *driver.Context) (*Handle, error) {
	h := &Handle{context: context}
	create := func() error { return context.Call(library, "cublasCreate_v2", uintptr(unsafe.Pointer(&h.handle))) }
	if err := library.Start(create); err != nil {
		return nil, err
	}
	return h, nil
}

// Destroy frees the handle.
func (h *Handle) Destroy() error { return h.context.Call(library, "cublasDestroy_v2", h.handle) }

// A MathMode is a cublasMath_t.
type MathMode int32

// MathDisallowReducedPrecisionReduction keeps every partial sum in the compute type.
const MathDisallowReducedPrecisionReduction MathMode = 16

// SetMathMode sets the mode of later calls.
func (h *Handle) SetMathMode(mode MathMode) error {
	return h.context.Call(library, "cublasSetMathMode", h.handle, uintptr(mode))
}

// An Operation is a cublasOperation_t.
type Operation int32

const (
	OpN Operation = 0 // the matrix as it is
	OpT Operation = 1 // its transpose
)

// A Matrix is an operand in device memory.
type Matrix struct {
	Address uintptr
	// LD is the leading dimension: the elements from one column to the next.
	LD int64
	// Op is applied to an input, and ignored for an output.
	Op Operation
}

// Geam queues c = alpha × a + beta × b, where c is m × n. dtype is Real32F or Real64F, and the scalars are of that type, on the host.
func (h *Handle) Geam(dtype driver.DataType, m, n int64, alpha unsafe.Pointer, a Matrix, beta unsafe.Pointer, b, c Matrix) error {
	function := "cublasSgeam"
	if dtype == driver.Real64F {
		function = "cublasDgeam"
	}
	return h.context.Call(library, function, h.handle, uintptr(a.Op), uintptr(b.Op), uintptr(m), uintptr(n),
		uintptr(alpha), a.Address, uintptr(a.LD),
		uintptr(beta), b.Address, uintptr(b.LD),
		c.Address, uintptr(c.LD))
}

// Gemv queues y = alpha × a × x + beta × y, where a is m × n before its Op. The vectors are contiguous, and the types are as in Geam.
func (h *Handle) Gemv(dtype driver.DataType, m, n int64, alpha unsafe.Pointer, a Matrix, x uintptr, beta unsafe.Pointer, y uintptr) error {
	const increment = 1
	function := "cublasSgemv_v2"
	if dtype == driver.Real64F {
		function = "cublasDgemv_v2"
	}
	return h.context.Call(library, function, h.handle, uintptr(a.Op), uintptr(m), uintptr(n),
		uintptr(alpha), a.Address, uintptr(a.LD), x, increment,
		uintptr(beta), y, increment)
}
