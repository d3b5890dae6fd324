package kernellog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// fileLog is a Log whose dmesg prints a file. show replaces the file's lines.
func fileLog(t *testing.T, lines ...string) (log *Log, path string, show func(...string)) {
	path = filepath.Join(t.TempDir(), "log")
	show = func(lines ...string) {
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	show(lines...)
	log, err := open(path+".absent", "cat", path)
	if err != nil {
		t.Fatal(err)
	}
	return log, path, show
}

// expectMatches checks what Since returns.
func expectMatches(t *testing.T, log *Log, wantErr error, want ...Match) {
	t.Helper()
	if got, err := log.Since(); !slices.Equal(got, want) || !errors.Is(err, wantErr) {
		t.Errorf("got %q and %v, want %q and %v", got, err, want, wantErr)
	}
}

func TestSinceTheMark(t *testing.T) {
	const down, trace, quiet = "[1.0] eth0: Link down", "[2.0] Call Trace:", "[3.0] eth0: Link up"
	log, _, show := fileLog(t, "[0.5] Call Trace:", down)
	expectMatches(t, log, nil)
	show(down, down, trace) // the oldest has gone, and the last is repeated
	expectMatches(t, log, nil, Match{LinkDown, down}, Match{KernelBug, trace})
	show(down, trace, quiet)
	expectMatches(t, log, nil, Match{LinkDown, down}, Match{KernelBug, trace})
	log.Mark()
	expectMatches(t, log, nil)

	show("[9.0] eth1: Link down")
	for range 2 {
		expectMatches(t, log, ErrOverrun, Match{LinkDown, "[9.0] eth1: Link down"})
	}
	log.Mark()
	expectMatches(t, log, nil)
}

func TestTakeGivesEachLineOnce(t *testing.T) {
	const first, second = "[1.0] eth0: Link down", "[2.0] eth1: Link down"
	log, _, show := fileLog(t)
	show(first)
	if matches, err := log.Take(); err != nil || len(matches) != 1 {
		t.Fatal(matches, err)
	}
	show(first, second)
	expectMatches(t, log, nil, Match{LinkDown, second})
}

func TestFailedMarkReturnsNoMatches(t *testing.T) {
	log, path, show := fileLog(t)
	os.Remove(path)
	err := log.Mark()
	if err == nil {
		t.Fatal("marked a log that cannot be read")
	}
	show("[1.0] eth0: Link down")
	expectMatches(t, log, err)
}

func TestFloodIsBounded(t *testing.T) {
	log, _, show := fileLog(t)
	var lines []string
	for i := range 100 {
		lines = append(lines, fmt.Sprint(i, " PCIe Bus Error ", strings.Repeat("é", 300)))
	}
	show(append(lines, "eth0: Link down")...)
	got, err := log.Since()
	if err != nil || len(got) != maxPerKind+1 || len(got[0].Line) > maxLineBytes+3 ||
		!strings.HasSuffix(got[maxPerKind-1].Line, "é... (and 95 more of this kind)") || got[maxPerKind].Kind != LinkDown {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUnreadableLog(t *testing.T) {
	_, err := open(filepath.Join(t.TempDir(), "kmsg"), "sh", "-c", "echo a pass''word is required >&2; exit 1")
	for _, want := range []string{"cannot read the kernel log; ", "kmsg", "a password is required", "kernel.dmesg_restrict=0"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("no %q in: %v", want, err)
		}
	}
	hung := &dmesg{command: []string{"sleep", "60"}, timeout: 50 * time.Millisecond}
	if err := hung.skip(); !strings.Contains(fmt.Sprint(err), "no answer in 50ms") {
		t.Error(err)
	}
}
