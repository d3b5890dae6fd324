package cluster

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// sshAtOnce stays under the ten unauthenticated connections that a jump host's sshd allows by default.
	sshAtOnce = 10
	// maxChatter bounds what a login's start-up files may print.
	maxChatter = 1 << 20
)

//go:embed bootstrap.sh
var bootstrapScript string

// SSH says how to start agents with the system's ssh, which brings the user's own configuration and host keys.
type SSH struct {
	// Hosts may each have a "user@". One that is named twice counts once.
	Hosts                     []string
	User, KeyFile, ConfigFile string
	// Binaries are builds of this version for other platforms.
	Binaries []string
	// Exports, and then Env, are NAME=VALUE for every worker. The node expands $NAME in the values of Exports.
	Exports, Env []string
	Version      string
	// Patience bounds the start of each agent.
	Patience time.Duration
}

// Reach starts an agent on every host, or fails.
func (p *Pool) Reach(ctx context.Context, s SSH) error {
	if _, err := exec.LookPath("ssh"); err != nil {
		return errors.New("ssh is not on the PATH; install an OpenSSH client")
	}
	binaries, err := readBinaries(s.Binaries)
	if err != nil {
		return err
	}
	failures := make([]error, len(s.Hosts))
	logins := make(chan struct{}, sshAtOnce)
	var reaching errgroup.Group
	reaching.SetLimit(8 * sshAtOnce)
	p.agents = nil
	seen := map[string]bool{}
	for _, host := range s.Hosts {
		a, i := &Agent{Host: host[strings.LastIndex(host, "@")+1:], log: &p.log, exports: s.Exports, env: s.Env}, len(p.agents)
		if seen[a.Host] {
			continue
		}
		seen[a.Host], p.agents = true, append(p.agents, a)
		reaching.Go(func() error {
			failures[i] = s.reach(ctx, a, host, binaries, logins)
			return nil
		})
	}
	_ = reaching.Wait() // each has its own failure
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var unreached []string
	for i, failure := range failures {
		if failure != nil {
			if unreached = append(unreached, p.agents[i].Host); err == nil {
				err = fmt.Errorf("cannot start on %s: %w", p.agents[i].Host, failure)
			}
		}
	}
	if len(unreached) > 1 {
		err = fmt.Errorf("%w (nor on %s)", err, firstFew(unreached[1:]))
	}
	return err
}

func firstFew(names []string) string {
	const few = 8
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

func (s SSH) command(host string) *exec.Cmd {
	args := []string{"-T", "-e", "none", "-o", "BatchMode=yes", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none"}
	for _, option := range [][2]string{{"-F", s.ConfigFile}, {"-l", s.User}, {"-i", s.KeyFile}} {
		if option[1] != "" {
			args = append(args, option[:]...)
		}
	}
	var script []string
	for line := range strings.Lines(bootstrapScript) {
		if !strings.HasPrefix(line, "#") {
			script = append(script, strings.TrimSpace(line))
		}
	}
	return exec.Command("ssh", append(args, "--", host, "exec sh -c '"+strings.Join(script, " ")+"'")...)
}

// reach holds a place in logins until the node has answered.
func (s SSH) reach(ctx context.Context, a *Agent, host string, binaries binaries, logins chan struct{}) error {
	logins <- struct{}{}
	loggedIn := false
	defer func() {
		if !loggedIn {
			<-logins
		}
	}()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Patience, fmt.Errorf("no answer over ssh within %v", s.Patience))
	defer cancel()
	command, complaints := s.command(host), &signedLog{name: a.Host + " ssh", to: a.log}
	command.Stderr = complaints
	ssh, err := startProcess(command, true)
	if err != nil {
		return err
	}
	stopWatching := context.AfterFunc(ctx, func() { ssh.Close() })
	stream := &sshStream{bufio.NewReader(ssh), ssh}

	var hello greeting
	system, err := stream.await("ridgeline-node ")
	if err == nil {
		loggedIn = true
		<-logins
		hello, err = stream.install(binaries, system)
	}
	if err == nil && (hello.Version != s.Version || hello.Protocol != protocolVersion) {
		err = Mismatch(fmt.Sprintf("its --agent-binary is version %s, and this is %s", hello.Version, s.Version))
	}
	if stopWatching() && err == nil {
		a.Address = hello.Address
		return a.adopt(stream, func() {
			ssh.await(reapTimeout) // for the agent to reap its workers
			ssh.Close()
		})
	}
	_, refused := errors.AsType[Mismatch](err)
	ended := !refused && ssh.await(time.Second)
	ssh.Close()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case ended && complaints.last != "":
		return errors.New(complaints.last)
	case ended:
		return fmt.Errorf("ssh ended (%v)", ssh.state)
	}
	return err
}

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
	answer, err := s.await("ridgeline-")
	if err == nil && answer == "send" {
		if _, err = s.Write(binary.content); err == nil {
			_, err = s.await("ridgeline-ready")
		}
	}
	if err == nil {
		err = readMessage(s, &hello)
	}
	return hello, err
}
