package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"

	"ridgeline/internal/cluster/container"
)

// sshAtOnce stays under the ten unauthenticated connections that a jump host's sshd allows by default.
const sshAtOnce = 10

// SSH says how to start agents with the system's ssh, which brings the user's own configuration and host keys.
type SSH struct {
	// Hosts may each have a "user@". One that is named twice counts once.
	Hosts                     []string
	User, KeyFile, ConfigFile string
	// Password, if any, is given to a node that has accepted no key.
	Password string
	// Container, if any, is where each node's workers run.
	Container *container.Spec
	// Binaries are builds of this version for other platforms.
	Binaries []string
	// Exports, and then Env, are NAME=VALUE for every worker. The node expands $NAME in the values of Exports.
	Exports, Env []string
	Version      string
	// Timeout bounds the start of each agent.
	Timeout time.Duration
	// Lenient leaves the hosts that cannot be reached out of the pool. A Mismatch is still an error.
	Lenient bool
	// Say, if set, is told of a long wait.
	Say func(string)

	desk      *passwordDesk
	firstCopy *headStart
}

// Connect starts an agent on every host, or fails unless s is Lenient.
func (p *Pool) Connect(ctx context.Context, s SSH) error {
	started := time.Now()
	if _, err := exec.LookPath("ssh"); err != nil {
		return errors.New("ssh is not on the PATH; install an OpenSSH client")
	}
	binaries, err := readBinaries(s.Binaries)
	if err != nil {
		return err
	}
	if s.Password != "" {
		if s.desk, err = openPasswordDesk(s.Password); err != nil {
			return err
		}
		defer s.desk.close()
	}
	s.firstCopy = &headStart{over: make(chan struct{})}
	failures := make([]error, len(s.Hosts))
	logins := make(chan struct{}, sshAtOnce)
	var reaching errgroup.Group
	reaching.SetLimit(8 * sshAtOnce)
	var agents []*Agent
	connections := new(monitor)
	for i, host := range partition.Firsts(s.Hosts, hostlist.Name) {
		a := &Agent{Host: hostlist.Name(host), log: &p.log, monitor: connections, exports: s.Exports, env: s.Env}
		agents = append(agents, a)
		reaching.Go(func() error {
			failures[i] = s.reach(ctx, a, host, binaries, logins)
			return nil
		})
	}
	_ = reaching.Wait() // each has its own failure
	excuseIfIsolated(agents, failures)
	if err := p.admit(ctx, s, agents, failures); err != nil {
		return err
	}
	if s.Container != nil {
		if err := s.contain(ctx, agents, failures); err != nil {
			return err
		}
		if err := p.admit(ctx, s, agents, failures); err != nil {
			return err
		}
	}
	if len(p.unreached) > 0 {
		return p.Outage(ctx, started)
	}
	return nil
}

// excuseIfIsolated blames every failure on the set-up, if the coordinator may be the one that is cut off:
// it reached no node, or only its own machine and none of several others.
func excuseIfIsolated(agents []*Agent, failures []error) {
	failed := 0
	for i, a := range agents {
		if failures[i] != nil {
			failed++
		} else if !a.local {
			return
		}
	}
	reached := len(agents) - failed
	if reached > 1 || reached == 1 && failed == 1 {
		return
	}
	for i, err := range failures {
		if err != nil {
			failures[i] = SetupError{err}
		}
	}
}

// admit keeps the agents that have not failed, and says whether the run can go on.
func (p *Pool) admit(ctx context.Context, s SSH, agents []*Agent, failures []error) error {
	p.agents, p.hosts, p.unreached = []*Agent{}, nil, nil
	var closing sync.WaitGroup
	defer closing.Wait()
	for i, a := range agents {
		if p.hosts = append(p.hosts, a.Host); failures[i] == nil {
			p.agents = append(p.agents, a)
		} else {
			p.unreached = append(p.unreached, Unreached{a.Host, failures[i]})
			closing.Go(a.close)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fatal := p.unreached
	if s.Lenient {
		fatal = slices.DeleteFunc(slices.Clone(fatal), func(u Unreached) bool { return !errors.As(u.Why, new(MismatchError)) })
	}
	return cannotStart(fatal)
}

// cannotStart gives the first host's reason, and the names of the rest.
func cannotStart(unreached []Unreached) error {
	if len(unreached) == 0 {
		return nil
	}
	err := fmt.Errorf("cannot start on %s: %w", unreached[0].Host, unreached[0].Why)
	var others []string
	for _, u := range unreached[1:] {
		others = append(others, u.Host)
	}
	if others != nil {
		err = fmt.Errorf("%w (nor on %s)", err, firstFew(others))
	}
	return err
}

func firstFew(names []string) string { return human.FirstFew(names, 8) }

// reach holds a place in logins until the node has answered, or has had its turn.
func (s SSH) reach(ctx context.Context, a *Agent, host string, binaries binaries, logins chan struct{}) error {
	logins <- struct{}{}
	makeWay := sync.OnceFunc(func() { <-logins })
	defer makeWay()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("no answer over ssh within %v", s.Timeout))
	defer cancel()
	route := s.route(ctx, host)
	defer time.AfterFunc(route.turn(), makeWay).Stop()
	command, complaints := s.command(host, route), &signedLog{name: a.Host + " ssh", to: a.log}
	var refusal loginRefusal
	command.Stderr = io.MultiWriter(complaints, &refusal)
	ssh, err := startProcess(command, true)
	if err != nil {
		return SetupError{err}
	}
	stopWatching := context.AfterFunc(ctx, func() { ssh.Close() })
	stream := &sshStream{bufio.NewReader(ssh), ssh}

	var hello greeting
	system, err := stream.await("ridgeline-node ")
	loggedIn := err == nil
	if loggedIn {
		makeWay()
		s.firstCopy.run(ctx, func() { hello, err = stream.install(binaries, system) })
	}
	if err == nil && (hello.Version != s.Version || hello.Protocol != protocolVersion) {
		err = MismatchError(fmt.Sprintf("its --agent-binary is version %s, and this is %s", hello.Version, s.Version))
	}
	if stopWatching() && err == nil {
		a.Address = hello.Address
		a.local = hello.SelfLogin && hello.Host == hostname()
		return a.adopt(stream, func(patience time.Duration) {
			ssh.await(patience)
			ssh.Close()
		})
	}
	_, refused := errors.AsType[MismatchError](err)
	ended := !refused && ssh.await(time.Second)
	ssh.Close()
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case ended && !loggedIn && refusal.line != "":
		return SetupError{errors.New(refusal.line)}
	case ended && complaints.last != "":
		err = errors.New(complaints.last)
	case ended:
		err = fmt.Errorf("ssh ended (%v)", ssh.state)
	}
	if loggedIn {
		return SetupError{err}
	}
	return err
}
