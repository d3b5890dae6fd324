package cuda

import (
	"ridgeline/internal/backend/cuda/cufft"
	"ridgeline/internal/device"
)

// fftVendor runs a batch of FFTs with cuFFT.
func fftVendor(b *builder, p device.FFT) device.Kernel {
	plan, err := cufft.Create(b.context)
	if err != nil {
		b.check(err)
		return device.Kernel{}
	}
	b.onRelease(func() { _ = plan.Destroy() })
	b.check(plan.MakeC2C(p.N, p.Batch))
	b.addStep(func() error { return plan.ExecForward(addressOf(p.In), addressOf(p.Out)) })
	return device.Kernel{Variant: cufft.Version()}
}
