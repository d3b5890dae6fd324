package cpu

import (
	"fmt"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/op"
)

var peakSolver = solver{dtypes: floats, tunedOnly: true, bind: only(func(d *device, p op.Peak, _ op.Impl) (*op.Kernel, error) {
	switch {
	case p.Unit == op.Tensor:
		return nil, op.NotOfferedf("the CPU has no %s unit", p.Unit)
	case p.DType == op.F32:
		return bindPeak[float32](d, p)
	case p.DType == op.F64:
		return bindPeak[float64](d, p)
	}
	return nil, notInType(p.Name(), p.DType)
})}

// peakRounds takes 6 to 12 clocks each, and is far below 2^24, where float32 stops counting.
const peakRounds = 1 << 20

func bindPeak[T simd.Float](d *device, p op.Peak) (*op.Kernel, error) {
	var o operands
	tally := operand[float64](&o, "Tally", p.Tally, int64(d.threads))
	if o.err != nil {
		return nil, o.err
	}
	routines := simd.For[T](d.isa)
	sums, release, err := scratch[T](d.threads, routines.Peak.Sums)
	if err != nil {
		return nil, err
	}
	return &op.Kernel{
		Launch: d.launcher(func(thread int) {
			routines.Peak.Run(sums[thread], 1, peakRounds)
			total := 0.0
			for _, sum := range sums[thread] {
				total += float64(sum)
			}
			tally[thread] = total
		}),
		Release: release,
		Variant: fmt.Sprintf("%s-%dchains", d.isa.Name, routines.Peak.Sums/routines.Lanes),
		Unit:    op.FMA,
		Limit:   "the rate at which the cores issue multiply-adds",
		Labels:  d.ceilingLabels(),
		FLOPs:   2 * peakRounds * float64(routines.Peak.Sums*d.threads),
	}, nil
}

func (d *device) ceilingLabels() []string {
	if d.isa.VectorBytes == 0 {
		return []string{op.LabelLowerBound}
	}
	return nil
}
