package cluster

import (
	"bytes"
	"io"
	"regexp"
	"sync"
)

// maxLine bounds what is kept of one line that a process printed.
const maxLine = 1000

// lines gathers what is written, a few words at a time, into whole lines.
type lines struct{ partial []byte }

func (l *lines) each(text []byte, take func(line []byte)) {
	for _, b := range text {
		switch {
		case b == '\n':
			take(bytes.TrimSuffix(l.partial, []byte("\r")))
			l.partial = l.partial[:0]
		case len(l.partial) < maxLine:
			l.partial = append(l.partial, b)
		}
	}
}

// crashLine keeps the line with which the Go runtime announces a crash.
type crashLine struct {
	lines
	line string
}

var crashOpening = regexp.MustCompile(`^(panic|fatal error|SIG[A-Z]+): `)

func (c *crashLine) Write(text []byte) (int, error) {
	c.each(text, func(line []byte) {
		if c.line == "" && crashOpening.Match(line) {
			c.line = string(line)
		}
	})
	return len(text), nil
}

// A signedLog starts each line with the name of its source, and keeps the last.
type signedLog struct {
	lines
	name string
	to   io.Writer
	last string
}

func (s *signedLog) Write(text []byte) (int, error) {
	s.each(text, func(line []byte) {
		if len(bytes.TrimSpace(line)) > 0 {
			s.last = string(line)
			_, _ = io.WriteString(s.to, s.name+": "+s.last+"\n") // a lost log must not cost its source
		}
	})
	return len(text), nil
}

// heldLog exists because workers start during planning, and a plan that is refused leaves no directory behind.
type heldLog struct {
	mu   sync.Mutex
	held bytes.Buffer
	to   io.Writer
}

// Write never fails: a full disk must cost the log, and not the worker that prints to it.
func (l *heldLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.to != nil {
		_, _ = l.to.Write(text)
	} else if l.held.Len() < 1<<20 {
		l.held.Write(text)
	}
	return len(text), nil
}

func (l *heldLog) releaseTo(w io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.to = w
	_, _ = l.held.WriteTo(w) // see Write
}
