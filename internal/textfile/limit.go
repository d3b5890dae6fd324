package textfile

import (
	"errors"
	"fmt"
	"io"
)

// ErrTooLarge marks input that is past one of a reader's limits.
var ErrTooLarge = errors.New("too large")

// A JSONLimiter passes JSON through, and fails with ErrTooLarge before there is enough of it to exhaust a decoder's memory.
// It checks no syntax.
type JSONLimiter struct {
	Source io.Reader
	// MaxItems counts the items of all lists together, and MaxMembers the members of all objects.
	MaxBytes, MaxItems, MaxMembers int

	bytes, items, members int
	// open has the brackets that are not closed yet.
	open              []byte
	inString, escaped bool
}

// maxDepth is far deeper than any document that is read.
const maxDepth = 1000

func (l *JSONLimiter) Read(buffer []byte) (int, error) {
	n, err := l.Source.Read(buffer)
	l.bytes += n
	for _, b := range buffer[:n] {
		l.count(b)
	}
	switch {
	case l.bytes > l.MaxBytes:
		return 0, fmt.Errorf("%w: it has more than %d MiB of JSON", ErrTooLarge, l.MaxBytes>>20)
	case l.items > l.MaxItems:
		return 0, fmt.Errorf("%w: its lists have more than %d items", ErrTooLarge, l.MaxItems)
	case l.members > l.MaxMembers:
		return 0, fmt.Errorf("%w: its objects have more than %d members", ErrTooLarge, l.MaxMembers)
	case len(l.open) > maxDepth:
		return 0, fmt.Errorf("%w: it is nested more than %d deep", ErrTooLarge, maxDepth)
	}
	return n, err
}

func (l *JSONLimiter) count(b byte) {
	switch {
	case l.escaped:
		l.escaped = false
	case l.inString:
		l.escaped = b == '\\'
		l.inString = b != '"'
	case b == '"':
		l.inString = true
	case b == ':':
		l.members++
	case b == '{':
		l.open = append(l.open, b)
	case b == '[':
		l.open = append(l.open, b)
		l.items++
	case len(l.open) == 0:
	case b == '}' || b == ']':
		l.open = l.open[:len(l.open)-1]
	case b == ',' && l.open[len(l.open)-1] == '[':
		l.items++
	}
}
