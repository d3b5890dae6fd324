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

// A background is a shell line that execs ridgeline, with --out run.
type background struct {
	*exec.Cmd
	said bytes.Buffer
}

// untilFirstCase starts the line, and returns once a case has ended.
func untilFirstCase(t *testing.T, line string) *background {
	b := &background{Cmd: exec.Command("sh", "-c", line)}
	b.Stdout = &b.said
	b.Stderr = &b.said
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

func (b *background) ends(t *testing.T, code int, words string) {
	t.Helper()
	if got := exitCode(b.Wait()); got != code || !strings.Contains(b.said.String(), words) || !exists("run/report.html") {
		t.Fatalf("want exit code %d, a report and %q; got %d\n%s", code, words, got, &b.said)
	}
}

const severalCases = " --quick --device cpu --suite distance,grouped-gemm"

func TestAHangUpLeavesAReportAndARunToResume(t *testing.T) {
	localFleet(t)
	// env resets a SIGHUP that the tests were started with ignored.
	b := untilFirstCase(t, "exec env --default-signal=HUP ridgeline --out=run run"+severalCases)
	b.Process.Signal(syscall.SIGHUP)
	b.Process.Signal(syscall.SIGHUP)
	b.ends(t, 3, "hangup")
	ends(t, 0, "passed", "--resume run run")
}

func TestNohupIsRespected(t *testing.T) {
	localFleet(t)
	b := untilFirstCase(t, "exec nohup ridgeline run --out run"+severalCases)
	b.Process.Signal(syscall.SIGHUP)
	b.ends(t, 0, "passed")
}

func TestAClosedStdoutStopsTheRunWithAReport(t *testing.T) {
	localFleet(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	b := &background{Cmd: exec.Command("ridgeline", strings.Fields("run --out run"+severalCases)...)}
	b.Stdout = writer
	b.Stderr = &b.said
	if err := b.Start(); err != nil {
		t.Fatal(err)
	}
	b.ends(t, 3, "standard output was closed")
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
	b.ends(t, 3, "no node is blamed")
	ends(t, 0, "passed", "run --resume run")
}

func TestAHomeThatIsNotPrivateIsPassedOver(t *testing.T) {
	localFleet(t)
	t.Setenv("TMPDIR", t.TempDir())
	target := t.TempDir()
	os.Chmod(target, 0o755)
	os.Symlink(target, "ridgeline")
	const line = "collective all_reduce --device cpu --ranks 2 -e 8 --hosts n1"
	ends(t, 0, "passed", line)
	copies, _ := filepath.Glob(os.Getenv("TMPDIR") + "/ridgeline-*/agent-*")
	if info, _ := os.Stat(target); len(copies) != 1 || info.Mode().Perm() != 0o755 {
		t.Errorf("the copies are %v, and the link's target has mode %v", copies, info.Mode())
	}
	t.Setenv("TMPDIR", os.DevNull)
	ends(t, 3, "it is not a private folder", line)
}

// The hosts are addresses, since preflight would look a name up.
func TestANodeThatWasDownIsMeasuredOnResume(t *testing.T) {
	localFleet(t)
	t.Setenv("DOWN", "127.0.0.3")
	ends(t, 1, "127.0.0.3 cannot be reached", "fabric --hosts 127.0.0.[1-3] --test tcp_lat --out run")
	ends(t, 1, "127.0.0.3 cannot be reached", "fabric --resume run")
	t.Setenv("DOWN", "n0")
	ends(t, 0, "127.0.0.3 could not be reached until", "fabric --resume run")
	ends(t, 0, "3 of 3 measured", "report run")
}
