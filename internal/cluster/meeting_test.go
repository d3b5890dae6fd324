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

// meet runs a job of two tasks in this process. The second is of that version.
func meet(t *testing.T, version string) (*Pool, error) {
	t.Setenv(TokenVariable, "tested")
	first := Rendezvous{Task: launcher.Task{Size: 2, OneNode: true, Job: fmt.Sprint(t.Name(), os.Getpid())}, Identity: Identity{Version: "1"}, Timeout: time.Minute}
	second := first
	second.Index, second.Version = 1, version
	// A job whose first port is taken moves on to the next.
	if squatter, err := net.Listen("tcp", first.candidates()[0]); err == nil {
		defer squatter.Close()
	}
	pool, attended := new(Pool), make(chan error)
	go func() { attended <- Join(t.Context(), second) }()
	t.Cleanup(func() {
		if pool.Close(); <-attended != nil {
			t.Error("the second task failed")
		}
	})
	return pool, pool.Accept(t.Context(), first)
}

func TestAnotherTasksWorkersAreLikeOurOwn(t *testing.T) {
	pool, err := meet(t, "1")
	if err != nil {
		t.Fatal(err)
	}
	w, err := pool.Agents()[1].Worker("device")
	if err != nil {
		t.Fatal(err)
	}
	pid, err := obey.Call(t.Context(), w, "")
	if _, crash := obey.Call(t.Context(), w, "panic"); err != nil || crash != LostError("the worker crashed: panic: on purpose") {
		t.Errorf("got %v, and then %v", err, crash)
	}
	awaitEnd(t, pid)
}

func TestATaskOfAnotherVersionIsToldSo(t *testing.T) {
	_, err := meet(t, "2")
	if _, mismatch := errors.AsType[MismatchError](err); !mismatch || !strings.Contains(err.Error(), "is version 2, and rank 0 is version 1") {
		t.Errorf("got %v", err)
	}
}

func TestAJobOnOneNodeListensOnLoopback(t *testing.T) {
	for want, m := range map[string]Rendezvous{
		loopback: {Task: launcher.Task{OneNode: true, Hints: []string{"node1"}}}, "127.0.0.2": {Coordinator: "127.0.0.2:99"}, "": {Coordinator: "node1"},
	} {
		if got := m.listenAddress(); got != want {
			t.Errorf("%+v listens on %q", m, got)
		}
	}
}

func TestANodeOfAnotherArchitectureNeedsItsBinary(t *testing.T) {
	all, err := readBinaries(nil)
	if _, refusal := all.forSystem("Linux riscv64"); err != nil || refusal == nil || !strings.Contains(refusal.Error(), "--agent-binary") {
		t.Errorf("%v, %v", err, refusal)
	}
	if _, err := readBinaries([]string{"meeting.go"}); err == nil || !strings.Contains(err.Error(), "not a build of ridgeline") {
		t.Error(err)
	}
}

func TestExportsAreExpandedAndNeverRun(t *testing.T) {
	t.Setenv("OLD", "/bin")
	if got := strings.Join(expand([]string{"OLD=/opt:$OLD", "NEW=${OLD};`id`"}), " "); got != "OLD=/opt:/bin NEW=/opt:/bin;`id`" {
		t.Error(got)
	}
}

// Jobs of torchrun on different nodes have the same id, so a note in a shared home could lead a task to the wrong one.
func TestOnlyATaskThatMustGuessFollowsANote(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	m := Rendezvous{Task: launcher.Task{Hints: []string{"ours"}, Guessed: true}}
	path, err := m.notePath()
	if err != nil || os.WriteFile(path, []byte("noted"), 0o600) != nil {
		t.Fatal(err)
	}
	for _, m.Guessed = range []bool{true, false} {
		if got := m.candidates(); strings.Contains(fmt.Sprint(got), "noted") != m.Guessed {
			t.Errorf("%+v tries %v", m, got)
		}
	}
}
