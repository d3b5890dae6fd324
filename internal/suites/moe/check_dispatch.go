package moe

import (
	"fmt"
	"hash/crc32"
	"slices"

	"ridgeline/internal/device"
)

// A rowPrefix is the start of a row. It has 88 random bits or more, so it says which token the row is.
type rowPrefix [device.RowAlign]byte

// expectedTokens returns the tokens that each of this rank's experts should receive.
func (s *rankState) expectedTokens(batch int, ragged bool) [][]token {
	expectedTokens := make([][]token, s.LocalExperts())
	for group := range s.DP {
		s.route(batch, group, ragged).each(s.TopK, func(index int, expert uint32) {
			if local := int(expert) - s.rank*len(expectedTokens); local >= 0 && local < len(expectedTokens) {
				expectedTokens[local] = append(expectedTokens[local], token{batch: batch, group: group, index: index})
			}
		})
	}
	return expectedTokens
}

// checkDispatch checks the count and the rows of each of this rank's experts, after the scope's last batch.
func (s *rankState) checkDispatch(scope checkScope) (m mismatch) {
	counts := make([]int32, s.LocalExperts())
	s.read(s.memory, device.Bytes(counts), s.tensors.Counts.Offset)
	for local, expected := range s.expectedTokens(scope.Last, scope.Ragged) {
		if int(counts[local]) != len(expected) {
			m.Bits += crc32.ChecksumIEEE(device.Bytes([]int32{int32(local), counts[local]}))
			m.addf(1, "the count of expert %d is %d, and should be %d", s.rank*len(counts)+local, counts[local], len(expected))
		}
		// Earlier batches have left rows of their own.
		written := len(expected)
		if scope.Batches > 1 {
			written = s.maxRows[local]
		}
		s.checkExpert(&m, local, expected, written)
	}
	return m
}

// checkExpert checks that an expert has each expected token once, in any order, with its scales. The rows from written on must
// still be poison.
func (s *rankState) checkExpert(m *mismatch, local int, expected []token, written int) {
	expert := s.rank*s.LocalExperts() + local
	byPrefix := make(map[rowPrefix]token, len(expected))
	for _, t := range expected {
		var prefix rowPrefix
		s.values(prefix[:], t)
		byPrefix[prefix] = t
	}
	// tokenOfRow has the token of each valid row, or nil for one that is already known to be wrong.
	tokenOfRow := make([]*token, len(expected))
	rowOf := make(map[token]int, len(expected))
	identify := func(index int, row []byte) *token {
		t, known := byPrefix[rowPrefix(row)]
		if !known && m.First == "" {
			t, known = s.closestToken(row, expected)
		}
		if !known {
			m.Bits += crc32.ChecksumIEEE(row)
			m.addf(s.Hidden, "row %d of expert %d is none of the tokens that were sent to it: it starts with %s",
				index, expert, s.In.Text(element(row, 0, int(s.In.Size()))))
			return nil
		}
		if earlier, isDuplicate := rowOf[t]; isDuplicate {
			m.addf(s.Hidden, "rows %d and %d of expert %d are both %s, so another is missing", earlier, index, expert, s.name(t))
			return nil
		}
		rowOf[t] = index
		return &t
	}
	parts := []struct {
		table
		dtype device.DType
		what  string
		fill  func([]byte, token)
	}{
		{table: s.ofExpert(s.tensors.ExpertTokens, s.TokenBytes(), local), dtype: s.In, what: "row", fill: s.values},
		{table: s.ofExpert(s.tensors.ExpertScales, 4*s.Scales(), local), dtype: device.F32, what: "the scales of row", fill: s.scales},
	}
	for part, p := range parts {
		want := make([]byte, p.rowBytes)
		s.readRows(p.table, s.poisonedRows(s.maxRows[local]), func(index int, row []byte) {
			if index >= written {
				m.checkUntouched(p.dtype, row, func() string { return fmt.Sprintf("%s %d of expert %d, past its count,", p.what, index, expert) })
			}
			if index < len(expected) && part == 0 {
				tokenOfRow[index] = identify(index, row)
			}
			if index < len(expected) && tokenOfRow[index] != nil {
				p.fill(want, *tokenOfRow[index])
				m.compare(p.dtype, row, want, func() string {
					return fmt.Sprintf("%s %d of expert %d (%s)", p.what, index, expert, s.name(*tokenOfRow[index]))
				})
			}
		})
	}
}

// closestToken identifies a row whose prefix is corrupted: it returns the first expected token that matches most of its bytes.
func (s *rankState) closestToken(row []byte, expected []token) (t token, found bool) {
	want := make([]byte, len(row))
	i := slices.IndexFunc(expected, func(t token) bool {
		s.values(want, t)
		same := 0
		for i := range row {
			if row[i] == want[i] {
				same++
			}
		}
		return 2*same > len(row)
	})
	return expected[max(i, 0)], i >= 0
}

// name describes a token by the rank that sent it.
func (s *rankState) name(t token) string {
	return fmt.Sprintf("token %d of rank %d", t.index, t.group*s.Replicas()+t.index%s.Replicas())
}
