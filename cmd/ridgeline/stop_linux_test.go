//go:build long

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"ridgeline/internal/record"
)

// A backgroundRun is a shell line that execs ridgeline, with --out run.
type backgroundRun struct {
	*exec.Cmd
	printed bytes.Buffer
}

// untilFirstCase starts the line, and returns once a case has ended.
func untilFirstCase(t *testing.T, line string) *backgroundRun {
	b := &backgroundRun{Cmd: exec.Command("sh", "-c", line)}
	b.Stdout = &b.printed
	b.Stderr = &b.printed
	if err := b.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Process.Kill() })
	await(t, "a case to end", func() bool {
		journal, _ := os.ReadFile(filepath.Join("run", record.JournalFile))
		return bytes.Contains(journal, []byte(`"ends"`))
	})
	return b
}

func (b *backgroundRun) expectExit(t *testing.T, code int, text string) {
	t.Helper()
	if got := exitCode(b.Wait()); got != code || !strings.Contains(b.printed.String(), text) || !exists("run/report.html") {
		t.Fatalf("want exit code %d, a report and %q; got %d\n%s", code, text, got, &b.printed)
	}
}

const severalCases = " --quick --device cpu --suite distance,grouped-gemm"

func TestAHangUpLeavesAReportAndARunToResume(t *testing.T) {
	localFleet(t)
	// env resets a SIGHUP that the tests were started with ignored.
	b := untilFirstCase(t, "exec env --default-signal=HUP ridgeline --out=run run"+severalCases)
	b.Process.Signal(syscall.SIGHUP)
	b.Process.Signal(syscall.SIGHUP)
	b.expectExit(t, 3, "hangup")
	expectExit(t, 0, "passed", "--resume run run")
}

func TestNohupIsRespected(t *testing.T) {
	localFleet(t)
	b := untilFirstCase(t, "exec nohup ridgeline run --out run"+severalCases)
	b.Process.Signal(syscall.SIGHUP)
	b.expectExit(t, 0, "passed")
}

func TestAClosedStdoutStopsTheRunWithAReport(t *testing.T) {
	localFleet(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	b := &backgroundRun{Cmd: exec.Command("ridgeline", strings.Fields("run --verbose --out run"+severalCases)...)}
	b.Stdout = writer
	b.Stderr = &b.printed
	if err := b.Start(); err != nil {
		t.Fatal(err)
	}
	b.expectExit(t, 3, "standard output was closed")
	if run, _ := record.Open("run"); !run.Unfinished() {
		t.Error("the run went on")
	}
}

func killAgent(t *testing.T, host string) {
	text, _ := os.ReadFile(host + ".pid")
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	syscall.Kill(pid, syscall.SIGKILL)
}

func TestLosingEveryNodeAtOnceBlamesNone(t *testing.T) {
	localFleet(t)
	b := untilFirstCase(t, "exec ridgeline run --quick --device cpu --suite grouped-gemm,collective --hosts n[1-2] --out run")
	killAgent(t, "n1")
	killAgent(t, "n2")
	b.expectExit(t, 3, "no node is blamed")
	expectExit(t, 0, "passed", "run --resume run")
}

func TestAHomeThatIsNotPrivateIsPassedOver(t *testing.T) {
	localFleet(t)
	t.Setenv("TMPDIR", t.TempDir())
	target := t.TempDir()
	os.Chmod(target, 0o755)
	os.Symlink(target, "ridgeline")
	const line = "collective all_reduce --device cpu --ranks 2 -e 8 --hosts n1"
	expectExit(t, 0, "passed", line)
	copies, _ := filepath.Glob(os.Getenv("TMPDIR") + "/ridgeline-*/agent-*")
	if info, _ := os.Stat(target); len(copies) != 1 || info.Mode().Perm() != 0o755 {
		t.Errorf("the copies are %v, and the link's target has mode %v", copies, info.Mode())
	}
	t.Setenv("TMPDIR", os.DevNull)
	expectExit(t, 3, "it is not a private folder", line)
}

// The hosts are addresses, since preflight would look a name up.
func TestANodeThatWasDownIsMeasuredOnResume(t *testing.T) {
	localFleet(t)
	t.Setenv("DOWN", "127.0.0.3")
	expectExit(t, 1, "127.0.0.3: cannot be reached", "fabric --hosts 127.0.0.[1-3] --out run "+anyRate)
	expectExit(t, 1, "127.0.0.3: cannot be reached", "fabric --resume run")
	t.Setenv("DOWN", "n0")
	expectExit(t, 0, "127.0.0.3: could not be reached until", "fabric --resume run")
	expectExit(t, 0, "3 of 3 measured", "report run")
}
