package matrixmarket

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"ridgeline/internal/device"
)

const (
	ampleBytes = 1 << 30
	general    = "%%MatrixMarket matrix coordinate real general\n"
	sample     = general + "% a comment\n2 3 3\n2 3 -1.5\n1 2 4\n2 1 2e1\n"
	// sampleRows is sample as formatRows writes it.
	sampleRows = "2x3 | 2:4 | 1:20 3:-1.5"
)

// formatRows writes each row's entries as column:value, counting from 1.
func formatRows(m *device.CSR) string {
	text := fmt.Sprintf("%dx%d", m.Rows, m.Cols)
	for row := range m.Rows {
		text += " |"
		for i := m.RowStart[row]; i < m.RowStart[row+1]; i++ {
			text += fmt.Sprintf(" %d:%v", m.Columns[i]+1, m.Values[i])
		}
	}
	return text
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	w.Write([]byte(text))
	w.Close()
	return out.String()
}

func tarred(namesAndTexts ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(namesAndTexts); i += 2 {
		w.WriteHeader(&tar.Header{Name: namesAndTexts[i], Size: int64(len(namesAndTexts[i+1]))})
		w.Write([]byte(namesAndTexts[i+1]))
	}
	w.Close()
	return out.String()
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func banner(kind string) string { return "%%MatrixMarket matrix " + kind + "\n" }

var goodFiles = map[string]struct{ text, want string }{
	"plain":            {sample, sampleRows},
	"CRLF":             {strings.ReplaceAll(sample, "\n", "\r\n"), sampleRows},
	"lone CR":          {strings.ReplaceAll(sample, "\n", "\r"), sampleRows},
	"tabs and blanks":  {strings.NewReplacer(" ", "\t ", "\n", " \n\n ").Replace(sample), sampleRows},
	"no final newline": {strings.TrimSpace(sample), sampleRows},
	"upper case":       {strings.ToUpper(sample), sampleRows},
	"late comments":    {strings.Replace(sample, " 4\n", " 4 % four\n% more\n", 1) + "% end", sampleRows},
	"ustar in comment": {general + strings.Repeat("%", tarMagicOffset-len(general)) + "ustar\n1 1 0\n", "1x1 |"},
	"UTF-8 BOM":        {"\ufeff" + sample, sampleRows},
	"UTF-16LE":         {utf16(sample, unicode.LittleEndian), sampleRows},
	"UTF-16BE in gzip": {gzipped(utf16(sample, unicode.BigEndian)), sampleRows},
	"gzip":             {gzipped(sample), sampleRows},
	"SuiteSparse":      {gzipped(tarred("m/m_b.mtx", general+"1 1 0\n", "m/m.mtx", sample, "m/README", "x")), sampleRows},
	"no entries":       {general + "2 2 0\n", "2x2 | |"},
	"Fortran":          {general + "1 2 2\n1 1 1.5D+02\n1 2 -.25d-1\n", "1x2 | 1:150 2:-0.025"},
	"inf and nan":      {general + "1 3 3\n1 1 inf\n1 2 -Infinity\n1 3 NaN\n", "1x3 | 1:+Inf 2:-Inf 3:NaN"},
	"repeats and zero": {general + "2 2 5\n1 2 1\n2 2 0\n1 1 3\n1 2 2\n1 1 -3\n", "2x2 | 1:0 2:3 | 2:0"},
	"pattern":          {banner("coordinate pattern symmetric") + "2 2 2\n1 1\n2 1\n", "2x2 | 1:1 2:1 | 1:1"},
	"upper triangle":   {banner("coordinate integer symmetric") + "2 2 1\n1 2 7\n", "2x2 | 2:7 | 1:7"},
	"hermitian":        {banner("coordinate real hermitian") + "2 2 1\n2 1 7\n", "2x2 | 2:7 | 1:7"},
	"skew":             {banner("coordinate real skew-symmetric") + "2 2 2\n2 1 7\n2 2 0\n", "2x2 | 2:-7 | 1:7 2:0"},
	"array":            {banner("array real general") + "2 3\n1\n2\n0\n4\n5\n6\n", "2x3 | 1:1 2:0 3:5 | 1:2 2:4 3:6"},
	"symmetric array":  {banner("array integer symmetric") + "2 2\n1\n2\n3\n", "2x2 | 1:1 2:2 | 1:2 2:3"},
	"skew array":       {banner("array real skew-symmetric") + "3 3\n1\n2\n3\n", "3x3 | 2:-1 3:-2 | 1:1 3:-3 | 1:2 2:3"},
}

func TestReadsEveryForm(t *testing.T) {
	for name, file := range goodFiles {
		// One byte at a time, as the slowest pipe would, splits every CRLF.
		m, err := Read(iotest.OneByteReader(strings.NewReader(file.text)), ampleBytes)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := formatRows(m); got != file.want {
			t.Errorf("%s: got %s, want %s", name, got, file.want)
		}
	}
}

func TestReadsAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	w.WriteString(gzipped(sample))
	w.Close()
	if m, err := Read(r, ampleBytes); err != nil || formatRows(m) != sampleRows {
		t.Errorf("got %v, %v", m, err)
	}
}

// The counts and sums are SciPy's.
func TestSharedFiles(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "..", "shared", "data", "matrix-market")
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("no real matrices to read: %v", err)
	}
	for name, want := range map[string]struct {
		rows, cols, entries int64
		sum                 float64
	}{
		"LFAT5":            {14, 14, 46, 12581499.907366201},
		"cover":            {7, 7, 12, 51},
		"empty":            {3, 4, 0, 0},
		"full_symmetric":   {4, 4, 16, 282.2043402194977},
		"jagmesh7":         {1138, 1138, 7450, 7450},
		"karate":           {34, 34, 156, 156},
		"lp_afiro":         {27, 51, 102, 44.37},
		"skew_fp64":        {6, 6, 20, math.NaN()}, // inf, and its mirror
		"west0067":         {67, 67, 294, 34.3087486},
		"west0067_jumbled": {67, 67, 294, 34.3087486},
	} {
		m, err := ReadFile(filepath.Join(dir, name+".mtx"), ampleBytes)
		if err != nil {
			t.Error(err)
			continue
		}
		checkCSR(t, m)
		sum := 0.0
		for _, v := range m.Values {
			sum += v
		}
		if m.Rows != want.rows || m.Cols != want.cols || int64(len(m.Values)) != want.entries ||
			fmt.Sprintf("%.11g", sum) != fmt.Sprintf("%.11g", want.sum) {
			t.Errorf("%s: got %d by %d with %d entries and sum %v, want %+v", name, m.Rows, m.Cols, len(m.Values), sum, want)
		}
	}
	if _, err := ReadFile(filepath.Join(dir, "complex.mtx"), ampleBytes); err == nil || !strings.Contains(err.Error(), "complex matrices") {
		t.Errorf("complex.mtx: got %v", err)
	}
}
