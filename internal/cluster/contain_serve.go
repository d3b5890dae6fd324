package cluster

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"time"

	"ridgeline/internal/cluster/container"
)

// entryPatience bounds the wait for the first word of the agent in a container.
const entryPatience = 2 * time.Minute

// serveContainer is the node's side of contain. It returns once the stream has closed and the container is dealt with.
func serveContainer(stream io.ReadWriter, spec container.Spec, log io.Writer) {
	// Reading ahead lets a coordinator that goes away cut a pull short.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	input, feed := io.Pipe()
	defer input.Close()
	go func() {
		_, err := io.Copy(feed, stream)
		feed.CloseWithError(err)
		cancel()
	}()
	refuse := func(err error) { _ = writeMessage(stream, containerReply{Error: err.Error()}) } // a closed stream needs no explanation

	c, err := container.Find(ctx, spec)
	if err != nil {
		refuse(err)
		return
	}
	if writeMessage(stream, containerReply{State: c.State}) != nil || readMessage(input, new(struct{})) != nil {
		return
	}
	defer c.Leave()
	client, err := enter(ctx, c, log)
	if err != nil {
		refuse(err)
		return
	}
	defer client.Close()
	if writeMessage(stream, containerReply{}) == nil {
		go func() {
			// The runtime's client must never be left waiting to write.
			_, _ = io.Copy(stream, client)
			_, _ = io.Copy(io.Discard, client)
			input.Close()
		}()
		_, _ = io.Copy(client, input) // either end may be the first to go
	}
	client.input.Close()
	client.await(2 * reapTimeout)
}

// enter returns the runtime's client, as the stream to an agent that has greeted us from inside.
func enter(ctx context.Context, c *container.Container, log io.Writer) (client *process, err error) {
	binaries, err := readBinaries(nil)
	if err != nil {
		return nil, err
	}
	self := binaries[runtime.GOOS+"/"+runtime.GOARCH]
	program := container.Program{Path: "/ridgeline-" + self.hash, Content: self.content}
	err = c.Enter(ctx, program, func(command *exec.Cmd) (_ string, err error) {
		complaints := &signedLog{name: c.Runtime, to: log}
		command.Stderr = complaints
		started, err := startProcess(command, false)
		if err != nil {
			return "", err
		}
		waiting, cancel := context.WithTimeout(ctx, entryPatience)
		defer cancel()
		stopWatching := context.AfterFunc(waiting, func() { started.Close() })
		if err := readMessage(started, new(greeting)); stopWatching() && err == nil {
			client = started
			return "", nil
		}
		defer started.Close()
		silent := errors.New("no agent answered from inside the container")
		if !started.await(reapTimeout) {
			return "", silent
		}
		return complaints.last, silent
	})
	return client, err
}
