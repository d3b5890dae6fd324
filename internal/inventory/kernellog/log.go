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

// ErrOverrun comes with the matches among the messages that were left.
var ErrOverrun = errors.New("the kernel log overflowed or was cleared, and some messages were lost; a larger log_buf_len on the kernel's command line holds more")

const (
	// mostOfAKind bounds each kind apart, so that a flood of one cannot hide another.
	mostOfAKind   = 5
	longestLine   = 300
	dmesgDeadline = 10 * time.Second
)

// A source has a place in the log, which starts at the end.
type source interface {
	// skip moves to the end.
	skip() error
	// read passes on each message up to the end, and moves there.
	read(each func(line string)) error
}

// A Log is this machine's kernel log, open until the process ends. It is not safe for concurrent use.
type Log struct {
	source  source
	matches []Match
	counts  map[string]int // by kind, with those beyond the bound
	// unmarked is why the last Mark failed.
	unmarked error
	overrun  bool
}

// Open reads /dev/kmsg, or else runs "sudo -n dmesg". It sets a first mark.
func Open() (*Log, error) { return open("/dev/kmsg", "sudo", "-n", "dmesg") }

func open(device string, command ...string) (*Log, error) {
	s, deviceErr := openKmsg(device)
	if deviceErr != nil {
		s = &dmesg{command: command, deadline: dmesgDeadline}
		if err := s.skip(); err != nil {
			return nil, fmt.Errorf("cannot read the kernel log (%v; %v): set kernel.dmesg_restrict=0 with sysctl, "+
				"or let this user run dmesg through sudo without a password", deviceErr, err)
		}
	}
	return &Log{source: s, counts: map[string]int{}}, nil
}

// Mark forgets everything logged so far.
func (l *Log) Mark() error {
	*l = Log{source: l.source, counts: map[string]int{}, unmarked: l.source.skip()}
	return l.unmarked
}

// Since returns the matches since the mark, oldest first. Only the first few of a kind are kept, and the last of those
// counts the rest. With an error, the matches are real but there may have been more.
func (l *Log) Since() ([]Match, error) {
	if l.unmarked != nil {
		return nil, l.unmarked
	}
	err := l.source.read(l.consider)
	if l.overrun = l.overrun || errors.Is(err, ErrOverrun); l.overrun && err == nil {
		err = ErrOverrun
	}
	matches, seen := slices.Clone(l.matches), map[string]int{}
	for i, match := range matches {
		seen[match.Kind]++
		if more := l.counts[match.Kind] - mostOfAKind; more > 0 && seen[match.Kind] == mostOfAKind {
			matches[i].Line += fmt.Sprintf(" (and %d more of this kind)", more)
		}
	}
	return matches, err
}

func (l *Log) consider(line string) {
	kind, ok := Classify(line)
	if !ok {
		return
	}
	if l.counts[kind]++; l.counts[kind] <= mostOfAKind {
		l.matches = append(l.matches, Match{kind, shorten(line)})
	}
}

func shorten(line string) string {
	if len(line) > longestLine {
		line = line[:longestLine] + "..."
	}
	return strings.ToValidUTF8(line, "")
}
