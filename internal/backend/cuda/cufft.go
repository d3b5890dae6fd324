package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

var cufft = &library{title: "cuFFT", files: []string{"libcufft.so.12", "libcufft.so.11"}, remedy: toolkitRemedy}

func fftVendor(b *binding, p device.FFT) device.Kernel {
	const complexToComplex, forward = 0x29, ^uintptr(0)
	var plan, workBytes uintptr
	if b.fail(b.call(cufft, "cufftCreate", uintptr(unsafe.Pointer(&plan)))); b.err != nil {
		return device.Kernel{}
	}
	b.releases = append(b.releases, func() { _ = b.call(cufft, "cufftDestroy", plan) })
	b.fail(b.call(cufft, "cufftMakePlanMany64", plan, 1, uintptr(unsafe.Pointer(&p.N)), 0, 1, uintptr(p.N), 0, 1, uintptr(p.N),
		complexToComplex, uintptr(p.Batch), uintptr(unsafe.Pointer(&workBytes))))
	b.steps = append(b.steps, func() error {
		return b.call(cufft, "cufftExecC2C", plan, addressOf(p.In), addressOf(p.Out), forward)
	})
	return device.Kernel{Variant: cufft.version("cufftGetProperty")}
}
