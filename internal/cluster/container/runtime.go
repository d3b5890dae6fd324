package container

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// commandPatience bounds each command but a pull, which may be of tens of gigabytes.
const commandPatience, pullPatience = 5 * time.Minute, time.Hour

// A Container is this node's, whether or not it exists yet.
type Container struct {
	Spec
	State
	// client is the runtime's command, with sudo before it if need be.
	client []string
	// id is empty while there is no container. Commands go by it, since a name may pass to somebody else's.
	id string
	// madeAs is the lifetime of a container that we made, in this run or an earlier one.
	madeAs string
	// disposable is set while Leave has something to remove.
	disposable bool
}

// State is how a node was found.
type State struct{ Running, MustPull bool }

// Find looks for the container and its image, and changes nothing.
func Find(ctx context.Context, s Spec) (*Container, error) {
	if s.Runtime != docker && s.Runtime != podman {
		return nil, fmt.Errorf("the container runtime %.30q is neither docker nor podman", s.Runtime)
	} else if _, err := exec.LookPath(s.Runtime); err != nil {
		return nil, fmt.Errorf("%s is not on the PATH", s.Runtime)
	}
	c := &Container{Spec: s, client: []string{s.Runtime}}
	err := c.inspect(ctx)
	if denied := err; s.Runtime == docker && mentions(err, "permission denied") {
		c.client = []string{"sudo", "-n", docker}
		if err = c.inspect(ctx); err != nil {
			err = fmt.Errorf("%w; and with sudo, %v; join the docker group", denied, err)
		}
	}
	if err == nil && !c.Running && s.Lifetime != NoLaunch && c.madeAs != Persistent {
		_, absent := c.run(ctx, commandPatience, nil, "image", "inspect", "--", s.Image)
		c.MustPull = absent != nil
	}
	return c, err
}

func (c *Container) inspect(ctx context.Context) error {
	output, err := c.run(ctx, commandPatience, nil, "container", "inspect", "--", c.Name)
	if mentions(err, "no such container") || mentions(err, "no such object") {
		return nil
	} else if err != nil {
		return err
	}
	var found []struct {
		ID, Name string
		State    struct{ Running bool }
		Config   struct{ Labels map[string]string }
	}
	if err := json.Unmarshal([]byte(output), &found); err != nil {
		return fmt.Errorf("%s describes the container in a form that we cannot read: %w", c.Runtime, err)
	}
	for _, f := range found {
		// The runtime also takes a name for the start of an id.
		if strings.TrimPrefix(f.Name, "/") == c.Name {
			c.id, c.Running, c.madeAs = f.ID, f.State.Running, f.Config.Labels[ownerLabel]
		}
	}
	return nil
}

func (c *Container) pull(ctx context.Context) error {
	if r := c.Registry; r.Username != "" {
		password, err := os.ReadFile(r.PasswordFile)
		if err != nil {
			return fmt.Errorf("the registry's password_file: %w", err)
		}
		login := []string{"login", "--username=" + r.Username, "--password-stdin", "--", cmp.Or(r.Server, "docker.io")}
		if _, err := c.run(ctx, commandPatience, bytes.NewReader(bytes.TrimRight(password, "\r\n")), login...); err != nil {
			return err
		}
	}
	_, err := c.run(ctx, pullPatience, nil, "pull", "--quiet", "--", c.Image)
	return err
}

func (c *Container) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.client[0], slices.Concat(c.client[1:], args)...)
	// Unlike a kill, this is passed on by sudo.
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 2 * time.Second
	return command
}

// run returns what the runtime printed, or its last line as the error.
func (c *Container) run(ctx context.Context, patience time.Duration, input io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %v", patience))
	defer cancel()
	var output, complaints strings.Builder
	command := c.command(ctx, args...)
	command.Stdin, command.Stdout, command.Stderr = input, &output, &complaints
	if err := command.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", c.failure(args[0], complaints.String(), cmp.Or(context.Cause(ctx), err))
	}
	return strings.TrimSpace(output.String()), nil
}

func (c *Container) failure(verb, complaints string, otherwise error) error {
	last := otherwise.Error()
	for line := range strings.Lines(complaints) {
		// Docker ends with a pointer to its help.
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, " --help'") {
			last = line
		}
	}
	return fmt.Errorf("%s %s: %.1000s", c.Runtime, verb, last)
}

func mentions(err error, text string) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), text)
}
