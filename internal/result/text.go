package result

import (
	"bytes"
	"io"
)

// fullReads fills each buffer. A Scanner searches a line again after every read, which short reads would make quadratic.
type fullReads struct{ io.Reader }

func (f fullReads) Read(buffer []byte) (n int, err error) {
	for read := 0; n < len(buffer) && err == nil; n += read {
		read, err = f.Reader.Read(buffer[n:])
	}
	return n, err
}

// scanAnyLines is a bufio.SplitFunc for lines that end in LF, CRLF or CR.
func scanAnyLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}
