// Package kernellog finds the signs of hardware and driver trouble that the kernel logs during a measurement.
package kernellog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Match is a message that reports trouble.
type Match struct {
	Kind string `json:"kind"`
	Line string `json:"line"`
}

// ErrOverrun means that messages were lost. It is returned together with the matches among those that were left.
var ErrOverrun = errors.New("the kernel log overflowed or was cleared, and some messages were lost; " +
	"a larger log_buf_len on the kernel's command line holds more")

const (
	// maxPerKind bounds the matches of each kind separately, so that a flood of one cannot hide another.
	maxPerKind   = 5
	maxLineBytes = 300
	dmesgTimeout = 10 * time.Second
)

var sudoDmesg = []string{"sudo", "-n", "dmesg"}

// A source reads the log from a position, which starts at the end.
type source interface {
	// skip moves to the end.
	skip() error
	// read calls each for every message up to the end of the log, and moves there.
	read(each func(line string)) error
}

// A Log is this machine's kernel log, open until the process ends. It is not safe for concurrent use.
type Log struct {
	source  source
	matches []Match
	counts  map[string]int // matches by topic, including those beyond maxPerKind
	// markErr is why the last Mark failed.
	markErr error
	overrun bool
}

// Open opens /dev/kmsg, or else uses "sudo -n dmesg". The Log starts with a mark at the log's current end.
func Open() (*Log, error) { return open("/dev/kmsg", sudoDmesg...) }

func open(device string, command ...string) (*Log, error) {
	s, deviceErr := openKmsg(device)
	if deviceErr != nil {
		s = &dmesg{command: command, timeout: dmesgTimeout}
		if err := s.skip(); err != nil {
			// Summaries end at the first semicolon.
			return nil, fmt.Errorf("cannot read the kernel log; set kernel.dmesg_restrict=0 with sysctl, "+
				"or let this user run dmesg through sudo without a password (%v; %v)", deviceErr, err)
		}
	}
	return &Log{source: s, counts: map[string]int{}}, nil
}

// Mark forgets everything logged so far.
func (l *Log) Mark() error {
	*l = Log{source: l.source, counts: map[string]int{}, markErr: l.source.skip()}
	return l.markErr
}

// Take is Since, and then moves the mark to the end of what it read. Unlike a new Mark, it skips no line.
func (l *Log) Take() ([]Match, error) {
	matches, err := l.Since()
	*l = Log{source: l.source, counts: map[string]int{}, markErr: l.markErr}
	return matches, err
}

// Since returns the matches since the last Mark, oldest first. It keeps maxPerKind of each kind, and appends the number
// of further ones to the last of them. If it also returns an error, the matches are valid but may be incomplete.
func (l *Log) Since() ([]Match, error) {
	if l.markErr != nil {
		return nil, l.markErr
	}
	err := l.source.read(l.addIfMatch)
	if errors.Is(err, ErrOverrun) {
		l.overrun = true
	}
	if l.overrun && err == nil {
		err = ErrOverrun
	}
	matches := slices.Clone(l.matches)
	seen := map[string]int{}
	for i, match := range matches {
		topic := match.Topic()
		seen[topic]++
		if more := l.counts[topic] - maxPerKind; more > 0 && seen[topic] == maxPerKind {
			matches[i].Line += fmt.Sprintf(" (and %d more of this kind)", more)
		}
	}
	return matches, err
}

func (l *Log) addIfMatch(line string) {
	kind, ok := Classify(line)
	if !ok {
		return
	}
	match := Match{kind, truncate(line)}
	l.counts[match.Topic()]++
	if l.counts[match.Topic()] <= maxPerKind {
		l.matches = append(l.matches, match)
	}
}

// Topic is the key under which matches are counted against a limit. A kind's warnings and failures are separate topics, and so is
// each Xid's code. A flood of corrected errors, or of a program's Xids, then cannot hide a fault.
func (m Match) Topic() string {
	event, _ := ParseXid(m.Line)
	return fmt.Sprint(m.Kind, m.IsWarning(), event.Code)
}

func truncate(line string) string {
	if len(line) > maxLineBytes {
		line = line[:maxLineBytes] + "..."
	}
	return strings.ToValidUTF8(line, "")
}
