package matrixmarket

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// An entry is one line of the file, with indices from 0.
type entry struct {
	row, col int32
	value    float64
}

// hasMirror reports whether an entry also stands for the one across the diagonal.
func (h *header) hasMirror(e entry) bool { return h.mirror != 0 && e.row != e.col }

// entryForm names the fields of an entry's line, and counts them.
func (h *header) entryForm() (names string, count int) {
	switch {
	case h.array:
		return "value", 1
	case h.pattern:
		return "row column", 2
	}
	return "row column value", 3
}

// parseEntry parses the fields of the current line. An array file's entries get no row or column here.
func (h *header) parseEntry(in *lineReader, fields [][]byte) (e entry, err error) {
	form, want := h.entryForm()
	if len(fields) != want {
		return e, fmt.Errorf("want %q, got %s", form, in.quotedLine())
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

// parseIndex turns a row or column from 1 to count into an index from 0.
func parseIndex(field []byte, name string, count int64) (int32, error) {
	n, err := strconv.Atoi(string(field))
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("%s %s is not a whole number", name, quote(field))
	case n < 1 || int64(n) > count:
		return 0, fmt.Errorf("%s %s is outside 1 to %d", name, quote(field), count)
	}
	return int32(n - 1), nil
}

// fortranExponent rewrites the D with which Fortran marks a double's exponent.
var fortranExponent = strings.NewReplacer("D", "e", "d", "e")

// parseValue parses a real number as C or Fortran writes it.
func parseValue(field []byte) (float64, error) {
	value, err := strconv.ParseFloat(string(field), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		value, err = strconv.ParseFloat(fortranExponent.Replace(string(field)), 64)
	}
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
