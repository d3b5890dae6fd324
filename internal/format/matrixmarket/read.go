// Package matrixmarket reads real matrices in the Matrix Market exchange format, as SuiteSparse
// and SciPy write them.
package matrixmarket

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"ridgeline/internal/device"
)

// ReadFile is Read on a file or a named pipe. Its errors begin with the path.
func ReadFile(path string, maxBytes int64) (*device.CSR, error) {
	matrix, err := readFile(path, maxBytes)
	if err == nil {
		return matrix, nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if path == "" || strings.ContainsFunc(path, func(r rune) bool { return !strconv.IsPrint(r) }) {
		path = strconv.Quote(path)
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

func readFile(path string, maxBytes int64) (*device.CSR, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("this is a directory; name the .mtx file inside it")
	}
	return Read(file, maxBytes)
}

// Read reads one matrix: plain, gzipped, or inside a SuiteSparse tar archive. It expands symmetry,
// sums repeated entries and keeps stored zeros. A matrix that would take more than maxBytes of
// memory to read is refused. Every error is one line, and names the line at fault if there is one.
func Read(r io.Reader, maxBytes int64) (*device.CSR, error) {
	text, err := unwrap(r)
	if err != nil {
		return nil, err
	}
	in := newLineReader(text)
	h, err := readHeader(in)
	if err != nil {
		return nil, in.errorAtLine(err)
	}
	chunks, err := readEntries(in, h, maxBytes)
	if err != nil {
		return nil, in.errorAtLine(err)
	}
	return assemble(h, chunks), nil
}
