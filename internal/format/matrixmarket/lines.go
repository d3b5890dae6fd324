package matrixmarket

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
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
}

func newLines(r io.Reader) *lines {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 1<<16), maxLineBytes)
	scanner.Split(splitLine)
	return &lines{scanner: scanner}
}

// splitLine ends a line at LF, CRLF or a lone CR.
func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	for i, c := range data {
		switch {
		case c > '\r':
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
	for {
		line, ok := l.next()
		if !ok {
			return nil, false
		}
		line, _, _ = bytes.Cut(line, []byte("%"))
		l.fields = l.fields[:0]
		for field := range bytes.FieldsSeq(line) {
			l.fields = append(l.fields, field)
		}
		if len(l.fields) > 0 {
			return l.fields, true
		}
	}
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
