package cluster

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/cluster/launcher"
)

// startJob runs a job of two tasks in this process. The second has the given version.
func startJob(t *testing.T, version string) (*Pool, error) {
	t.Setenv(TokenVariable, "tested")
	first := Rendezvous{
		Task:     launcher.Task{Size: 2, OneNode: true, Job: fmt.Sprint(t.Name(), os.Getpid())},
		Identity: Identity{Version: "1"},
		Timeout:  time.Minute,
	}
	second := first
	second.Index = 1
	second.Version = version
	// A job whose first port is taken moves on to the next.
	if occupant, err := net.Listen("tcp", first.candidates()[0]); err == nil {
		defer occupant.Close()
	}
	pool := new(Pool)
	joined := make(chan error)
	go func() { joined <- Join(t.Context(), second) }()
	t.Cleanup(func() {
		pool.Close()
		if <-joined != nil {
			t.Error("the second task failed")
		}
	})
	return pool, pool.Accept(t.Context(), first)
}

func TestRemoteWorkerAnswersAndReportsACrash(t *testing.T) {
	pool, err := startJob(t, "1")
	if err != nil {
		t.Fatal(err)
	}
	w, err := pool.Agents()[1].Worker("device")
	if err != nil {
		t.Fatal(err)
	}
	pid, err := act.Call(t.Context(), w, "")
	if _, crash := act.Call(t.Context(), w, "panic"); err != nil || crash != LostError("the worker crashed: panic: on purpose") {
		t.Errorf("got %v, and then %v", err, crash)
	}
	waitForExit(t, pid)
}

func TestVersionMismatchIsReported(t *testing.T) {
	_, err := startJob(t, "2")
	if _, mismatch := errors.AsType[MismatchError](err); !mismatch || !strings.Contains(err.Error(), "is version 2, and rank 0 is version 1") {
		t.Errorf("got %v", err)
	}
}

func TestAJobOnOneNodeListensOnLoopback(t *testing.T) {
	for want, r := range map[string]Rendezvous{
		loopback:    {Task: launcher.Task{OneNode: true, Hints: []string{"node1"}}},
		"127.0.0.2": {Coordinator: "127.0.0.2:99"},
		"":          {Coordinator: "node1"},
	} {
		if got := r.listenAddress(); got != want {
			t.Errorf("%+v listens on %q", r, got)
		}
	}
}

func TestANodeOfAnotherArchitectureNeedsItsBinary(t *testing.T) {
	all, err := readBinaries(nil)
	if _, archErr := all.forSystem("Linux riscv64"); err != nil || archErr == nil || !strings.Contains(archErr.Error(), "--agent-binary") {
		t.Errorf("%v, %v", err, archErr)
	}
	if _, err := readBinaries([]string{"rendezvous.go"}); err == nil || !strings.Contains(err.Error(), "not a build of ridgeline") {
		t.Error(err)
	}
}

func TestExportsAreExpandedAndNeverRun(t *testing.T) {
	t.Setenv("OLD", "/bin")
	if got := strings.Join(expandExports([]string{"OLD=/opt:$OLD", "NEW=${OLD};`id`"}), " "); got != "OLD=/opt:/bin NEW=/opt:/bin;`id`" {
		t.Error(got)
	}
}

// Jobs of torchrun on different nodes have the same id, so a host file in a shared home could lead a task to the wrong one.
func TestHostFileIsReadOnlyWhenHintsAreGuessed(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	r := Rendezvous{Task: launcher.Task{Hints: []string{"ours"}, Guessed: true}}
	path, err := r.hostFilePath()
	if err != nil || os.WriteFile(path, []byte("noted"), 0o600) != nil {
		t.Fatal(err)
	}
	for _, guessed := range []bool{true, false} {
		r.Guessed = guessed
		if got := r.candidates(); strings.Contains(fmt.Sprint(got), "noted") != r.Guessed {
			t.Errorf("%+v tries %v", r, got)
		}
	}
}
