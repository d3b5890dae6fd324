package moe

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/suites/moe/results"
)

// A checkScope says what runs between the poisoning of the outputs and their check.
type checkScope struct {
	// Batches counts those that run, from the first on. Last is the one whose rows the experts are left with.
	Batches, Last int
	// Ragged drops some of the tokens and of their slots from the routes.
	Ragged    bool
	Baselines []string
}

// A mismatch is what is wrong with one output of one rank. Its zero value is a right output.
type mismatch struct {
	// Wrong counts elements, and First describes one.
	Wrong int64
	First string
	// Bits is the sum of the wrong rows' checksums, which does not depend on the order in which rows arrive.
	Bits uint32
}

// mismatches has a rank's mismatch for each output: dispatch, combine, or a baseline.
type mismatches map[string]mismatch

// addf counts wrong elements, and keeps the description if it is the first.
func (m *mismatch) addf(elements int, format string, args ...any) {
	m.Wrong += int64(elements)
	if m.First == "" {
		m.First = fmt.Sprintf(format, args...)
	}
}

// compare adds every element that differs. place describes the row, and is called only for the first mismatch.
func (m *mismatch) compare(dtype device.DType, got, want []byte, place func() string) {
	if bytes.Equal(got, want) {
		return
	}
	m.Bits += crc32.ChecksumIEEE(got)
	size := int(dtype.Size())
	for i := range len(got) / size {
		gotBits := element(got, i, size)
		wantBits := element(want, i, size)
		switch {
		case gotBits == wantBits:
		case m.First != "":
			m.Wrong++
		default:
			m.addf(1, "element %d of %s is %s, and should be %s", i, place(), dtype.Text(gotBits), dtype.Text(wantBits))
		}
	}
}

// checkUntouched adds a mismatch if the row is no longer all poison.
func (m *mismatch) checkUntouched(dtype device.DType, row []byte, place func() string) {
	if bytes.Count(row, []byte{poison}) < len(row) {
		m.Bits += crc32.ChecksumIEEE(row)
		i := slices.IndexFunc(row, func(b byte) bool { return b != poison }) / int(dtype.Size())
		m.addf(1, "element %d of %s is %s, and should be untouched", i, place(), dtype.Text(element(row, i, int(dtype.Size()))))
	}
}

// element returns the bits of a row's element i, which has size bytes.
func element(row []byte, i, size int) uint64 {
	var bits [1]uint64
	copy(device.Bytes(bits[:]), row[i*size:][:size])
	return bits[0]
}

func (s *rankState) check(scope checkScope) mismatches {
	found := mismatches{results.Dispatch: s.checkDispatch(scope), results.Combine: s.checkCombine(scope)}
	for _, baseline := range scope.Baselines {
		found[baseline] = s.checkDense(s.dense[baseline].receive)
	}
	return found
}

// checkCombine compares each live token's combined row with the reference, bit for bit. The other rows must still be poison.
func (s *rankState) checkCombine(scope checkScope) (m mismatch) {
	reference := s.reference()
	values := valuesOf[s.Out]()
	for batch, b := range s.tensors.Batches[:scope.Batches] {
		r := s.route(batch, s.group(s.rank), scope.Ragged)
		s.readRows(s.table(b.Combined, s.CombinedBytes()), s.Tokens, func(index int, row []byte) {
			if index >= r.live {
				m.checkUntouched(s.Out, row, func() string { return fmt.Sprintf("combined row %d, past the %d live tokens,", index, r.live) })
				return
			}
			want := reference.combined(token{batch: batch, group: s.group(s.rank), index: index}, r.experts[index*s.TopK:][:s.TopK])
			for i, code := range device.View[uint16](row) {
				if math.Float32bits(values[code]) != math.Float32bits(want[i]) {
					m.Bits += crc32.ChecksumIEEE(device.Bytes([]uint32{uint32(index), uint32(i), uint32(code)}))
					m.addf(1, "element %d of combined token %d is %v, and should be %v", i, index, values[code], want[i])
				}
			}
		})
	}
	return m
}
