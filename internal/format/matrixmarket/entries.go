package matrixmarket

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"ridgeline/internal/device"
)

// An entry is one line of the file, with indices from 0.
type entry struct {
	row, col int32
	value    float64
}

func (h *header) mirrors(e entry) bool { return h.mirror != 0 && e.row != e.col }

// checkFit counts what is alive at the peak: the file's entries, and the CSR built from them.
func (h *header) checkFit(expanded, maxBytes int64) error {
	if expanded > device.MaxSparse {
		return fmt.Errorf("the matrix has more entries than the limit of %d", device.MaxSparse)
	}
	if need := 4*(h.rows+1) + 16*h.entries + 12*expanded; need > maxBytes {
		return fmt.Errorf("a matrix of %d rows and %d entries needs at least %s of memory to read, and %s is available",
			h.rows, h.entries, byteCount(need), byteCount(maxBytes))
	}
	return nil
}

func byteCount(n int64) string {
	if n < 10e6 {
		return fmt.Sprintf("%d bytes", n)
	}
	return fmt.Sprintf("%d MB", n/1e6)
}

func (h *header) parseEntry(in *lines, fields [][]byte) (e entry, err error) {
	form, want := "row column value", 3
	if h.array {
		form, want = "value", 1
	} else if h.pattern {
		form, want = "row column", 2
	}
	if len(fields) != want {
		return e, fmt.Errorf("want %q, got %s", form, in.quoted())
	}
	if !h.array {
		if e.row, err = parseIndex(fields[0], "row", h.rows); err != nil {
			return e, err
		}
		if e.col, err = parseIndex(fields[1], "column", h.cols); err != nil {
			return e, err
		}
	}
	e.value = 1
	if !h.pattern {
		e.value, err = parseValue(fields[want-1])
	}
	return e, err
}

func parseIndex(field []byte, name string, count int64) (int32, error) {
	if n := smallNumber(field); n >= 1 && n <= count {
		return int32(n - 1), nil
	}
	n, err := strconv.Atoi(string(field))
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("%s %s is not a whole number", name, quote(field))
	case n < 1 || int64(n) > count:
		return 0, fmt.Errorf("%s %s is outside 1 to %d", name, quote(field), count)
	}
	return int32(n - 1), nil
}

// smallNumber is a quick strconv.Atoi for plain digits. It returns 0 for anything else.
func smallNumber(field []byte) (n int64) {
	for i, c := range field {
		if c-'0' > 9 || i > 10 {
			return 0
		}
		n = 10*n + int64(c-'0')
	}
	return n
}

func parseValue(field []byte) (float64, error) {
	number := field
	// Fortran writes a double's exponent with D.
	if i := max(bytes.IndexByte(field, 'D'), bytes.IndexByte(field, 'd')); i >= 0 && !bytes.ContainsAny(field, "xX") {
		number = append(make([]byte, 0, 32), field...)
		number[i] = 'e'
	}
	value, err := strconv.ParseFloat(string(number), 64)
	switch {
	case err == nil:
		return value, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("value %s is too large for a 64-bit float", quote(field))
	case bytes.ContainsRune(field, ','):
		return 0, fmt.Errorf("value %s has a comma; write a decimal point and no separators", quote(field))
	}
	return 0, fmt.Errorf("value %s is not a number", quote(field))
}
