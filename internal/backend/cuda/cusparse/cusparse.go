// Package cusparse is the part of cuSPARSE that Ridgeline uses. Names follow cusparse.h.
package cusparse

import (
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/dynlib"
)

var library = &dynlib.Library{
	Title:      "cuSPARSE",
	Files:      []string{"libcusparse.so.12"},
	InPython:   true,
	Remedy:     dynlib.ToolkitRemedy,
	StatusText: func(l *dynlib.Library, status int32) string { return l.CallString("cusparseGetErrorString", status) },
}

const (
	index32I              = 2 // CUSPARSE_INDEX_32I
	indexBaseZero         = 0 // CUSPARSE_INDEX_BASE_ZERO
	operationNonTranspose = 0 // CUSPARSE_OPERATION_NON_TRANSPOSE
	spmvAlgDefault        = 0 // CUSPARSE_SPMV_ALG_DEFAULT
)

// Load returns a *device.UnavailableError if cuSPARSE is missing or broken.
func Load() error { return library.Load() }

// Path loads the library, and returns its file.
func Path() (string, error) { return library.Path("cusparseCreate") }

// Version returns the library's name and version.
func Version() string { return library.ToolkitVersion("cusparseGetProperty") }

// A Handle is a cusparseHandle_t, with the context that its calls are made in.
type Handle struct {
	context *driver.Context
	handle  uintptr
}

// Create makes a handle, which the caller must Destroy.
func Create(context *driver.Context) (*Handle, error) {
	h := &Handle{context: context}
	create := func() error { return context.Call(library, "cusparseCreate", uintptr(unsafe.Pointer(&h.handle))) }
	if err := library.Start(create); err != nil {
		return nil, err
	}
	return h, nil
}

// Destroy frees the handle.
func (h *Handle) Destroy() error { return h.context.Call(library, "cusparseDestroy", h.handle) }

// A CSR is a sparse matrix in device memory, with 32-bit indices that count from 0.
type CSR struct {
	Rows, Cols, Entries         int64
	RowOffsets, Columns, Values uintptr
	DataType                    driver.DataType
}

// A SpMat is a cusparseSpMatDescr_t.
type SpMat uintptr

// CreateCSR describes a sparse matrix.
func (h *Handle) CreateCSR(m CSR) (matrix SpMat, err error) {
	err = h.context.Call(library, "cusparseCreateCsr", uintptr(unsafe.Pointer(&matrix)),
		uintptr(m.Rows), uintptr(m.Cols), uintptr(m.Entries), m.RowOffsets, m.Columns, m.Values,
		index32I, index32I, indexBaseZero, uintptr(m.DataType))
	return matrix, err
}

// DestroySpMat frees a description, and not the matrix.
func (h *Handle) DestroySpMat(matrix SpMat) error {
	return h.context.Call(library, "cusparseDestroySpMat", uintptr(matrix))
}

// A DnVec is a cusparseDnVecDescr_t.
type DnVec uintptr

// CreateDnVec describes a dense vector.
func (h *Handle) CreateDnVec(length int64, values uintptr, dtype driver.DataType) (vector DnVec, err error) {
	err = h.context.Call(library, "cusparseCreateDnVec", uintptr(unsafe.Pointer(&vector)), uintptr(length), values, uintptr(dtype))
	return vector, err
}

// DestroyDnVec frees a description, and not the vector.
func (h *Handle) DestroyDnVec(vector DnVec) error {
	return h.context.Call(library, "cusparseDestroyDnVec", uintptr(vector))
}

// SpMVArgs describe Y = Alpha × A × X + Beta × Y. The scalars are of ComputeType, on the host.
type SpMVArgs struct {
	Alpha, Beta unsafe.Pointer
	A           SpMat
	X, Y        DnVec
	ComputeType driver.DataType
}

// SpMVBufferSize returns how much workspace the product needs.
func (h *Handle) SpMVBufferSize(p SpMVArgs) (bytes int64, err error) {
	err = h.context.Call(library, "cusparseSpMV_bufferSize", h.handle, operationNonTranspose,
		uintptr(p.Alpha), uintptr(p.A), uintptr(p.X), uintptr(p.Beta), uintptr(p.Y),
		uintptr(p.ComputeType), spmvAlgDefault, uintptr(unsafe.Pointer(&bytes)))
	return bytes, err
}

// SpMVPreprocess plans the product in its workspace. It returns a *device.UnavailableError if the library is too old to.
func (h *Handle) SpMVPreprocess(p SpMVArgs, workspace uintptr) error {
	return h.spmv("cusparseSpMV_preprocess", p, workspace)
}

// SpMV queues the product.
func (h *Handle) SpMV(p SpMVArgs, workspace uintptr) error {
	return h.spmv("cusparseSpMV", p, workspace)
}

func (h *Handle) spmv(function string, p SpMVArgs, workspace uintptr) error {
	return h.context.Call(library, function, h.handle, operationNonTranspose,
		uintptr(p.Alpha), uintptr(p.A), uintptr(p.X), uintptr(p.Beta), uintptr(p.Y),
		uintptr(p.ComputeType), spmvAlgDefault, workspace)
}
