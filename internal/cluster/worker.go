package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"time"
)

// reapTimeout is how long a killed worker gets to go. One that is stuck in a driver may never.
const reapTimeout = 3 * time.Second

// A Worker is a child process that answers one request at a time.
type Worker struct {
	process           *os.Process
	requests, replies *os.File
	stop              sync.Once
	// ended closes once state and complaint are final.
	ended     chan struct{}
	state     *os.ProcessState
	complaint crashLine
}

// StartWorker runs this program again in a process group of its own, so that a Ctrl-C reaches only the coordinator
// and a kill reaches everything that the worker started.
func StartWorker(log io.Writer) (*Worker, error) { return start(log, true) }

// StartHelper is for a worker that needs a second process. The helper stays in its group.
func StartHelper() (*Worker, error) { return start(os.Stderr, false) }

func start(log io.Writer, ownGroup bool) (*Worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &Worker{ended: make(chan struct{})}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	replies, stdout, err := os.Pipe()
	if err != nil {
		requests.Close()
		return nil, err
	}
	defer stdout.Close()
	command := exec.Command(self, WorkerCommand)
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, io.MultiWriter(&w.complaint, log)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownGroup}
	command.WaitDelay = 200 * time.Millisecond
	if ownGroup {
		command.Env = append(os.Environ(), leaderVariable+"=1")
	}
	if err := command.Start(); err != nil {
		requests.Close()
		replies.Close()
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	w.process, w.requests, w.replies = command.Process, requests, replies
	go func() {
		_ = command.Wait() // the state says how it went
		w.state = command.ProcessState
		if ownGroup {
			_ = syscall.Kill(-w.process.Pid, syscall.SIGKILL) // its helpers; mostly there are none
		}
		close(w.ended)
	}()
	return w, nil
}

func (w *Worker) exchange(ctx context.Context, in request, attached Attached) (reply, error) {
	defer context.AfterFunc(ctx, w.Kill)()
	var answer reply
	err := writeMessage(w.requests, in)
	if err == nil && attached != nil {
		err = attached.WriteAttachment(attachmentWriter{w.requests})
	}
	if err == nil {
		err = writeFrame(w.requests, nil)
	}
	var frame []byte
	if err == nil {
		frame, err = readFrame(w.replies)
	}
	if err == nil {
		err = json.Unmarshal(frame, &answer)
	}
	if err == nil {
		return answer, nil
	}
	w.Kill()
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	return answer, w.explain(err)
}

// explain turns a broken stream into what became of the worker.
func (w *Worker) explain(err error) error {
	broken := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE)
	switch {
	case !broken || w.Alive():
		return fmt.Errorf("lost the worker: %w", err)
	case w.complaint.line != "":
		return fmt.Errorf("the worker crashed: %s", w.complaint.line)
	}
	return fmt.Errorf("the worker died (%v)", w.state)
}

// Alive reports whether the process has yet to be reaped.
func (w *Worker) Alive() bool {
	select {
	case <-w.ended:
		return false
	default:
		return true
	}
}

// Suspend stops all of a worker's threads, spinning ones included, until Resume.
func (w *Worker) Suspend() error { return w.process.Signal(syscall.SIGSTOP) }

// Resume undoes Suspend.
func (w *Worker) Resume() error { return w.process.Signal(syscall.SIGCONT) }

// Kill ends the worker and its helpers. A worker keeps nothing that a gentler end would save.
func (w *Worker) Kill() {
	w.stop.Do(func() {
		_ = w.process.Kill() // it may have ended already
		w.requests.Close()
		w.replies.Close()
		select {
		case <-w.ended:
		case <-time.After(reapTimeout):
		}
	})
}

// crashLine keeps the line with which the Go runtime announces a crash.
type crashLine struct {
	line string
	// partial is the start of the line being written: the runtime writes a few words at a time.
	partial []byte
}

var crashOpening = regexp.MustCompile(`^(panic|fatal error|SIG[A-Z]+): `)

func (c *crashLine) Write(text []byte) (int, error) {
	for _, b := range text {
		switch {
		case b == '\n':
			if c.line == "" && crashOpening.Match(c.partial) {
				c.line = string(c.partial)
			}
			c.partial = c.partial[:0]
		case len(c.partial) < 300:
			c.partial = append(c.partial, b)
		}
	}
	return len(text), nil
}
