package cpu

import "ridgeline/internal/backend/cpu/simd"

// A stack is every group's bf16 matrix, one above another.
type stack struct {
	values []uint16
	width  int
	// height is each matrix's rows, or 0 where the offsets give them.
	height int
}

// rowsOf is where a group's matrix starts and ends.
func (s *stack) rowsOf(group int, ends []int32) (lo, hi int) {
	switch {
	case s.height > 0:
		return group * s.height, (group + 1) * s.height
	case group > 0:
		lo = int(ends[group-1])
	}
	return lo, int(ends[group])
}

// A side is a product's operand. Its vectors are the rows of each matrix, or the columns.
type side struct {
	stack
	byColumn bool
	// paired makes a word of a panel two of a vector's bf16, for a simd.PairTile. Otherwise it is one, as an f32.
	paired bool
	// The rest is set if the recipe quantises. Codes lie as values do, so no cast transposes.
	codes  []byte
	scales []float32
	block  int // how many of a vector's elements share a scale
}

// scalesBefore leaves room for the scales of so many groups with so many rows, however they divide them.
func (s *side) scalesBefore(groups, rows int) int {
	if s.byColumn {
		return (rows/s.block + groups) * s.width
	}
	return rows * ceilDiv(s.width, s.block)
}

// A part is one group's share of a side.
type part struct {
	*side
	vectors, length int
	// first indexes values and codes. From firstScale on, scales are laid out [block][vector].
	first, firstScale int
}

func (s *side) part(group int, ends []int32) part {
	lo, hi := s.rowsOf(group, ends)
	p := part{side: s, first: lo * s.width}
	p.vectors, p.length = s.orient(hi-lo, s.width)
	if s.block > 0 {
		p.firstScale = s.scalesBefore(group, lo)
	}
	return p
}

// orient turns a count of vectors and of their elements into rows and columns, or back.
func (s *side) orient(a, b int) (int, int) {
	if s.byColumn {
		return b, a
	}
	return a, b
}

func (s *side) quantiser(narrow *simd.Narrow) *simd.Quantiser {
	if s.byColumn {
		return &narrow.ByColumn
	}
	return &narrow.ByRow
}

// index is where a vector's element is in values and codes.
func (p *part) index(vector, element int) int {
	row, column := p.orient(vector, element)
	return p.first + row*p.width + column
}

// scalesOf starts at the scale of a vector's element, and goes on to the next vectors'.
func (p *part) scalesOf(vector, element int) []float32 {
	return p.scales[p.firstScale+element/p.block*p.vectors+vector:]
}
