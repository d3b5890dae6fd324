package matrixmarket

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func cutShort(text string, by int) string { return text[:len(text)-by] }

func badChecksum(text string) string {
	zipped := []byte(gzipped(text))
	zipped[len(zipped)-8] ^= 1
	return string(zipped)
}

var badFiles = map[string]struct{ text, want string }{
	"empty":         {"", "line 1: the file is empty"},
	"binary":        {"\x7fELF\x02\x01\x00\x00", "line 1: this is binary data"},
	"image":         {"\x89PNG\r\n", "line 1: this is binary data"},
	"zip":           {"PK\x03\x04rest", "this is a zip file; unpack it"},
	"no banner":     {"2 2 1\n1 1 1\n", `line 1: not a Matrix Market file: it begins "2 2 1"`},
	"short banner":  {banner("coordinate real"), "line 1: the banner has 4 of its 5 words"},
	"vector":        {"%%MatrixMarket vector coordinate real general\n", `holds a "vector"`},
	"complex":       {banner("coordinate complex hermitian"), "line 1: complex matrices are not supported"},
	"format":        {banner("sparse real general"), `unknown format "sparse"`},
	"type":          {banner("array float general"), `unknown value type "float"`},
	"symmetry":      {banner("array real upper"), `unknown symmetry "upper"`},
	"pattern array": {banner("array pattern general"), "needs the coordinate format"},
	"no size":       {general + "% only this\n", "line 2: the file ends before its size line"},
	"short size":    {general + "2 2\n", `line 2: want the size line "rows columns entries", got "2 2"`},
	"negative size": {general + "2 -2 0\n", `line 2: the number of columns, "-2", is not a count`},
	"no rows":       {general + "0 2 0\n", "line 2: the matrix is 0 by 2"},
	"not square": {banner("coordinate real symmetric") + "2 3 0\n",
		"line 2: a symmetric or skew-symmetric matrix must be square, not 2 by 3"},
	"rows past int64": {general + "99999999999999999999 1 0\n", "rows is more than the limit of 2147418111"},
	"rows past RAM":   {general + "2000000000 1 0\n", "line 2: a matrix of 2000000000 rows and 0 entries needs at least 8000 MB"},
	"huge array":      {banner("array real general") + "2000000000 2000000000\n", "line 2: the matrix has more entries than the limit"},
	"too few":         {general + "2 2 2\n1 1 1\n", "line 3: the file ends after 1 of the 2 entries"},
	"too many":        {general + "2 2 1\n1 1 1\n\n2 2 1\n", "line 5: more entries than the 1 that the header declares"},
	"row 0":           {general + "2 2 1\n0 1 1\n", `line 3: row "0" is outside 1 to 2`},
	"column, CRLF":    {strings.ReplaceAll(general+"2 2 1\n1 3 1\n", "\n", "\r\n"), `line 3: column "3" is outside 1 to 2`},
	"fractional row":  {general + "2 2 1\n1.5 1 1\n", `line 3: row "1.5" is not a whole number`},
	"no value":        {general + "2 2 1\n1 1\n", `line 3: want "row column value", got "1 1"`},
	"extra value":     {general + "2 2 1\n1 1 1 2\n", `line 3: want "row column value", got "1 1 1 2"`},
	"decimal comma":   {general + "2 2 1\n1 1 1,5\n", `line 3: value "1,5" has a comma`},
	"overflow":        {general + "2 2 1\n1 1 1e999\n", "too large for a 64-bit float"},
	"escape codes":    {general + "2 2 1\n1 1 \x1b[2J" + strings.Repeat("x", 999), `line 3: value "\x1b[2Jxxx`},
	"long line":       {general + "%" + strings.Repeat("x", maxLineBytes), "line 2: the line is longer than"},
	"gzip header":     {gzipMagic + "\x08", "cut short"},
	"gzip body":       {cutShort(gzipped(sample), 20), "cut short"},
	"gzip trailer":    {cutShort(gzipped(sample), 3), "cut short"},
	"gzip checksum":   {badChecksum(sample), "damaged"},
	"tar checksum":    {badChecksum(tarred("m/m.mtx", sample)), "damaged"},
	"other tar":       {gzipped(tarred("notes.txt", "x")), "unpack it"},
}

func TestRefusesInOneLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bad.mtx")
	for name, file := range badFiles {
		if err := os.WriteFile(path, []byte(file.text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := ReadFile(path, ampleBytes)
		if err == nil {
			t.Errorf("%s: accepted", name)
			continue
		}
		cause, named := strings.CutPrefix(err.Error(), path+": ")
		if !named || !strings.Contains(cause, file.want) || len(cause) > 160 || strings.ContainsAny(cause, "\n\r\x1b") {
			t.Errorf("%s: got %q, want the path and %q", name, err, file.want)
		}
	}
}

func TestRefusesWhatIsNotAFile(t *testing.T) {
	dir := t.TempDir()
	if _, err := ReadFile(dir, ampleBytes); err == nil || !strings.Contains(err.Error(), dir+": this is a directory") {
		t.Errorf("directory: got %v", err)
	}
	_, err := ReadFile(filepath.Join(dir, "a\nb"), ampleBytes)
	if !errors.Is(err, fs.ErrNotExist) || strings.Count(err.Error(), `a\nb`) != 1 {
		t.Errorf("missing file: got %v", err)
	}
}

func TestHeaderIsNotTrustedForAllocation(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(strings.NewReader(general+"2000000000 2000000000 2000000000\n1 1 1\n"), 1<<50)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > 4<<20 {
		t.Errorf("allocated %d bytes, with error %v", allocated, err)
	}
}

func TestMirroredEntriesCountTowardsTheLimit(t *testing.T) {
	const need = 4*3 + 16 + 12*2
	text := banner("coordinate real symmetric") + "2 2 1\n2 1 5\n"
	if _, err := Read(strings.NewReader(text), need); err != nil {
		t.Error(err)
	}
	if _, err := Read(strings.NewReader(text), need-1); err == nil {
		t.Error("read a matrix that does not fit")
	}
}
