//go:build long

package main

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/record"
)

// A job is tasks with torchrun's variables, on loopback.
type job struct {
	t         *testing.T
	home, out string
	size      int
	address   string
}

type task struct {
	*exec.Cmd
	printed bytes.Buffer
}

func newJob(t *testing.T, size int) job {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return job{t: t, home: t.TempDir(), out: filepath.Join(t.TempDir(), "run"), size: size, address: listener.Addr().String()}
}

func (j job) start(rank int, flags string, env ...string) *task {
	args := append(strings.Fields("collective all_reduce "+flags), "--out", j.out, "--coordinator", j.address)
	k := &task{Cmd: exec.Command("ridgeline", args...)}
	k.Env = append(append(os.Environ(), noGPUsOrLibraries...), "XDG_CONFIG_HOME="+j.home, "MASTER_ADDR=127.0.0.1", "MASTER_PORT=29500",
		fmt.Sprint("RANK=", rank), fmt.Sprint("WORLD_SIZE=", j.size))
	k.Env = append(k.Env, env...)
	k.Stdout = &k.printed
	k.Stderr = &k.printed
	if err := k.Start(); err != nil {
		j.t.Fatal(err)
	}
	j.t.Cleanup(func() { k.Process.Kill() })
	return k
}

// expectExit waits for the task, and requires that exit code and that text. If the text is "", the task must print nothing.
func (k *task) expectExit(t *testing.T, code int, wantText string) {
	t.Helper()
	got := exitCode(k.Wait())
	unwantedOutput := wantText == "" && k.printed.Len() > 0
	if got != code || !strings.Contains(k.printed.String(), wantText) || unwantedOutput {
		t.Errorf("want exit code %d and %q; got %d and %q", code, wantText, got, &k.printed)
	}
}

func TestTasksJoinInAnyOrderAndOnlyTaskZeroPrints(t *testing.T) {
	j := newJob(t, 3)
	third := j.start(2, "-e 1K")
	second := j.start(1, "--maxbytes=1024")
	first := j.start(0, "-e 1k")
	first.expectExit(t, 0, "All 3 ranks agree")
	second.expectExit(t, 0, "")
	third.expectExit(t, 0, "")
	if token, err := os.Stat(filepath.Join(j.home, "ridgeline", "token")); err != nil || token.Mode() != 0o600 {
		t.Errorf("the secret: %v, %v", token, err)
	}
}

func TestTasksThatDifferOrNeverComeAreNamed(t *testing.T) {
	for want, flags := range map[string][2]string{
		"has different flags: it was given `collective all_reduce --datatype=f16": {"-e 1K", "-e 1K -d half"},
		"has different flags: it was given `collective all_reduce -n 0":           {"-e 1K", "-n 0"},
		"--iters": {"-n 0", "-n 0"},
	} {
		j := newJob(t, 2)
		first, second := j.start(0, flags[0]), j.start(1, flags[1])
		first.expectExit(t, 2, want)
		second.expectExit(t, 0, "")
	}
	j := newJob(t, 3)
	first, third := j.start(0, "-T 3"), j.start(2, "-T 3")
	first.expectExit(t, 3, "rank 1 never joined")
	third.expectExit(t, 0, "")
}

func TestAClientWithoutTheKeyGetsNothingAndBlocksNoTask(t *testing.T) {
	j := newJob(t, 2)
	first := j.start(0, "-e 1K")
	var idle net.Conn
	await(t, "task 0 to listen", func() bool {
		idle, _ = net.Dial("tcp", j.address)
		return idle != nil
	})
	defer idle.Close()
	if conn, err := tls.Dial("tcp", j.address, &tls.Config{InsecureSkipVerify: true}); err == nil {
		conn.SetDeadline(time.Now().Add(time.Minute))
		if got, _ := io.ReadAll(conn); len(got) > 0 {
			t.Errorf("a client without the key was sent %q", got)
		}
	}
	j.start(1, "-e 1K -T 2", "RIDGELINE_TOKEN=another").expectExit(t, 3, "another secret")
	j.start(1, "-e 1K").expectExit(t, 0, "")
	first.expectExit(t, 0, "All 2 ranks agree")
}

func TestNoRankOutlivesARunAndNoneListens(t *testing.T) {
	for _, transport := range []string{"shm", "tcp"} {
		j := newJob(t, 1)
		coordinator := j.start(0, "--ranks 3 -b 1K -e 8M -i 1K --transport "+transport)
		await(t, "a size to finish", func() bool {
			journal, _ := os.ReadFile(filepath.Join(j.out, record.JournalFile))
			return bytes.Count(journal, []byte("\n")) >= 2
		})
		ranks := children(coordinator.Process.Pid)
		if len(ranks) != 3 {
			t.Fatalf("the ranks are %v", ranks)
		}
		for _, pid := range append(ranks, coordinator.Process.Pid) {
			maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
			if listening := listeners(pid); len(listening) > 0 || bytes.Contains(maps, []byte("/dev/shm")) {
				t.Errorf("process %d listens on %v, or has a file in /dev/shm", pid, listening)
			}
		}
		coordinator.Process.Kill()
		coordinator.Wait()
		for _, pid := range ranks {
			awaitEnd(t, pid)
		}
	}
}

// listeners are the TCP addresses of a process's listening sockets.
func listeners(pid int) (addresses []string) {
	held := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, path := range descriptors {
		target, _ := os.Readlink(path)
		held[target] = true
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); fields[3] == "0A" && held["socket:["+fields[9]+"]"] {
				addresses = append(addresses, fields[1])
			}
		}
	}
	return addresses
}
