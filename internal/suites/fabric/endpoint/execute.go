package endpoint

import (
	"context"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"ridgeline/internal/inventory"
	"ridgeline/internal/shell"
)

// maxOutput bounds what is kept of a program's stdout or stderr. The end is kept, since perftest prints its results last.
const maxOutput = 128 << 10

var crashSignals = []syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGABRT, syscall.SIGILL, syscall.SIGFPE}

// A tail is a writer that keeps the last maxOutput bytes.
type tail struct{ kept []byte }

func (t *tail) Write(text []byte) (int, error) {
	t.kept = append(t.kept, text...)
	if len(t.kept) > 2*maxOutput {
		t.kept = slices.Clone(t.kept[len(t.kept)-maxOutput:])
	}
	return len(text), nil
}

func (t *tail) String() string { return string(t.kept[max(len(t.kept)-maxOutput, 0):]) }

// execute runs a program to its end, or until ctx ends. The program stays in the worker's process group, so that it ends when
// the worker does.
func execute(ctx context.Context, env []string, cpus []int, path string, args ...string) Result {
	var stdout, stderr tail
	command := exec.CommandContext(ctx, path, args...)
	command.Env = env
	command.Stdout = &stdout
	command.Stderr = &stderr
	command.WaitDelay = 200 * time.Millisecond
	// perftest may be a script around the real program. The script is killed first, or it could see its child end and exit with 0.
	command.Cancel = func() error {
		for _, pid := range append([]int{command.Process.Pid}, inventory.Descendants("/", command.Process.Pid)...) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
		}
		return nil
	}
	err := startOn(command, cpus)
	if err == nil {
		err = command.Wait()
	}
	e := Result{Command: shell.Line(command.Args...), Stdout: stdout.String(), Stderr: stderr.String()}
	switch state := command.ProcessState; {
	case state == nil:
		e.Failure = err.Error()
	case !state.Success():
		e.Failure = state.String()
		e.Killed = !state.Exited() || state.ExitCode() == 128+int(syscall.SIGKILL)
		status, _ := state.Sys().(syscall.WaitStatus)
		e.Crashed = slices.Contains(crashSignals, status.Signal())
	}
	return e
}

// startOn starts the program on those CPUs.
func startOn(command *exec.Cmd, cpus []int) error {
	defer bindThread(cpus)()
	return command.Start()
}

// bindThread keeps the goroutine on those of the CPUs that this process may use, until undo is called.
// The memory that it touches first then comes from their NUMA node.
func bindThread(cpus []int) (undo func()) {
	runtime.LockOSThread()
	allowed := inventory.Affinity()
	usable := slices.DeleteFunc(slices.Clone(cpus), func(cpu int) bool { return !slices.Contains(allowed, cpu) })
	if len(usable) == 0 || inventory.SetAffinity(usable...) != nil {
		return runtime.UnlockOSThread
	}
	return func() {
		_ = inventory.SetAffinity(allowed...) // it had them a moment ago
		runtime.UnlockOSThread()
	}
}
