package cuda

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
)

func groupedName(recipe device.Recipe) string { return device.Grouped{Recipe: recipe}.Name() }

func hopperOnly(problem string) error {
	return device.Unsupportedf("on GPUs, %s needs the Hopper kernels", problem)
}

// productKernels end the names of each product's kernels.
var productKernels = [...]string{device.Forward: "forward", device.InputGradient: "input_gradient", device.WeightGradient: "weight_gradient"}

// factors are where a product's bf16 operands and its result are.
type factors struct{ left, right, out uintptr }

func factorsOf(p device.Grouped, product device.Product) factors {
	switch product {
	case device.Forward:
		return factors{addressOf(p.A), addressOf(p.W), addressOf(p.Y)}
	case device.InputGradient:
		return factors{addressOf(p.DY), addressOf(p.W), addressOf(p.DA)}
	}
	return factors{addressOf(p.DY), addressOf(p.A), addressOf(p.DW)}
}

// operandElements counts a product's operands, with so many rows of A and DY.
func operandElements(p device.Grouped, product device.Product, rows int64) (left, right int64) {
	switch product {
	case device.Forward:
		return rows * p.K, p.G * p.N * p.K
	case device.InputGradient:
		return rows * p.N, p.G * p.N * p.K
	}
	return rows * p.N, rows * p.K
}

// readOffsets returns the G + 1 rows that bound the groups, as they are now.
func readOffsets(p device.Grouped) ([]int32, error) {
	bounds := make([]int32, p.G+1)
	if err := p.Offsets.Read(0, device.Bytes(bounds[1:])); err != nil {
		return nil, err
	}
	for g, end := range bounds[1:] {
		if end < bounds[g] || int64(end) > p.M {
			return nil, fmt.Errorf("offsets must never decrease or pass M = %d, and %d follows %d", p.M, end, bounds[g])
		}
	}
	return bounds, nil
}

func checkGrouped(b *binding, p device.Grouped) {
	if min(p.M, p.N, p.K, p.G) < 1 || max(p.M, p.N, p.K, p.G) > math.MaxInt32-1024 {
		b.fail(fmt.Errorf("a grouped product's M, N, K and G must each be positive and under 2^31, not %d, %d, %d and %d", p.M, p.N, p.K, p.G))
	}
	b.fail(p.Recipe.Check(p.N, p.K, p.DY != nil))
}

func groupedTuned(b *binding, p device.Grouped) device.Kernel {
	if checkGrouped(b, p); b.err != nil {
		return device.Kernel{}
	}
	if b.hopper() && fitsHopper(p) {
		return groupedHopper(b, p)
	} else if b.hopper() && (p.Recipe == device.FP8Rowwise || p.Recipe == device.FP8Block) {
		b.fail(fmt.Errorf("%s counts its scales in 32 bits, and this shape has too many", p.Recipe))
		return device.Kernel{}
	}
	return groupedPortable(b, p)
}
