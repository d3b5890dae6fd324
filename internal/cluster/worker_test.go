package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

type bulk struct{ data []byte }

func (b *bulk) WriteAttachment(w io.Writer) error {
	_, err := w.Write(b.data)
	return err
}

func (b *bulk) ReadAttachment(r io.Reader) (err error) {
	b.data, err = io.ReadAll(r)
	return err
}

const (
	act    Method[string, int]    = "obey"
	digest Method[bulk, [32]byte] = "digest"
)

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != WorkerCommand {
		os.Exit(m.Run())
	}
	handlers := Handlers{}
	digest.Handle(handlers, func(b bulk) ([32]byte, error) { return sha256.Sum256(b.data), nil })
	act.Handle(handlers, func(action string) (int, error) {
		switch action {
		case "chatter":
			fmt.Println("a library's chatter")
		case "refuse":
			return 0, errors.New("refused")
		case "panic":
			panic("on purpose")
		case "hang":
			time.Sleep(time.Hour)
		case "start a stopped helper":
			helper, err := StartHelper()
			if err != nil {
				return 0, err
			}
			return helper.localWorker().Pid, helper.Suspend()
		}
		return os.Getpid(), nil
	})
	panic(Serve(handlers))
}

func (w *Worker) localWorker() *localWorker { return w.conn.(*localWorker) }

func startTestWorker(t *testing.T) (*Pool, *Worker) {
	pool := new(Pool)
	t.Cleanup(pool.Close)
	w, err := pool.Agents()[0].Worker("device")
	if err != nil {
		t.Fatal(err)
	}
	return pool, w
}

// waitForExit waits until a process has ended. A zombie counts as ended, since a container's init may never reap it.
func waitForExit(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		state, err := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(pid)).Output()
		if errors.Is(err, exec.ErrNotFound) {
			t.Skip("needs ps")
		}
		if len(state) == 0 || bytes.HasPrefix(bytes.TrimSpace(state), []byte("Z")) {
			return
		}
	}
	t.Fatalf("process %d is still there", pid)
}

func TestPrintsAndErrorsLeaveTheStreamIntact(t *testing.T) {
	pool, w := startTestWorker(t)
	if _, err := act.Call(t.Context(), w, "refuse"); err == nil || err.Error() != "refused" {
		t.Errorf("got %v", err)
	}
	const unknown Method[bulk, int] = "unknown"
	if _, err := unknown.Call(t.Context(), w, bulk{make([]byte, 5<<20)}); err == nil || !strings.Contains(err.Error(), "no request") {
		t.Errorf("got %v", err)
	}
	if pid, err := act.Call(t.Context(), w, "chatter"); err != nil || pid != w.localWorker().Pid {
		t.Errorf("got %d, %v", pid, err)
	}
	pool.Close()
	var log bytes.Buffer
	pool.LogTo(&log)
	if log.String() != hostname()+" device: a library's chatter\n" {
		t.Errorf("the log has %q", log.String())
	}
}

func TestAnAttachmentMayPassTheFrameLimit(t *testing.T) {
	_, w := startTestWorker(t)
	for _, data := range [][]byte{nil, bytes.Repeat([]byte("0123456"), maxFrame/6)} {
		if sum, err := digest.Call(t.Context(), w, bulk{data}); err != nil || sum != sha256.Sum256(data) {
			t.Errorf("%d bytes arrived changed: %v", len(data), err)
		}
	}
}

func TestAnOversizedFrameIsRefusedUnread(t *testing.T) {
	if _, err := readFrame(strings.NewReader("\xff\xff\xff\xff")); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
}

func TestACrashIsOneLineAndThePoolStartsAnother(t *testing.T) {
	pool, w := startTestWorker(t)
	if _, err := act.Call(t.Context(), w, "panic"); err == nil || err.Error() != "the worker crashed: panic: on purpose" {
		t.Errorf("got %v", err)
	}
	next, err := pool.Agents()[0].Worker("device")
	if err == nil {
		_, err = act.Call(t.Context(), next, "")
	}
	if err != nil {
		t.Error(err)
	}
}

func TestNothingOutlivesAWorker(t *testing.T) {
	errTimeout := errors.New("too late")
	for name, end := range map[string]func(*testing.T, *Worker){
		"that times out": func(t *testing.T, w *Worker) {
			ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, errTimeout)
			defer cancel()
			if _, err := act.Call(ctx, w, "hang"); err != errTimeout {
				t.Errorf("got %v", err)
			}
		},
		"that someone kills": func(t *testing.T, w *Worker) {
			w.localWorker().Kill()
			if _, err := act.Call(t.Context(), w, ""); err == nil || !strings.Contains(err.Error(), "killed") {
				t.Errorf("got %v", err)
			}
		},
		"whose stream closes in the middle of a request": func(t *testing.T, w *Worker) {
			writeMessage(w.conn, request{Version: protocolVersion, Method: string(act), Body: []byte(`"hang"`)})
			writeFrame(w.conn, nil)
			w.localWorker().input.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, w := startTestWorker(t)
			helper, err := act.Call(t.Context(), w, "start a stopped helper")
			if err != nil {
				t.Fatal(err)
			}
			end(t, w)
			waitForExit(t, w.localWorker().Pid)
			waitForExit(t, helper)
		})
	}
}
