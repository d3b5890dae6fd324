package cpu

import (
	"ridgeline/internal/backend/cpu/peer"
	"ridgeline/internal/device"
)

func (f fft) vendor() (*device.Kernel, error) {
	// Planning overwrites both arrays, so it gets a stand-in for the input.
	standIn, release, err := scratch[complex64](1, len(f.in))
	if err != nil {
		return nil, err
	}
	defer release()
	plan, err := peer.PlanFFT(f.threads, f.n, f.out, standIn[0])
	if err != nil {
		return nil, err
	}
	k := f.vendorKernel(plan.Variant, func() { plan.Execute(f.out, f.in) })
	k.Release = plan.Destroy
	return k, nil
}
