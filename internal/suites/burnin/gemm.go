package burnin

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin/results"
	"ridgeline/internal/verify"
)

// This file has the burn-in's GEMM load.
// The first result is verified against a reference, and every later one must match it bit for bit.

// gemmShape returns the GEMM's dimensions: side is M and N, and depth is K.
// On a GPU, K is large, so that comparing the result takes only a twentieth of the time.
func gemmShape(class device.Class, threads int) (side, depth int64) {
	if class == device.ClassGPU {
		side = min(4096, int64(1)<<bits.Len(uint(threads/16)))
		return side, 4 * side
	}
	const multiplyAddsPerThread, multiple = 2.2e8, 96
	cubeSide := math.Cbrt(multiplyAddsPerThread * float64(threads))
	side = int64(math.Ceil(cubeSide/multiple)) * multiple
	return side, side
}

// A wrongGEMMError is a first result that failed its check, as suite.WrongResult has classified it.
type wrongGEMMError struct {
	status record.Status
	reason string
}

func (w wrongGEMMError) Error() string { return w.reason }

// prepareGEMM sets up the GEMM load, if it fits in memory and its first result is right.
func (r *runner) prepareGEMM(dev device.Info) workloadInfo {
	operands := 2 * r.Side * r.Depth
	outputs := r.Side * r.Side
	needed := (operands + 2*outputs) * r.DType.Size()
	if r.DType != device.F32 {
		needed += (operands + outputs) * device.F32.Size()
	}
	needed += needed/16 + 32<<20 // a margin for the kernels and the checks
	if needed > dev.FreeBytes {
		return failedWorkload(fmt.Errorf("short of memory: the product needs %s, and %s is free",
			human.SI(float64(needed), "B"), human.SI(float64(dev.FreeBytes), "B")))
	}
	err := r.bindGEMM()
	if wrong, ok := errors.AsType[wrongGEMMError](err); ok {
		return workloadInfo{Status: wrong.status, Reason: wrong.reason}
	}
	if err != nil {
		return failedWorkload(err)
	}
	return workloadInfo{Status: record.OK, Variant: r.gemm.Variant, Work: 2 * float64(outputs) * float64(r.Depth)}
}

// bindGEMM computes and verifies the result that all later ones must match, and registers the loads that repeat the GEMM.
func (r *runner) bindGEMM() error {
	p, err := r.verifiedGEMM(&r.Workspace, r.DType)
	if err != nil {
		return err
	}
	want := p.C
	p.C = r.Poisoned(r.DType, want.Len())
	if r.Err != nil {
		return r.Err
	}
	r.gemm, err = r.Device.Bind(p, r.implFor(r.DType))
	if err != nil {
		return err
	}
	multiply := func(iteration int64) error {
		if err := r.gemm.Launch(); err != nil {
			return err
		}
		return r.checker.Compare(iteration, p.C, want)
	}
	r.addWorkload(results.BurnGEMM, multiply)
	r.addWorkload(results.BurnPulse, multiply).Pulsed = true
	return nil
}

// implFor returns the implementation that loads the device fully in a type: ours, or the vendor's where ours cannot.
func (r *runner) implFor(dtype device.DType) device.Impl {
	if dtype == device.BF16 && r.Device.Info().NeedsVendor {
		return device.Vendor
	}
	return device.Tuned
}

// pulsesOf describes the pulsed load, which runs the same GEMM with idle gaps between bursts.
// It can run only if the GEMM load can.
func pulsesOf(gemm workloadInfo) workloadInfo {
	if gemm.Status != record.OK {
		return workloadInfo{Status: record.Skipped, Reason: "it pulses the GEMM, which could not run"}
	}
	return gemm
}

// reference describes the GEMM and its random inputs, for verification.
func (r *runner) reference() verify.Product {
	return verify.Product{
		M:     r.Side,
		N:     r.Side,
		K:     r.Depth,
		A:     device.NewNormal(r.Seed, 0, r.DType),
		B:     device.NewNormal(r.Seed, 1, r.DType),
		DType: r.DType,
	}
}

// verifiedGEMM computes the product and verifies it, with its operands held in the given type.
func (r *runner) verifiedGEMM(w *suite.Workspace, dtype device.DType) (device.GEMM, error) {
	ref := r.reference()
	p := device.GEMM{DType: dtype, M: ref.M, N: ref.N, K: ref.K, Untuned: true}
	p.A = w.Filled(dtype, p.M*p.K, ref.A)
	p.B = w.Filled(dtype, p.N*p.K, ref.B)
	p.C = w.Poisoned(dtype, p.M*p.N)
	if w.Err != nil {
		return p, w.Err
	}
	if err := suite.RunOnce(r.Device, p, r.implFor(dtype), p.C); err != nil {
		return p, err
	}
	outcomes, err := r.check(p.C)
	if err != nil || outcomes[0].Bad == nil {
		return p, err
	}
	status, reason := suite.WrongResult{
		Device: r.Device.Info(),
		Reason: fmt.Sprintf("the first %s product is wrong at %v", dtype, outcomes[0].Bad),
		Bits:   func() (string, error) { return suite.Digest(p.C) },
		Repeat: func() error { return suite.RunOnce(r.Device, p, r.implFor(dtype), p.C) },
		CrossCheck: func() (bool, error) {
			if err := suite.RunOnce(r.Device, p, device.Baseline, p.C); err != nil {
				return false, err
			}
			outcomes, err := r.check(p.C)
			return err == nil && outcomes[0].Bad == nil, err
		},
	}.Classify()
	return p, wrongGEMMError{status: status, reason: reason}
}

// check verifies the GEMM's result. An f32 result is compared with a float64 reference.
// A bf16 result is compared with the same GEMM in f32, which runs on other arithmetic units, and is itself verified first.
func (r *runner) check(product device.Buffer) ([]verify.Outcome, error) {
	if product.DType() == device.F32 {
		return r.reference().Check([]device.Buffer{product})
	}
	scratch := suite.Workspace{Device: r.Device}
	defer scratch.Free()
	inF32, err := r.verifiedGEMM(&scratch, device.F32)
	if err != nil {
		return nil, err
	}
	return r.reference().CheckRounded([]device.Buffer{product}, inF32.C)
}
