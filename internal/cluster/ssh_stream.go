package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// maxChatter bounds what a login's start-up files may print.
const maxChatter = 1 << 20

// An sshStream is the conversation with bootstrap.sh, and then with the agent.
type sshStream struct {
	*bufio.Reader
	ssh *process
}

func (s *sshStream) Write(data []byte) (int, error) { return s.ssh.Write(data) }

// Close lets the agent end by itself.
func (s *sshStream) Close() error {
	return errors.Join(s.ssh.input.Close(), s.ssh.output.SetReadDeadline(time.Now()))
}

// await skips whatever else the login prints, and returns the rest of the line that starts with mark.
func (s *sshStream) await(mark string) (string, error) {
	for skipped := 0; skipped < maxChatter; {
		line, err := s.ReadSlice('\n')
		if rest, found := strings.CutPrefix(string(line), mark); found && err == nil {
			return strings.TrimSpace(rest), nil
		} else if err != nil && err != bufio.ErrBufferFull {
			return "", err
		}
		skipped += len(line)
	}
	return "", errors.New("the login prints without end; does it start a shell?")
}

func (s *sshStream) install(binaries binaries, system string) (hello greeting, err error) {
	binary, err := binaries.forSystem(system)
	if err != nil {
		return hello, err
	}
	if _, err := fmt.Fprintln(s, binary.hash, len(binary.content)); err != nil {
		return hello, err
	}
	answer, err := s.await("ridgeline-agent ")
	// The node asks again if its first folder proves to be full.
	for err == nil && answer == "send" {
		if _, err = s.Write(binary.content); err == nil {
			answer, err = s.await("ridgeline-agent ")
		}
	}
	if err == nil {
		err = readMessage(s, &hello)
	}
	return hello, err
}

// A headStart lets the first node fetch the binary alone. Nodes that share its home then find the copy, and need none sent.
type headStart struct {
	taken atomic.Bool
	over  chan struct{}
}

// longestHeadStart keeps a first node whose disk hangs from holding up the rest.
const longestHeadStart = 2 * time.Second

func (h *headStart) run(ctx context.Context, install func()) {
	if h.taken.Swap(true) {
		select {
		case <-h.over:
		case <-ctx.Done():
		}
	} else {
		end := sync.OnceFunc(func() { close(h.over) })
		defer time.AfterFunc(longestHeadStart, end).Stop()
		defer end()
	}
	install()
}
