package matrixmarket

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ridgeline/internal/device"
)

func checkCSR(t interface{ Fatalf(string, ...any) }, m *device.CSR) {
	hasEveryRow := int64(len(m.RowStart)) == m.Rows+1 && m.RowStart[0] == 0
	if !hasEveryRow || int(m.RowStart[m.Rows]) != len(m.Columns) || len(m.Values) != len(m.Columns) {
		t.Fatalf("lengths disagree: %+v", m)
	}
	for row := range m.Rows {
		previous := int32(-1)
		for _, col := range m.Columns[m.RowStart[row]:m.RowStart[row+1]] {
			if col <= previous || int64(col) >= m.Cols {
				t.Fatalf("row %d has column %d after %d", row, col, previous)
			}
			previous = col
		}
	}
}

func TestMatchesAMapOfEntries(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		seed.Value.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		symmetry := rapid.SampledFrom([]string{"general", "symmetric", "skew-symmetric"}).Draw(t, "symmetry")
		rows := rapid.IntRange(1, 300).Draw(t, "rows")
		cols := rows
		if symmetry == "general" { // few rows and many columns reach every level of the sort
			rows = 1 + rows%4
			cols = rapid.SampledFrom([]int{1, 200, 5000, 1 << 20, device.MaxSparse}).Draw(t, "cols")
		}
		count := rapid.SampledFrom([]int{0, 1, 30, 600, 3000}).Draw(t, "entries")
		text := fmt.Appendf(nil, "%s%d %d %d\n", banner("coordinate real "+symmetry), rows, cols, count)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		want := map[[2]int]float64{}
		for range count {
			// Quarters add exactly, in any order.
			row := random.IntN(rows)
			col := random.IntN(cols) >> random.IntN(12)
			value := float64(random.IntN(99)-49) / 4
			text = fmt.Appendf(text, "%d %d %v\n", row+1, col+1, value)
			want[[2]int{row, col}] += value
			if symmetry == "skew-symmetric" {
				value = -value
			}
			if symmetry != "general" && row != col {
				want[[2]int{col, row}] += value
			}
		}
		ending := rapid.SampledFrom([]string{"\n", "\r\n", "\r", " \n\n"}).Draw(t, "line ending")
		m, err := Read(strings.NewReader(strings.ReplaceAll(string(text), "\n", ending)), ampleBytes)
		if err != nil {
			t.Fatal(err)
		}
		checkCSR(t, m)
		got := map[[2]int]float64{}
		for row := range rows {
			for i := m.RowStart[row]; i < m.RowStart[row+1]; i++ {
				got[[2]int{row, int(m.Columns[i])}] = m.Values[i]
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, files := range []map[string]struct{ text, want string }{goodFiles, badFiles} {
		for _, file := range files {
			f.Add([]byte(file.text[:min(len(file.text), 4096)]))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Read(bytes.NewReader(data), 1<<20)
		if err == nil {
			checkCSR(t, m)
		} else if strings.ContainsAny(err.Error(), "\n\r\x1b") || len(err.Error()) > 400 {
			t.Errorf("not one short line: %q", err)
		}
	})
}

func BenchmarkReadTenMillionUnsorted(b *testing.B) {
	const side, entries = 1_000_000, 10_000_000
	text := fmt.Appendf(nil, "%s%d %d %d\n", general, side, side, entries)
	random := rand.New(rand.NewPCG(1, 1))
	for range entries {
		text = fmt.Appendf(text, "%d %d %.16e\n", 1+random.IntN(side), 1+random.IntN(side), random.NormFloat64())
	}
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Read(bytes.NewReader(text), ampleBytes); err != nil {
			b.Fatal(err)
		}
	}
}
