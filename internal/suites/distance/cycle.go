package distance

import (
	"math/bits"

	"ridgeline/internal/device"
)

// A cycle is the order of a pointer chase. It visits each cache line once, in an order that no prefetcher can learn.
//
// The order is a Feistel network over rows and columns. A shuffled table would do as well, but this needs no memory,
// any part of a chain can be written on its own, and the end of any walk is known without walking it.
type cycle struct {
	key           uint64
	rows, columns uint64
}

const feistelRounds = 2

// newCycle returns a cycle over that many cache lines. The order is well mixed only if the number is a multiple of about 32.
func newCycle(seed uint64, lines int64) cycle {
	columns := uint64(1) << min(bits.TrailingZeros64(uint64(lines)), bits.Len64(uint64(lines))/2)
	return cycle{key: device.Hash(seed, uint64(lines)), rows: uint64(lines) / columns, columns: columns}
}

func (c cycle) lines() int64 { return int64(c.rows * c.columns) }

// offset is the Feistel network's round function: a number under limit that looks random.
func (c cycle) offset(round, by, limit uint64) uint64 {
	return ((device.Hash(c.key+round, by) >> 32) * limit) >> 32
}

func (c cycle) split(n int64) (row, column uint64) {
	return uint64(n) >> bits.TrailingZeros64(c.columns), uint64(n) & (c.columns - 1)
}

// wrap returns n modulo limit, for an n under twice the limit.
func wrap(n, limit uint64) uint64 {
	if n >= limit {
		n -= limit
	}
	return n
}

// line returns the line that is visited at a position, which must be under lines.
func (c cycle) line(position int64) int64 {
	row, column := c.split(position)
	for round := range uint64(feistelRounds) {
		row = wrap(row+c.offset(2*round, column, c.rows), c.rows)
		column = (column + c.offset(2*round+1, row, c.columns)) & (c.columns - 1)
	}
	return int64(row*c.columns + column)
}

// position is the inverse of line.
func (c cycle) position(line int64) int64 {
	row, column := c.split(line)
	for round := uint64(feistelRounds); round > 0; round-- {
		column = (column - c.offset(2*round-1, row, c.columns)) & (c.columns - 1)
		row = wrap(row+c.rows-c.offset(2*round-2, column, c.rows), c.rows)
	}
	return int64(row*c.columns + column)
}

// next is the line visited after this one.
func (c cycle) next(line int64) int64 {
	return c.line(int64(wrap(uint64(c.position(line))+1, uint64(c.lines()))))
}
