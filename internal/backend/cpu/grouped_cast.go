package cpu

import (
	"fmt"
	"slices"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/partition"
)

// This file quantises a grouped GEMM's bf16 operands to FP8 codes and scales. A vector is a row or a column along which a product
// sums, and a block is the elements of a vector that share a scale. A band is several neighbouring vectors, cast together.

const (
	// rowBand is the vectors in a band of rows: as many streams as a core prefetches well.
	rowBand = 8
	// wideBand is the vectors in a band of columns, which covers whole cache lines, or in a band of weights that are scaled by tiles.
	wideBand = lowp.FP8Block
)

// A castScratch is one thread's largest magnitude (amax) and multiplier for each vector of a band.
type castScratch struct {
	amax        [wideBand]uint16
	multipliers [wideBand]float32
	_           [2 * cacheLine]byte
}

// planCasts makes room for the codes and scales, and sets all of stages but Products.
func (g *grouped) planCasts(stages *device.Stages) error {
	var operands []*groupedOperand
	for _, p := range g.passes {
		operands = append(operands, p.left, p.right)
	}
	for _, s := range operands {
		rows := len(s.values) / s.width
		_, longest := s.orient(rows, s.width)
		switch g.problem.Recipe {
		case device.MXFP8:
			s.block = lowp.MXBlock
		case device.FP8Rowwise:
			s.block = longest + 1 // one block covers any vector
		case device.FP8Block:
			s.block = lowp.FP8Block
		}
		if !s.precast {
			codes, err := allocScratch[byte](g, 1, len(s.values))
			if err != nil {
				return err
			}
			s.codes = codes[0]
		}
		scales, err := allocScratch[float32](g, 1, s.scalesBefore(len(g.ends), rows))
		if err != nil {
			return err
		}
		s.scales = scales[0]
		for group := range g.ends {
			p := s.groupView(group, g.ends)
			vectorBytes := p.length*(sizeOf[uint16]()+1) + ceilDiv(p.length, s.block)*sizeOf[float32]()
			stages.CastBytes += float64(p.vectors * vectorBytes)
		}
	}

	stages.Casts = g.planCast(operands)
	stages.CastWeights = g.planCast(partition.Filter(operands, (*groupedOperand).isWeights))
	stages.Values = g.values
	if g.problem.Recipe == device.MXFP8 {
		stages.Path = func(device.Product) (string, error) { return device.Decoded, nil }
	}
	return nil
}

// planCast returns a launch that quantises some of the operands.
func (g *grouped) planCast(operands []*groupedOperand) func() error {
	castScratches := make([]castScratch, g.threads)
	cast := g.launcher(func(thread int) {
		for _, s := range operands {
			for group := range g.ends {
				// Rotating the shares spreads groups that are too small to divide.
				g.castShare(&castScratches[thread], s.groupView(group, g.ends), (thread+group)%g.threads)
			}
		}
	})
	return func() error {
		if err := g.readOffsets(); err != nil {
			return err
		}
		return cast()
	}
}

// castShare quantises one thread's share of a group's operand.
func (g *grouped) castShare(c *castScratch, p groupView, share int) {
	tiled := g.problem.Recipe == device.FP8Block && p.isWeights()
	band := rowBand
	if tiled || p.byColumn {
		band = wideBand
	}
	quantiser := p.quantiser(&g.isa.Conversions)
	down, across := p.orient(ceilDiv(p.vectors, band), ceilDiv(p.length, p.block))
	lo, hi := pool.Share(down*across, 1, share, g.threads)
	for i := lo; i < hi; i++ {
		vector, element := p.orient(i/across, i%across)
		vector *= band
		element *= p.block
		amax := c.amax[:min(band, p.vectors-vector)]
		at := p.index(vector, element)
		rows, columns := p.orient(len(amax), min(p.block, p.length-element))

		clear(amax)
		quantiser.Amax(amax, p.values[at:], p.width, rows, columns)
		if tiled {
			largest := slices.Max(amax)
			for j := range amax {
				amax[j] = largest
			}
		}
		g.scale(c.multipliers[:], p.scalesOf(vector, element), amax)
		quantiser.Encode(p.codes[at:], p.width, p.values[at:], p.width, rows, columns, c.multipliers[:])
	}
}

// scale applies the recipe's rule to each amax.
func (g *grouped) scale(multipliers, scales []float32, amax []uint16) {
	set := func(i int, s lowp.Scaling) { multipliers[i], scales[i] = s.Multiplier, s.Scale }
	rule := g.problem.Rule
	switch g.problem.Recipe {
	case device.MXFP8:
		for i, a := range amax {
			set(i, lowp.MXScale(lowp.BF16(a), rule).Scaling())
		}
	case device.FP8Rowwise:
		for i, a := range amax {
			set(i, lowp.RowwiseScaling(lowp.BF16(a)))
		}
	case device.FP8Block:
		for i, a := range amax {
			set(i, lowp.BlockScaling(lowp.BF16(a), rule))
		}
	}
}

// values implements device.Stages.Values.
func (g *grouped) values(v device.Vector) (values []float64, folded bool, err error) {
	if v.Product < 0 || int(v.Product) >= len(g.passes) || v.Group < 0 || v.Group >= g.problem.G {
		return nil, false, fmt.Errorf("there is no vector %+v", v)
	}
	s := g.passes[v.Product].left
	if v.Right {
		s = g.passes[v.Product].right
	}
	p := s.groupView(int(v.Group), g.ends)
	vector := int(v.Index)
	if vector < 0 || vector >= p.vectors {
		return nil, false, fmt.Errorf("there is no vector %+v", v)
	}
	values = make([]float64, p.length)
	for i := range values {
		values[i] = float64(lowp.FromE4M3(p.codes[p.index(vector, i)])) * float64(p.scalesOf(vector, i)[0])
	}
	return values, false, nil
}
