package moe

import (
	"fmt"
	"hash/crc32"
	"slices"

	"ridgeline/internal/device"
)

// A head is the start of a row. It has 88 random bits or more, so it says which token the row is.
type head [device.RowAlign]byte

// arrivals are the tokens that each of this rank's experts should get.
func (s *seat) arrivals(batch int, ragged bool) [][]token {
	arrivals := make([][]token, s.LocalExperts())
	for group := range s.DP {
		s.route(batch, group, ragged).each(s.TopK, func(index int, expert uint32) {
			if local := int(expert) - s.rank*len(arrivals); local >= 0 && local < len(arrivals) {
				arrivals[local] = append(arrivals[local], token{batch, group, index})
			}
		})
	}
	return arrivals
}

func (s *seat) checkDispatch(sc scene) (f flaw) {
	counts := make([]int32, s.LocalExperts())
	s.read(s.memory, device.Bytes(counts), s.tensors.Counts.Offset)
	for local, due := range s.arrivals(sc.Last, sc.Ragged) {
		if int(counts[local]) != len(due) {
			f.Bits += crc32.ChecksumIEEE(device.Bytes([]int32{int32(local), counts[local]}))
			f.note(1, "the count of expert %d is %d, and should be %d", s.rank*len(counts)+local, counts[local], len(due))
		}
		// Earlier batches have left rows of their own.
		written := len(due)
		if sc.Batches > 1 {
			written = s.reach[local]
		}
		s.checkExpert(&f, local, due, written)
	}
	return f
}

// checkExpert wants each token that is due once, in any order, and nothing from the row numbered written on.
func (s *seat) checkExpert(f *flaw, local int, due []token, written int) {
	expert, byHead := s.rank*s.LocalExperts()+local, make(map[head]token, len(due))
	for _, t := range due {
		var h head
		s.values(h[:], t)
		byHead[h] = t
	}
	// holds has the token of each valid row, or nil for one that is already known to be wrong.
	holds, rowOf := make([]*token, len(due)), make(map[token]int, len(due))
	identify := func(index int, row []byte) *token {
		t, known := byHead[head(row)]
		if !known && f.First == "" {
			t, known = s.likeliest(row, due)
		}
		if !known {
			f.Bits += crc32.ChecksumIEEE(row)
			f.note(s.Hidden, "row %d of expert %d is none of the tokens that were sent to it: it starts with %s", index, expert, s.In.Text(element(row, 0, int(s.In.Size()))))
			return nil
		} else if earlier, doubled := rowOf[t]; doubled {
			f.note(s.Hidden, "rows %d and %d of expert %d are both %s, so another is missing", earlier, index, expert, s.name(t))
			return nil
		}
		rowOf[t] = index
		return &t
	}
	for part, p := range []struct {
		table
		dtype device.DType
		what  string
		fill  func([]byte, token)
	}{
		{s.ofExpert(s.tensors.ExpertTokens, s.TokenBytes(), local), s.In, "row", s.values},
		{s.ofExpert(s.tensors.ExpertScales, 4*s.Scales(), local), device.F32, "the scales of row", s.scales},
	} {
		want := make([]byte, p.rowBytes)
		s.readRows(p.table, s.watchedRows(s.reach[local]), func(index int, row []byte) {
			if index >= written {
				f.untouched(p.dtype, row, func() string { return fmt.Sprintf("%s %d of expert %d, past its count,", p.what, index, expert) })
			}
			if index < len(due) && part == 0 {
				holds[index] = identify(index, row)
			}
			if index < len(due) && holds[index] != nil {
				p.fill(want, *holds[index])
				f.compare(p.dtype, row, want, func() string {
					return fmt.Sprintf("%s %d of expert %d (%s)", p.what, index, expert, s.name(*holds[index]))
				})
			}
		})
	}
}

// likeliest finds the token of a row whose head is spoilt, by the rest of it.
func (s *seat) likeliest(row []byte, due []token) (t token, found bool) {
	want := make([]byte, len(row))
	i := slices.IndexFunc(due, func(t token) bool {
		s.values(want, t)
		same := 0
		for i := range row {
			if row[i] == want[i] {
				same++
			}
		}
		return 2*same > len(row)
	})
	return due[max(i, 0)], i >= 0
}

func (s *seat) name(t token) string {
	return fmt.Sprintf("token %d of rank %d", t.index, t.group*s.Siblings()+t.index%s.Siblings())
}
