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

func (b *bulk) WriteAttachment(w io.Writer) error      { _, err := w.Write(b.data); return err }
func (b *bulk) ReadAttachment(r io.Reader) (err error) { b.data, err = io.ReadAll(r); return err }

const (
	obey   Method[string, int]    = "obey"
	digest Method[bulk, [32]byte] = "digest"
)

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != WorkerCommand {
		os.Exit(m.Run())
	}
	handlers := Handlers{}
	digest.Handle(handlers, func(b bulk) ([32]byte, error) { return sha256.Sum256(b.data), nil })
	obey.Handle(handlers, func(order string) (int, error) {
		switch order {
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
			return helper.child().Pid, helper.Suspend()
		}
		return os.Getpid(), nil
	})
	panic(Serve(handlers))
}

func (w *Worker) child() *child { return w.conduit.(*child) }

func started(t *testing.T) (*Pool, *Worker) {
	pool := new(Pool)
	t.Cleanup(pool.Close)
	w, err := pool.Agents()[0].Worker("device")
	if err != nil {
		t.Fatal(err)
	}
	return pool, w
}

// awaitEnd takes a zombie for ended, since a container's init may never reap it.
func awaitEnd(t *testing.T, pid int) {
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

func TestChatterAndRefusalsLeaveTheStreamWhole(t *testing.T) {
	pool, w := started(t)
	if _, err := obey.Call(t.Context(), w, "refuse"); err == nil || err.Error() != "refused" {
		t.Errorf("got %v", err)
	}
	if _, err := Method[bulk, int]("unknown").Call(t.Context(), w, bulk{make([]byte, 5<<20)}); err == nil || !strings.Contains(err.Error(), "no request") {
		t.Errorf("got %v", err)
	}
	if pid, err := obey.Call(t.Context(), w, "chatter"); err != nil || pid != w.child().Pid {
		t.Errorf("got %d, %v", pid, err)
	}
	pool.Close()
	var log bytes.Buffer
	if pool.LogTo(&log); log.String() != hostname()+" device: a library's chatter\n" {
		t.Errorf("the log has %q", log.String())
	}
}

func TestAnAttachmentMayPassTheFrameLimit(t *testing.T) {
	_, w := started(t)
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
	pool, w := started(t)
	if _, err := obey.Call(t.Context(), w, "panic"); err == nil || err.Error() != "the worker crashed: panic: on purpose" {
		t.Errorf("got %v", err)
	}
	next, err := pool.Agents()[0].Worker("device")
	if err == nil {
		_, err = obey.Call(t.Context(), next, "")
	}
	if err != nil {
		t.Error(err)
	}
}

func TestNothingOutlivesAWorker(t *testing.T) {
	late := errors.New("too late")
	for name, end := range map[string]func(*testing.T, *Worker){
		"that times out": func(t *testing.T, w *Worker) {
			ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, late)
			defer cancel()
			if _, err := obey.Call(ctx, w, "hang"); err != late {
				t.Errorf("got %v", err)
			}
		},
		"that someone kills": func(t *testing.T, w *Worker) {
			w.child().Kill()
			if _, err := obey.Call(t.Context(), w, ""); err == nil || !strings.Contains(err.Error(), "killed") {
				t.Errorf("got %v", err)
			}
		},
		"whose stream closes in the middle of a request": func(t *testing.T, w *Worker) {
			writeMessage(w.conduit, request{protocolVersion, string(obey), []byte(`"hang"`)})
			writeFrame(w.conduit, nil)
			w.child().input.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, w := started(t)
			helper, err := obey.Call(t.Context(), w, "start a stopped helper")
			if err != nil {
				t.Fatal(err)
			}
			end(t, w)
			awaitEnd(t, w.child().Pid)
			awaitEnd(t, helper)
		})
	}
}
