package textfile

import (
	"bufio"
	"bytes"
	"io"
)

// NewLineScanner returns a scanner of lines that end in LF, CRLF or CR.
// It stops with bufio.ErrTooLong at a line of maxLineBytes or more.
func NewLineScanner(r io.Reader, maxLineBytes int) *bufio.Scanner {
	scanner := bufio.NewScanner(fullReader{r})
	scanner.Buffer(make([]byte, min(64<<10, maxLineBytes)), maxLineBytes)
	scanner.Split(ScanLines)
	return scanner
}

// ScanLines is a bufio.SplitFunc for lines that end in LF, CRLF or CR.
func ScanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0:
		return 0, nil, nil
	case string(data[end:]) == "\r" && !atEOF:
		return 0, nil, nil // an LF may follow
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// A fullReader fills each buffer that it is given. A bufio.Scanner searches an unfinished line again
// after every read, so short reads would make a long line cost quadratic time.
type fullReader struct{ source io.Reader }

func (f fullReader) Read(buffer []byte) (int, error) {
	filled := 0
	for filled < len(buffer) {
		n, err := f.source.Read(buffer[filled:])
		filled += n
		if err != nil {
			return filled, err
		}
	}
	return filled, nil
}
