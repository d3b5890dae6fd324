package matrixmarket

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strconv"
)

// maxLineBytes is generous: the format allows 1024, but comments in real files run longer.
const maxLineBytes = 1 << 20

var errBinary = errors.New("this is binary data, not a Matrix Market file")

// lines reads numbered lines, without allocating for each.
type lines struct {
	scanner *bufio.Scanner
	number  int64
	fields  [][]byte
	// inBlocks makes the scanner return many lines at a time.
	inBlocks bool
}

func newLines(r io.Reader, buffer []byte) *lines {
	l := &lines{scanner: bufio.NewScanner(r)}
	l.scanner.Buffer(buffer, maxLineBytes)
	l.scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if l.inBlocks {
			return splitBlock(data, atEOF)
		}
		return splitLine(data, atEOF)
	})
	return l
}

const blockBytes = 1 << 18

// splitBlock returns whole lines, about blockBytes of them.
func splitBlock(data []byte, atEOF bool) (advance int, block []byte, err error) {
	if atEOF {
		advance = len(data)
	} else if len(data) >= blockBytes {
		// A CR at the very end may be half of a CRLF.
		advance = 1 + bytes.LastIndexAny(bytes.TrimSuffix(data, []byte("\r")), "\r\n")
	}
	if advance == 0 && len(data) >= maxLineBytes {
		advance = len(data) // whoever splits this block will name the long line
	}
	if advance == 0 {
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}

// splitLine ends a line at LF, CRLF or a lone CR.
func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	const pastLineEnds = '\r' + 1
	for i := firstBelow(data, pastLineEnds); i < len(data); i += 1 + firstBelow(data[i+1:], pastLineEnds) {
		switch c := data[i]; {
		case c == 0:
			return 0, nil, errBinary
		case c == '\n':
			return i + 1, data[:i], nil
		case c != '\r':
		case i+1 == len(data) && !atEOF:
			return 0, nil, nil // an LF may follow
		case i+1 < len(data) && data[i+1] == '\n':
			return i + 2, data[:i], nil
		default:
			return i + 1, data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// next returns the next line that is not blank. It is valid until the following call.
func (l *lines) next() ([]byte, bool) {
	for l.scanner.Scan() {
		l.number++
		if line := bytes.TrimSpace(l.scanner.Bytes()); len(line) > 0 {
			return line, true
		}
	}
	return nil, false
}

// nextFields returns the words of the next line that has any before a comment.
func (l *lines) nextFields() ([][]byte, bool) {
	for l.scanner.Scan() {
		l.number++
		if l.fields = appendFields(l.fields[:0], l.scanner.Bytes()); len(l.fields) > 0 {
			return l.fields, true
		}
	}
	return nil, false
}

// appendFields splits a line at blanks and stops at a comment. bytes.FieldsSeq is slower.
func appendFields(fields [][]byte, line []byte) [][]byte {
	for {
		end := firstBelow(line, '%'+1)
		for end < len(line) && line[end] != ' ' && line[end] != '\t' && line[end] != '%' {
			end += 1 + firstBelow(line[end+1:], '%'+1)
		}
		if end > 0 {
			fields = append(fields, line[:end])
		}
		if end == len(line) || line[end] == '%' {
			return fields
		}
		line = line[end+1:]
	}
}

// firstBelow finds the first byte under limit, which is at most 128, or returns len(data).
// It tests eight at a time: subtracting limit from such a byte sets a top bit that was clear.
func firstBelow(data []byte, limit byte) int {
	const ones = 0x0101010101010101
	i := 0
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		if found := (word - ones*uint64(limit)) &^ word & (ones << 7); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && data[i] >= limit {
		i++
	}
	return i
}

// quoted is the current line, fit for a message.
func (l *lines) quoted() string { return quote(bytes.TrimSpace(l.scanner.Bytes())) }

// explain adds the line number. A failure to read comes first: half a line is only its symptom.
func (l *lines) explain(err error) error {
	switch cause := l.scanner.Err(); {
	case errors.Is(cause, bufio.ErrTooLong):
		return fmt.Errorf("line %d: the line is longer than %d bytes", l.number+1, maxLineBytes)
	case errors.Is(cause, errBinary):
		return fmt.Errorf("line %d: %w", l.number+1, cause)
	case cause != nil:
		return fmt.Errorf("line %d: %w", max(l.number, 1), describeDamage(cause))
	}
	return fmt.Errorf("line %d: %w", max(l.number, 1), err)
}

func quote[T string | []byte](text T) string {
	const longest = 48
	if len(text) > longest {
		return strconv.Quote(string(text[:longest])) + "..."
	}
	return strconv.Quote(string(text))
}
