package cpu

import (
	"fmt"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

var peakSolver = solver{dtypes: floats, tunedOnly: true, bind: forProblem(bindAnyPeak)}

func bindAnyPeak(d *cpuDevice, p device.Peak, _ device.Impl) (*device.Kernel, error) {
	switch {
	case p.Unit == device.Tensor:
		return nil, device.Unsupportedf("the CPU has no %s unit", p.Unit)
	case p.DType == device.F32:
		return bindPeak[float32](d, p)
	case p.DType == device.F64:
		return bindPeak[float64](d, p)
	}
	return nil, unsupportedDType(p.Name(), p.DType)
}

// peakRounds is the length of the loop. A round takes 6 to 12 clocks, and float32 can count up to 2^24 of them.
const peakRounds = 1 << 20

func bindPeak[T simd.Float](d *cpuDevice, p device.Peak) (*device.Kernel, error) {
	var o operands
	counts := operand[float64](&o, "Counts", p.Counts, int64(d.threads))
	if o.err != nil {
		return nil, o.err
	}
	routines := simd.For[T](d.isa)
	sums, release, err := scratch[T](d.threads, routines.Peak.Sums)
	if err != nil {
		return nil, err
	}
	return &device.Kernel{
		Launch: d.launcher(func(thread int) {
			routines.Peak.Run(sums[thread], 1, peakRounds)
			total := 0.0
			for _, sum := range sums[thread] {
				total += float64(sum)
			}
			counts[thread] = total
		}),
		Release: release,
		Variant: fmt.Sprintf("%s-%dchains", d.isa.Name, routines.Peak.Sums/routines.Lanes),
		Unit:    device.FMA,
		Limit:   "the rate at which the cores issue multiply-adds",
		Labels:  d.ceilingLabels(),
		FLOPs:   2 * peakRounds * float64(routines.Peak.Sums*d.threads),
	}, nil
}

// ceilingLabels marks a ceiling as a lower bound if it was measured without vector instructions.
func (d *cpuDevice) ceilingLabels() []string {
	if d.isa.VectorBytes == 0 {
		return []string{device.LabelLowerBound}
	}
	return nil
}
