package cuda

import (
	"errors"
	"unsafe"

	"ridgeline/internal/device"
)

var cusparse = &library{
	title: "cuSPARSE", files: []string{"libcusparse.so.12"},
	remedy: toolkitRemedy, explain: explainWith("cusparseGetErrorString"),
}

func spmvVendor(b *binding, p device.SpMV) device.Kernel {
	const index32, zeroBased, defaultAlgorithm = 2, 0, 0
	dtype := p.Y.DType()
	stored, one, zero := dataTypes[dtype], scalar(dtype, 1), scalar(dtype, 0)
	handle, err := b.handle(cusparse, "cusparseCreate", "cusparseDestroy")
	b.fail(err)
	own := func(descriptor *uintptr, destroy string, err error) {
		if b.fail(err); err == nil {
			b.releases = append(b.releases, func() { _ = b.call(cusparse, destroy, *descriptor) })
		}
	}
	var matrix, x, y uintptr
	own(&matrix, "cusparseDestroySpMat", b.call(cusparse, "cusparseCreateCsr", uintptr(unsafe.Pointer(&matrix)),
		uintptr(p.Rows), uintptr(p.Cols), uintptr(p.Values.Len()), addressOf(p.RowStart), addressOf(p.Columns), addressOf(p.Values),
		index32, index32, zeroBased, stored))
	own(&x, "cusparseDestroyDnVec", b.call(cusparse, "cusparseCreateDnVec", uintptr(unsafe.Pointer(&x)), uintptr(p.Cols), addressOf(p.X), stored))
	own(&y, "cusparseDestroyDnVec", b.call(cusparse, "cusparseCreateDnVec", uintptr(unsafe.Pointer(&y)), uintptr(p.Rows), addressOf(p.Y), stored))
	if b.err != nil {
		return device.Kernel{}
	}

	var workBytes int64
	b.fail(b.call(cusparse, "cusparseSpMV_bufferSize", handle, asIs, uintptr(one), matrix, x, uintptr(zero), y, stored,
		defaultAlgorithm, uintptr(unsafe.Pointer(&workBytes))))
	work := b.scratch(device.I32, workBytes/4+1)
	multiply := func(function string) error {
		return b.call(cusparse, function, handle, asIs, uintptr(one), matrix, x, uintptr(zero), y, stored, defaultAlgorithm, work.address)
	}
	// Our kernel plans ahead, so the peer does too, where it is new enough to.
	if b.err == nil {
		if err := multiply("cusparseSpMV_preprocess"); !errors.As(err, new(*device.UnavailableError)) {
			b.fail(err)
		}
	}
	b.steps = append(b.steps, func() error { return multiply("cusparseSpMV") })
	return device.Kernel{Variant: cusparse.version("cusparseGetProperty")}
}
