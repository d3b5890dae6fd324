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
	"ridgeline/internal/verify"
)

// productShape is deep on a GPU, where comparing the result then takes a twentieth of the time.
func productShape(kind string, threads int) (side, depth int64) {
	if kind == device.CUDA {
		side = min(4096, int64(1)<<bits.Len(uint(threads/16)))
		return side, 4 * side
	}
	side = int64(math.Ceil(math.Cbrt(2.2e8*float64(threads))/96)) * 96
	return side, side
}

// wrongProduct is a first result that failed its check, as suite.WrongResult has classified it.
type wrongProduct struct {
	status record.Status
	reason string
}

func (w wrongProduct) Error() string { return w.reason }

func (f *furnace) layProduct(dev device.Info) fuel {
	operands, outputs := 2*f.Side*f.Depth, f.Side*f.Side
	needed := (operands + 2*outputs) * f.DType.Size()
	if f.DType != device.F32 {
		needed += (operands + outputs) * device.F32.Size()
	}
	if needed += needed/16 + 32<<20; needed > dev.FreeBytes {
		return unfit(fmt.Errorf("short of memory: the product needs %s, and %s is free", human.SI(float64(needed), "B"), human.SI(float64(dev.FreeBytes), "B")))
	}
	err := f.bindProduct()
	if wrong, is := errors.AsType[wrongProduct](err); is {
		return fuel{Status: wrong.status, Reason: wrong.reason}
	} else if err != nil {
		return unfit(err)
	}
	return fuel{Status: record.OK, Variant: f.product.Variant, Work: 2 * float64(outputs) * float64(f.Depth)}
}

// bindProduct has the tuned kernel make the result that all later ones must match.
func (f *furnace) bindProduct() error {
	p, err := f.multiply(&f.Workspace, f.DType)
	if err != nil {
		return err
	}
	want := p.C
	if p.C = f.Poisoned(f.DType, want.Len()); f.Err != nil {
		return f.Err
	}
	if f.product, err = f.Device.Bind(p, device.Tuned); err != nil {
		return err
	}
	f.kindle(record.BurnGEMM, func(iteration int64) error {
		if err := f.product.Launch(); err != nil {
			return err
		}
		return f.inspector.Compare(iteration, p.C, want)
	})
	return nil
}

func (f *furnace) reference() verify.Product {
	return verify.Product{
		M: f.Side, N: f.Side, K: f.Depth, A: device.NewNormal(f.Seed, 0, f.DType), B: device.NewNormal(f.Seed, 1, f.DType), Accumulator: device.F32,
	}
}

// multiply computes the product and verifies it, with its operands held in the given type.
func (f *furnace) multiply(w *suite.Workspace, dtype device.DType) (device.GEMM, error) {
	r := f.reference()
	p := device.GEMM{M: r.M, N: r.N, K: r.K, A: w.Filled(dtype, r.M*r.K, r.A), B: w.Filled(dtype, r.N*r.K, r.B), C: w.Poisoned(dtype, r.M*r.N)}
	if w.Err != nil {
		return p, w.Err
	}
	if err := suite.RunOnce(f.Device, p, device.Tuned, p.C); err != nil {
		return p, err
	}
	outcomes, err := f.check(p.C)
	if err != nil || outcomes[0].Bad == nil {
		return p, err
	}
	status, reason := suite.WrongResult{
		Device: f.Device.Info(),
		Reason: fmt.Sprintf("the first %s product is wrong at %v", dtype, outcomes[0].Bad),
		Bits:   func() (string, error) { return suite.Digest(p.C) },
		Repeat: func() error { return suite.RunOnce(f.Device, p, device.Tuned, p.C) },
		Plainer: func() (bool, error) {
			if err := suite.RunOnce(f.Device, p, device.Baseline, p.C); err != nil {
				return false, err
			}
			outcomes, err := f.check(p.C)
			return err == nil && outcomes[0].Bad == nil, err
		},
	}.Classify()
	return p, wrongProduct{status, reason}
}

// check holds f32 to float64, and bf16 to an f32 product from other arithmetic units that is itself checked so.
func (f *furnace) check(product device.Buffer) ([]verify.Outcome, error) {
	if product.DType() == device.F32 {
		return f.reference().Check([]device.Buffer{product})
	}
	scratch := suite.Workspace{Device: f.Device}
	defer scratch.Free()
	witness, err := f.multiply(&scratch, device.F32)
	if err != nil {
		return nil, err
	}
	return f.reference().CheckRounded([]device.Buffer{product}, witness.C)
}
