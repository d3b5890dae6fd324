package device

import (
	"fmt"

	"ridgeline/internal/lowp"
)

// Check returns an error if the recipe cannot divide K or N into its blocks.
func (r Recipe) Check(n, k int64, backward bool) error {
	switch r {
	case RecipeBF16:
	case MXFP8:
		if k%lowp.MXBlock != 0 {
			return fmt.Errorf("%s scales blocks of %d along K, so K must be a multiple of %[2]d, and it is %d", r, lowp.MXBlock, k)
		}
		if backward && n%lowp.MXBlock != 0 {
			return fmt.Errorf("%s scales blocks of %d along N in the backward pass, so N must be a multiple of %[2]d, and it is %d",
				r, lowp.MXBlock, n)
		}
	case FP8Rowwise, FP8Block:
		if k%16 != 0 || n%16 != 0 {
			return fmt.Errorf("%s needs K and N to be multiples of 16, and K is %d and N is %d", r, k, n)
		}
	default:
		return fmt.Errorf("no recipe is called %q: there are %v", r, Recipes)
	}
	return nil
}

// Span locates a vector's bf16 elements: element i of length is element first + i × stride of from.
func (p Grouped) Span(v Vector, offsets []int32) (from Buffer, first, stride, length int64) {
	var start int64
	if v.Group > 0 {
		start = int64(offsets[v.Group-1])
	}
	rows := int64(offsets[v.Group]) - start
	switch {
	case v.Product == Forward && v.Right:
		return p.W, (v.Group*p.N + v.Index) * p.K, 1, p.K
	case v.Product == Forward:
		return p.A, (start + v.Index) * p.K, 1, p.K
	case v.Product == InputGradient && v.Right:
		return p.W, v.Group*p.N*p.K + v.Index, p.K, p.N
	case v.Product == InputGradient:
		return p.DY, (start + v.Index) * p.N, 1, p.N
	case v.Right:
		return p.A, start*p.K + v.Index, p.K, rows
	}
	return p.DY, start*p.N + v.Index, p.N, rows
}

// Quantised returns a vector as the recipe decodes it, each code times its scale. It is the reference for every cast.
// folded applies only to MXFP8, which is then folded whether or not lowp.Fold allows it.
//
// read gives a vector's bf16 elements. For a weight in FP8Block it is called for every vector of the same tiles.
func (p Grouped) Quantised(v Vector, offsets []int32, folded bool, read func(Vector) ([]lowp.BF16, error)) ([]float64, error) {
	x, err := p.readVector(v, offsets, read)
	if err != nil {
		return nil, err
	}
	switch p.Recipe {
	case RecipeBF16:
		values := make([]float64, len(x))
		for i, b := range x {
			values[i] = float64(b.Float32())
		}
		return values, nil
	case MXFP8:
		codes, scales := lowp.QuantiseMX(x, p.Rule)
		if folded {
			codes, scale, _ := lowp.Fold(codes, scales)
			return decode(codes, func(int) float32 { return scale.Scaling().Scale }), nil
		}
		return decode(codes, func(i int) float32 { return scales[i/lowp.MXBlock].Scaling().Scale }), nil
	case FP8Rowwise:
		codes, scale := lowp.QuantiseRowwise(x)
		return decode(codes, func(int) float32 { return scale }), nil
	case FP8Block:
		tile, err := p.readNeighbours(v, offsets, read)
		if err != nil {
			return nil, err
		}
		codes, scales := lowp.QuantiseBlock(x, p.Rule, tile...)
		return decode(codes, func(i int) float32 { return scales[i/lowp.FP8Block] }), nil
	}
	return nil, p.Recipe.Check(p.N, p.K, false)
}

func (p Grouped) readVector(v Vector, offsets []int32, read func(Vector) ([]lowp.BF16, error)) ([]lowp.BF16, error) {
	x, err := read(v)
	if err != nil {
		return x, err
	}
	_, _, _, length := p.Span(v, offsets)
	if int64(len(x)) != length {
		return x, fmt.Errorf("read %d elements of %+v, which has %d", len(x), v, length)
	}
	return x, nil
}

// readNeighbours gives the other vectors in a weight's tiles, and none for any other operand.
func (p Grouped) readNeighbours(v Vector, offsets []int32, read func(Vector) ([]lowp.BF16, error)) (tile [][]lowp.BF16, err error) {
	if !v.Right || v.Product == WeightGradient {
		return nil, nil
	}
	vectors := p.N
	if v.Product == InputGradient {
		vectors = p.K
	}
	first := v.Index / lowp.FP8Block * lowp.FP8Block
	for i := first; i < min(first+lowp.FP8Block, vectors); i++ {
		if i == v.Index {
			continue
		}
		x, err := p.readVector(Vector{Product: v.Product, Right: true, Group: v.Group, Index: i}, offsets, read)
		if err != nil {
			return nil, err
		}
		tile = append(tile, x)
	}
	return tile, nil
}

func decode(codes []byte, scale func(i int) float32) []float64 {
	values := make([]float64, len(codes))
	for i, code := range codes {
		values[i] = float64(lowp.FromE4M3(code)) * float64(scale(i))
	}
	return values
}
