//go:build long

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"ridgeline/internal/record"
)

// A runInProgress has a few records on disk, and many cases to go.
type runInProgress struct {
	*exec.Cmd
	directory string
	stderr    bytes.Buffer
	// written is the journal as it stood before the fault.
	written []byte
	worker  int
}

func startRun(t *testing.T) *runInProgress {
	v := &runInProgress{directory: t.TempDir()}
	args := strings.Fields("roofline --device cpu --threads 1 --kernel triad --size 1000 --out")
	v.Cmd = exec.Command("ridgeline", append(args, v.directory)...)
	v.Stderr = &v.stderr
	if err := v.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { v.Process.Kill() })
	await(t, "two records", func() bool {
		v.written, _ = os.ReadFile(filepath.Join(v.directory, record.JournalFile))
		return bytes.Count(v.written, []byte("\n")) >= 2
	})
	workers := children(v.Process.Pid)
	if len(workers) == 0 {
		t.Fatal("the run has no worker")
	}
	v.worker = workers[0]
	return v
}

// checkAfterFault checks what must hold after any fault, and returns what `report` makes of the run.
func (v *runInProgress) checkAfterFault(t *testing.T, wantCode int) outcome {
	t.Helper()
	if code := exitCode(v.Wait()); code != wantCode {
		t.Errorf("exit code %d, want %d; %s", code, wantCode, &v.stderr)
	}
	awaitEnd(t, v.worker)
	if journal, _ := os.ReadFile(filepath.Join(v.directory, record.JournalFile)); !bytes.HasPrefix(journal, v.written) {
		t.Error("records that had been written are gone")
	}
	o := ridgeline(t, "report", v.directory)
	if o.code != 3 || len(o.Records) < 2 {
		t.Errorf("report: exit code %d, %d records; %s", o.code, len(o.Records), o.stderr)
	}
	return o
}

func (o outcome) errors() (reasons []string) {
	for _, r := range o.Records {
		if r.Status == record.Error {
			reasons = append(reasons, r.Reason)
		}
	}
	return reasons
}

func TestCtrlCKeepsTheRecordsAndWritesTheReport(t *testing.T) {
	v := startRun(t)
	v.Process.Signal(os.Interrupt)
	o := v.checkAfterFault(t, 3)
	hasReport := exists(filepath.Join(v.directory, "report.html"))
	if !hasReport || !strings.Contains(v.stderr.String(), "interrupt") || !strings.Contains(o.stderr, "did not finish") {
		t.Errorf("the run said %q, and report %q", &v.stderr, o.stderr)
	}
}

func TestAKilledCoordinatorLeavesARunThatOpens(t *testing.T) {
	v := startRun(t)
	v.Process.Kill()
	if o := v.checkAfterFault(t, -1); !strings.Contains(o.stderr, "did not finish") {
		t.Errorf("report said %q", o.stderr)
	}
}

func TestAKilledWorkerCostsOneCase(t *testing.T) {
	v := startRun(t)
	// Stopped first, so that the kill finds a request waiting on it and cannot fall between two cases.
	syscall.Kill(v.worker, syscall.SIGSTOP)
	time.Sleep(time.Second)
	syscall.Kill(v.worker, syscall.SIGKILL)
	o := v.checkAfterFault(t, 3)
	if lost := o.errors(); len(lost) != 1 || !strings.Contains(lost[0], "killed") || o.find(t, "triad", "tuned").Status != record.OK {
		t.Errorf("errors: %q", lost)
	}
}

func TestASlowCaseIsKilledAtItsTimeout(t *testing.T) {
	o := ridgeline(t, "roofline", "--device", "cpu", "--threads", "1", "--kernel", "triad", "--size", "1", "--timeout", "1ms")
	if lost := o.errors(); o.code != 3 || len(lost) != len(o.Records) || !strings.Contains(lost[0], "--timeout") {
		t.Errorf("exit code %d, errors %q", o.code, lost)
	}
}

// A limit on file size fails writes as a full disk does, and needs no root. testbed/full-disk.sh fills a real one.
func TestAFailedWriteLosesNoEarlierRecord(t *testing.T) {
	directory := t.TempDir()
	const script = `trap '' XFSZ; ulimit -f 4; exec ridgeline roofline --device cpu --kernel triad --size 1 --out "$0"`
	command := exec.Command("sh", "-c", script, directory)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	want := "cannot write " + filepath.Join(directory, record.JournalFile)
	if code := exitCode(command.Run()); code != 3 || !strings.Contains(stderr.String(), want) {
		t.Errorf("exit code %d; %s", code, &stderr)
	}
	if o := ridgeline(t, "report", directory); o.code != 3 || len(o.Records) == 0 || strings.Contains(o.stderr, "middle of a record") {
		t.Errorf("report: exit code %d, %d records; %s", o.code, len(o.Records), o.stderr)
	}
}
