package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"ridgeline/internal/cluster/container"
)

// removalPatience is how long an agent gets to remove its container, at the end of a run.
const removalPatience = 30 * time.Second

// A containerReply answers each of the two steps on a container's stream: the order, which only looks, and
// the go-ahead. After the second, the stream is a session with an agent inside, and the container's use ends with it.
type containerReply struct {
	container.State
	Error string `json:",omitempty"`
}

// contain gives a container to each agent that has not failed, and adds to the failures.
// It looks at every node before it changes any, and returns an error if they cannot all do as the lifetime says.
func (s SSH) contain(ctx context.Context, agents []*Agent, failures []error) error {
	streams, states := make([]remote, len(agents)), make([]container.State, len(agents))
	each := func(step func(i int) error) {
		var all sync.WaitGroup
		for i := range agents {
			if failures[i] == nil {
				all.Go(func() { failures[i] = step(i) })
			}
		}
		all.Wait()
	}
	each(func(i int) (err error) {
		if streams[i], err = agents[i].open(agents[i].session); err == nil {
			states[i], err = streams[i].ask(ctx, startOrder{Container: s.Container})
		}
		return err
	})
	var running, stopped, pulling []string
	for i, a := range agents {
		switch {
		case failures[i] != nil:
		case states[i].Running:
			running = append(running, a.Host)
		case states[i].MustPull:
			pulling = append(pulling, a.Host)
			fallthrough
		default:
			stopped = append(stopped, a.Host)
		}
	}
	if err := agree(*s.Container, running, stopped); err != nil {
		return err
	}
	if pulling != nil && s.Say != nil {
		s.Say(fmt.Sprintf("pulling %s on %s", s.Container.Image, firstFew(pulling)))
	}
	each(func(i int) (err error) {
		a := agents[i]
		a.parting = removalPatience
		if _, err = streams[i].ask(ctx, struct{}{}); err == nil {
			a.inside, err = a.converse(streams[i])
		}
		return err
	})
	return nil
}

func agree(s container.Spec, running, stopped []string) error {
	switch {
	case s.Lifetime == container.NoLaunch && running == nil && stopped != nil:
		return fmt.Errorf("the container %s is running on none of the nodes, and its lifetime is no_launch; start it, or use per_run or persistent", s.Name)
	case s.Lifetime == container.Persistent && running != nil && stopped != nil:
		return fmt.Errorf("the persistent container %s is running on %s, but not on %s; start it there, or `%s stop %[1]s` on every node",
			s.Name, firstFew(running), firstFew(stopped), s.Runtime)
	}
	return nil
}

func (r remote) ask(ctx context.Context, message any) (container.State, error) {
	defer context.AfterFunc(ctx, func() { r.Close() })()
	var answer containerReply
	if writeMessage(r, message) != nil || readMessage(r, &answer) != nil {
		return answer.State, fmt.Errorf("the connection to %s was lost", r.agent.Host)
	} else if answer.Error != "" {
		return answer.State, SetupError{errors.New(answer.Error)}
	}
	return answer.State, nil
}
