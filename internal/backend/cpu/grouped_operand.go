package cpu

import "ridgeline/internal/backend/cpu/simd"

// A matrixStack holds every group's bf16 matrix, one after another, each row-major with width columns.
type matrixStack struct {
	values []uint16
	width  int
	// height is each matrix's rows, or 0 where the offsets give them.
	height int
	// capacity, if above 0, is the fixed number of rows reserved for each group, as after MoE dispatch. Otherwise there are no gaps.
	capacity int
}

// rowsOf returns the range of rows of a group's matrix.
func (s *matrixStack) rowsOf(group int, ends []int32) (lo, hi int) {
	switch {
	case s.height > 0:
		return group * s.height, (group + 1) * s.height
	case group > 0:
		lo = int(ends[group-1])
	}
	hi = int(ends[group])
	if s.capacity > 0 {
		return group * s.capacity, group*s.capacity + hi - lo
	}
	return lo, hi
}

// A groupedOperand is a product's left or right operand. Its vectors are the rows of each matrix, or the columns.
type groupedOperand struct {
	matrixStack
	byColumn bool
	// nativeBF16 makes each word of a panel two of a vector's bf16, for a simd.BF16Tile. Otherwise it is one, as an f32.
	nativeBF16 bool
	// The remaining fields are set if the recipe quantises. The FP8 codes have the same layout as values.
	codes  []byte
	scales []float32
	block  int // how many of a vector's elements share a scale
	// precast says that the caller supplies the codes, already quantised, and sets the scales.
	precast bool
}

func (s *groupedOperand) isWeights() bool { return s.height > 0 }

// scalesBefore returns an upper bound on the number of scales in the first groups, which have that many rows in all.
func (s *groupedOperand) scalesBefore(groups, rows int) int {
	if s.byColumn {
		return (rows/s.block + groups) * s.width
	}
	return rows * ceilDiv(s.width, s.block)
}

// A groupView is one group's part of an operand.
type groupView struct {
	*groupedOperand
	vectors, length int
	// first indexes values and codes. From firstScale on, scales are laid out [block][vector].
	first, firstScale int
}

func (s *groupedOperand) groupView(group int, ends []int32) groupView {
	lo, hi := s.rowsOf(group, ends)
	p := groupView{groupedOperand: s, first: lo * s.width}
	p.vectors, p.length = s.orient(hi-lo, s.width)
	if s.block > 0 {
		p.firstScale = s.scalesBefore(group, lo)
	}
	return p
}

// orient turns a count of vectors and of their elements into rows and columns, or back.
func (s *groupedOperand) orient(a, b int) (int, int) {
	if s.byColumn {
		return b, a
	}
	return a, b
}

func (s *groupedOperand) quantiser(conversions *simd.Conversions) *simd.Quantiser {
	if s.byColumn {
		return &conversions.ByColumn
	}
	return &conversions.ByRow
}

// index is where a vector's element is in values and codes.
func (p *groupView) index(vector, element int) int {
	row, column := p.orient(vector, element)
	return p.first + row*p.width + column
}

// scalesOf returns the scale of a vector's element, followed by those of the same block in the next vectors.
func (p *groupView) scalesOf(vector, element int) []float32 {
	return p.scales[p.firstScale+element/p.block*p.vectors+vector:]
}
