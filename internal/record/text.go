package record

import (
	"bytes"
	"io"
	"os"

	"ridgeline/internal/textfile"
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
	end := indexLineEnd(data)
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

// indexLineEnd is many times faster than bytes.IndexAny. It looks a window at a time, as the data may have only one of the two endings.
func indexLineEnd(data []byte) int {
	const windowBytes = 1024
	for start := 0; start < len(data); start += windowBytes {
		window := data[start:min(start+windowBytes, len(data))]
		before, _, hasLF := bytes.Cut(window, []byte("\n"))
		if cr := bytes.IndexByte(before, '\r'); cr >= 0 {
			return start + cr
		} else if hasLF {
			return start + len(before)
		}
	}
	return -1
}

// mostRecords counts a file's lines without moving in it. It is 0 for what cannot be read twice.
func mostRecords(r io.Reader) int {
	file, isFile := r.(*os.File)
	if !isFile {
		return 0
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0
	}
	lines, buffer := 1, make([]byte, 256<<10)
	for at, n := int64(0), 0; err == nil; at += int64(n) {
		n, err = file.ReadAt(buffer, at)
		lines += bytes.Count(buffer[:n], []byte("\n"))
	}
	// The count sizes an allocation before the lines are known to be records.
	const mostReserved = 2 << 20
	return min(lines, freeLines+int(info.Size())/minAverageBytes, mostReserved)
}

// hasTooManyItems reports whether a line's lists would take many times its length in memory, as a list of empty ranks would.
func hasTooManyItems(line []byte) bool {
	const freeItems, minItemBytes = 64, 12
	most := freeItems + len(line)/minItemBytes
	if bytes.Count(line, []byte(",")) < most {
		return false
	}
	limiter := &textfile.JSONLimiter{Source: bytes.NewReader(line), MaxBytes: len(line), MaxItems: most, MaxMembers: len(line)}
	_, err := io.Copy(io.Discard, limiter)
	return err != nil
}
