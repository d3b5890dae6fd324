package moe

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// A scene is what runs between the poisoning of the outputs and their check.
type scene struct {
	// Batches counts those that run, from the first on. Last is the one whose rows the experts are left with.
	Batches, Last int
	Ragged        bool
	Baselines     []string
}

// A flaw is what is wrong with one output of one rank.
type flaw struct {
	// Wrong counts elements, and First describes one.
	Wrong int64
	First string
	// Bits is the sum of the wrong rows' checksums, which does not depend on the order in which rows arrive.
	Bits uint32
}

// flaws are by output: dispatch, combine, or a baseline.
type flaws map[string]flaw

func (f *flaw) note(elements int, format string, args ...any) {
	if f.Wrong += int64(elements); f.First == "" {
		f.First = fmt.Sprintf(format, args...)
	}
}

// compare notes every element that differs.
func (f *flaw) compare(dtype device.DType, got, want []byte, place func() string) {
	if bytes.Equal(got, want) {
		return
	}
	f.Bits += crc32.ChecksumIEEE(got)
	for i, size := 0, int(dtype.Size()); i*size < len(got); i++ {
		if g, w := element(got, i, size), element(want, i, size); g != w && f.First != "" {
			f.Wrong++
		} else if g != w {
			f.note(1, "element %d of %s is %s, and should be %s", i, place(), dtype.Text(g), dtype.Text(w))
		}
	}
}

// untouched notes a row that is no longer all poison.
func (f *flaw) untouched(dtype device.DType, row []byte, place func() string) {
	if bytes.Count(row, []byte{poison}) < len(row) {
		f.Bits += crc32.ChecksumIEEE(row)
		i := slices.IndexFunc(row, func(b byte) bool { return b != poison }) / int(dtype.Size())
		f.note(1, "element %d of %s is %s, and should be untouched", i, place(), dtype.Text(element(row, i, int(dtype.Size()))))
	}
}

func element(row []byte, i, size int) uint64 {
	var bits [1]uint64
	copy(device.Bytes(bits[:]), row[i*size:][:size])
	return bits[0]
}

func (s *seat) check(sc scene) flaws {
	found := flaws{record.Dispatch: s.checkDispatch(sc), record.Combine: s.checkCombine(sc)}
	for _, baseline := range sc.Baselines {
		found[baseline] = s.checkDense(s.dense[baseline].receive)
	}
	return found
}

func (s *seat) checkCombine(sc scene) (f flaw) {
	right, values := s.reference(), valuesOf[s.Out]()
	for batch, b := range s.tensors.Batches[:sc.Batches] {
		r := s.route(batch, s.group(s.rank), sc.Ragged)
		s.readRows(s.table(b.Combined, s.CombinedBytes()), s.Tokens, func(index int, row []byte) {
			if index >= r.live {
				f.untouched(s.Out, row, func() string { return fmt.Sprintf("combined row %d, past the %d live tokens,", index, r.live) })
				return
			}
			want := right.combined(token{batch, s.group(s.rank), index}, r.experts[index*s.TopK:][:s.TopK])
			for i, code := range device.View[uint16](row) {
				if math.Float32bits(values[code]) != math.Float32bits(want[i]) {
					f.Bits += crc32.ChecksumIEEE(device.Bytes([]uint32{uint32(index), uint32(i), uint32(code)}))
					f.note(1, "element %d of combined token %d is %v, and should be %v", i, index, values[code], want[i])
				}
			}
		})
	}
	return f
}
