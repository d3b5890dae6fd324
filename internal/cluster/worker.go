package cluster

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A conduit is the stream to a worker, here or on another node. Closing it ends the worker.
type conduit interface {
	io.ReadWriteCloser
	alive() bool
	// fate says why the stream broke. It is asked after Close.
	fate() string
}

// A Worker is a process that answers one request at a time.
type Worker struct {
	conduit conduit
	killed  atomic.Bool

	mu    sync.Mutex
	pulse Heartbeat
	// heard is when the last pulse came, and moved when one last had a new step.
	heard, moved time.Time
}

// LostError is the error of a call whose worker ended without answering.
type LostError string

func (l LostError) Error() string { return string(l) }

// StartHelper is for a worker that needs a second process. The helper stays in its group.
func StartHelper() (*Worker, error) { return start(os.Stderr, nil, false) }

func start(log io.Writer, env []string, ownGroup bool) (*Worker, error) {
	c, err := startChild(log, env, ownGroup)
	if err != nil {
		return nil, err
	}
	return &Worker{conduit: c}, nil
}

func (w *Worker) exchange(ctx context.Context, in request, attached Attached) (reply, error) {
	defer context.AfterFunc(ctx, w.Kill)()
	w.hear(nil)
	err := writeMessage(w.conduit, in)
	if err == nil && attached != nil {
		err = attached.WriteAttachment(attachmentWriter{w.conduit})
	}
	if err == nil {
		err = writeFrame(w.conduit, nil)
	}
	var answer reply
	for err == nil {
		answer = reply{}
		if err = readMessage(w.conduit, &answer); answer.Pulse == nil {
			break
		}
		w.hear(answer.Pulse)
	}
	if err == nil && answer.Lost == "" {
		return answer, nil
	}
	w.Kill()
	_, unreadable := errors.AsType[oversized](err)
	switch {
	case ctx.Err() != nil:
		return answer, context.Cause(ctx)
	case answer.Lost != "":
		return answer, LostError(answer.Lost)
	case unreadable:
		return answer, LostError("lost the worker: " + err.Error())
	}
	return answer, LostError(w.conduit.fate())
}

func (w *Worker) hear(pulse *Heartbeat) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.heard = time.Now(); pulse != nil && *pulse != w.pulse {
		w.pulse, w.moved = *pulse, w.heard
	}
}

// A sighting is a worker's last pulse, with how long it has been silent since, and how long at that step.
type sighting struct {
	Heartbeat
	silent, still time.Duration
}

func (w *Worker) lastSeen() sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	return sighting{w.pulse, time.Since(w.heard), time.Since(w.moved)}
}

// Alive reports whether the worker is not known to have ended.
func (w *Worker) Alive() bool { return !w.killed.Load() && w.conduit.alive() }

// Suspend stops all of a helper's threads, spinning ones included, until Resume.
func (w *Worker) Suspend() error { return w.signal(syscall.SIGSTOP) }

// Resume undoes Suspend.
func (w *Worker) Resume() error { return w.signal(syscall.SIGCONT) }

func (w *Worker) signal(s syscall.Signal) error {
	if c, here := w.conduit.(*child); here {
		return c.Signal(s)
	}
	return errors.New("a worker on another node cannot be suspended")
}

// Kill ends the worker and its helpers. A worker keeps nothing that a gentler end would save.
func (w *Worker) Kill() {
	w.killed.Store(true)
	w.conduit.Close()
}
