package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// silenceLimit is how long a member may send no pulse: it has been stopped, or its node has.
	silenceLimit = 15 * time.Second
	// suspectSilence is enough to blame a member once the time is up anyway.
	suspectSilence = 3 * pulseInterval
	// aftershock is how long the death of a member may take to be heard of, after its peers have complained.
	aftershock = time.Second
)

// A Member is a worker whose work waits for that of others, so that one's trouble stops them all.
type Member struct {
	*Worker
	// Name is as a sentence would have it: "rank 3 on node2".
	Name string
}

type outcome[Reply any] struct {
	member int
	reply  Reply
	err    error
}

// CallAll calls every member at once. They start in the phase that is given, and their handler must Enter it and
// each later one. If a member fails or falls silent, or ctx ends, all are killed and the error says whom to blame.
func (m Method[Request, Reply]) CallAll(ctx context.Context, members []Member, phase string, request func(member int) Request) ([]Reply, error) {
	// The members outlive ctx for a moment, so that they are judged as they stood.
	calls, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	outcomes := make(chan outcome[Reply], len(members))
	w := watch{members: members, answered: make([]bool, len(members))}
	for i, member := range members {
		member.hear(&Heartbeat{Phase: phase})
		in := request(i)
		go func() {
			reply, err := m.Call(calls, member.Worker, in)
			outcomes <- outcome[Reply]{i, reply, err}
		}()
	}

	replies := make([]Reply, len(members))
	ticker := time.NewTicker(pulseInterval)
	defer ticker.Stop()
	var (
		complaint, verdict error
		patience           <-chan time.Time
		lastTick           = time.Now()
	)
	for left := len(members); left > 0 && verdict == nil; {
		select {
		case o := <-outcomes:
			left--
			replies[o.member], w.answered[o.member] = o.reply, true
			if _, died := errors.AsType[LostError](o.err); died {
				verdict = w.blame(o.member, "was lost", o.err)
			} else if o.err != nil && complaint == nil {
				complaint, patience = w.blame(o.member, "failed", o.err), time.After(aftershock)
			}
		case <-patience:
			verdict = complaint
		case <-ticker.C:
			// After a pause of our own, such as Ctrl-Z, their pulses have yet to be read.
			if paused := time.Since(lastTick) > suspectSilence; !paused {
				verdict = w.silent(silenceLimit)
			}
			lastTick = time.Now()
		case <-ctx.Done():
			verdict = w.overdue(ctx)
		}
	}
	if verdict == nil && complaint == nil {
		return replies, nil
	}
	abort()
	for _, member := range members {
		member.Kill()
	}
	if verdict == nil {
		verdict = complaint
	}
	return nil, verdict
}

// A watch decides whom to blame.
type watch struct {
	members  []Member
	answered []bool
}

func (w watch) blame(member int, what string, cause error) error {
	return fmt.Errorf("%s %s while %s: %v", w.members[member].Name, what, w.members[member].lastSeen().Phase, cause)
}

func (w watch) silent(limit time.Duration) error {
	for i, member := range w.members {
		if silence := member.lastSeen().silent; !w.answered[i] && silence > limit {
			return w.blame(i, "hung", fmt.Errorf("it has been silent for %v", silence.Round(time.Second)))
		}
	}
	return nil
}

// overdue names the members that the rest are waiting for: those that have taken the fewest steps.
func (w watch) overdue(ctx context.Context) error {
	cause := context.Cause(ctx)
	if ctx.Err() != context.DeadlineExceeded {
		return cause
	}
	if err := w.silent(suspectSilence); err != nil {
		return err
	}
	var last []int
	var least sighting
	for i, member := range w.members {
		switch pulse := member.lastSeen(); {
		case w.answered[i]:
		case last == nil || pulse.Step < least.Step:
			last, least = []int{i}, pulse
		case pulse.Step == least.Step:
			last = append(last, i)
		}
	}
	// Members that are merely slow differ in their steps too, as their pulses are not sent together.
	if least.still < suspectSilence {
		return fmt.Errorf("the ranks were still %s: %v", least.Phase, cause)
	} else if len(last) == 1 {
		return w.blame(last[0], "was furthest behind", cause)
	}
	var names []string
	for _, i := range last {
		names = append(names, w.members[i].Name)
	}
	return fmt.Errorf("%s were all stuck %s: %v", firstFew(names), least.Phase, cause)
}
