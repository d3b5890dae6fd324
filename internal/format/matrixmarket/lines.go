package matrixmarket

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"ridgeline/internal/textfile"
)

// maxLineBytes is generous: the format allows 1024, but comments in real files run longer.
const maxLineBytes = 1 << 20

var errBinary = errors.New("this is binary data, not a Matrix Market file")

// A lineReader reads numbered lines. What it returns is valid until its next call.
type lineReader struct {
	scanner *bufio.Scanner
	// number is that of the current line, from 1.
	number int64
	fields [][]byte
}

func newLineReader(r io.Reader) *lineReader {
	scanner := textfile.NewLineScanner(r, maxLineBytes)
	scanner.Split(scanTextLines)
	return &lineReader{scanner: scanner}
}

// scanTextLines is textfile.ScanLines, but fails with errBinary at a line that holds a zero byte.
func scanTextLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = textfile.ScanLines(data, atEOF)
	scanned := line
	if advance == 0 {
		scanned = data // binary data may never end a line
	}
	if bytes.IndexByte(scanned, 0) >= 0 {
		return 0, nil, errBinary
	}
	return advance, line, err
}

// next returns the next line that is not blank.
func (l *lineReader) next() ([]byte, bool) {
	for l.scanner.Scan() {
		l.number++
		if line := bytes.TrimSpace(l.scanner.Bytes()); len(line) > 0 {
			return line, true
		}
	}
	return nil, false
}

// nextFields returns the fields of the next line that has any before a comment.
func (l *lineReader) nextFields() ([][]byte, bool) {
	for l.scanner.Scan() {
		l.number++
		content, _, _ := bytes.Cut(l.scanner.Bytes(), []byte("%"))
		l.fields = l.fields[:0]
		for field := range bytes.FieldsFuncSeq(content, isBlank) {
			l.fields = append(l.fields, field)
		}
		if len(l.fields) > 0 {
			return l.fields, true
		}
	}
	return nil, false
}

func isBlank(r rune) bool { return r == ' ' || r == '\t' }

// quotedLine returns the current line, quoted for a message.
func (l *lineReader) quotedLine() string { return quote(bytes.TrimSpace(l.scanner.Bytes())) }

// errorAtLine adds the line number to err. If reading failed, it reports that failure instead,
// since a half-read line is only its symptom.
func (l *lineReader) errorAtLine(err error) error {
	switch cause := l.scanner.Err(); {
	case errors.Is(cause, bufio.ErrTooLong):
		return fmt.Errorf("line %d: the line is longer than %d bytes", l.number+1, maxLineBytes)
	case errors.Is(cause, errBinary):
		return fmt.Errorf("line %d: %w", l.number+1, cause)
	case cause != nil:
		return fmt.Errorf("line %d: %w", max(l.number, 1), describeArchiveError(cause))
	}
	return fmt.Errorf("line %d: %w", max(l.number, 1), err)
}

// quote escapes and shortens text for a message of one line.
func quote[T string | []byte](text T) string {
	const maxBytes = 48
	if len(text) > maxBytes {
		return strconv.Quote(string(text[:maxBytes])) + "..."
	}
	return strconv.Quote(string(text))
}
