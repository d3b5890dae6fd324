package container

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The arguments with which this program runs in a container.
const (
	// AgentCommand serves on standard input and output.
	AgentCommand = "agent"
	// HoldCommand calls Hold.
	HoldCommand = "hold"
)

// Hold is the first process of a persistent container, so the image needs no program of its own. It waits to be stopped.
func Hold() error {
	signal.Ignore(syscall.SIGCHLD) // the kernel then reaps the container's orphans
	stopped := make(chan os.Signal, 1)
	signal.Notify(stopped, syscall.SIGTERM, os.Interrupt)
	<-stopped
	return nil
}

// A Program is a copy of this binary, and the path that it gets in the container.
type Program struct {
	Path    string
	Content []byte
}

// Attach starts a command whose input and output are an agent's, and waits for that agent's first word.
// If it fails, it also returns what the command printed.
type Attach func(*exec.Cmd) (complaints string, err error)

// Enter brings the container up as its lifetime says, and attaches to an agent inside. Leave must follow, whatever the outcome.
func (c *Container) Enter(ctx context.Context, p Program, attach Attach) error {
	switch {
	case c.Running && c.Lifetime != PerRun:
		return c.join(ctx, p, attach)
	case c.Lifetime == NoLaunch:
		return fmt.Errorf("the container %s is not running, and its lifetime is no_launch", c.Name)
	case c.id == "":
	case c.madeAs == Persistent && c.Lifetime == Persistent:
		if _, err := c.run(ctx, commandPatience, nil, "start", c.id); err != nil {
			return err
		}
		return c.join(ctx, p, attach)
	case c.madeAs == PerRun && !c.Running:
		if _, err := c.run(ctx, commandPatience, nil, "rm", "--volumes", c.id); err != nil {
			return err
		}
	case c.madeAs == "":
		return fmt.Errorf("a container named %s exists, and Ridgeline did not make it; choose another name, or start it and use the lifetime no_launch", c.Name)
	default:
		return fmt.Errorf("the container %s belongs to another run, with the lifetime %s; choose another name, or `%s rm -f %s`", c.Name, c.madeAs, c.Runtime, c.Name)
	}
	if c.MustPull {
		if err := c.pull(ctx); err != nil {
			return err
		}
	}
	h := thisHost()
	err := c.launch(ctx, h, p, attach)
	var hard unix.Rlimit
	if mentions(err, "rlimit") && unix.Getrlimit(unix.RLIMIT_MEMLOCK, &hard) == nil && hard.Max != unix.RLIM_INFINITY {
		c.Leave()
		h.memlock = fmt.Sprintf("memlock=%d:%[1]d", hard.Max)
		err = c.launch(ctx, h, p, attach)
	}
	if mentions(err, p.Path) && mentions(err, "no such file") {
		err = fmt.Errorf("%w; the image needs glibc", err)
	}
	return err
}

func (c *Container) launch(ctx context.Context, h host, p Program, attach Attach) (err error) {
	// Cut short, this could leave a container whose id we never hear.
	if c.id, err = c.run(context.WithoutCancel(ctx), commandPatience, nil, c.createArguments(h, p.Path)...); err != nil {
		return err
	}
	c.disposable = true
	if err := c.copyIn(ctx, p); err != nil {
		return err
	}
	if c.Lifetime == PerRun {
		return c.attach(attach, "start", "--attach", "--interactive", c.id)
	}
	if _, err := c.run(ctx, commandPatience, nil, "start", c.id); err != nil {
		return err
	}
	err = c.attach(attach, "exec", "--interactive", c.id, p.Path, AgentCommand)
	c.disposable = err != nil
	return err
}

// join copies the program in only if it does not run there already.
func (c *Container) join(ctx context.Context, p Program, attach Attach) error {
	if c.madeAs == PerRun {
		return fmt.Errorf("the container %s belongs to another run, and will end with it; choose another name", c.Name)
	}
	agent := []string{"exec", "--interactive", c.id, p.Path, AgentCommand}
	if c.attach(attach, agent...) == nil {
		return nil
	} else if err := c.copyIn(ctx, p); err != nil {
		return err
	}
	return c.attach(attach, agent...)
}

func (c *Container) attach(attach Attach, args ...string) error {
	if c.Runtime == podman {
		// Even without a terminal, podman would take two bytes of our data for a request to detach.
		args = append([]string{args[0], "--detach-keys="}, args[1:]...)
	}
	if complaints, err := attach(c.command(context.Background(), args...)); err != nil {
		return c.failure(args[0], complaints, err)
	}
	return nil
}

// copyIn goes by way of an archive, to give the file a mode that suits whichever user the image names.
func (c *Container) copyIn(ctx context.Context, p Program) error {
	var packed bytes.Buffer
	file := tar.Header{Name: strings.TrimPrefix(p.Path, "/"), Mode: 0o755, Size: int64(len(p.Content)), ModTime: time.Now()}
	archive := tar.NewWriter(&packed)
	err := archive.WriteHeader(&file)
	if err == nil {
		_, err = archive.Write(p.Content)
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	_, err = c.run(ctx, commandPatience, &packed, "cp", "-", c.id+":/")
	return err
}

// Leave removes a container that this run made, unless it is persistent and came up.
func (c *Container) Leave() {
	if c.disposable {
		_, _ = c.run(context.Background(), commandPatience, nil, "rm", "--force", "--volumes", c.id) // mostly it has removed itself
		c.disposable = false
	}
}
