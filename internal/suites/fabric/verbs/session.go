package verbs

import (
	"context"
	"time"

	"ridgeline/internal/suites/fabric/ibv"
)

// This file posts one test's requests and polls their completions. An end is the client or the server of a test, and its peer is the
// other. A slot is the place of one message in the receiver's buffer, and the ring is the slots that posted receives use. A tick is a
// periodic look at the clock, which detects a dead path.

const (
	// deadAfter is how long requests may be outstanding with none completing, before the path is taken to be dead. RC usually gives up
	// sooner by itself. Together with pingAfter it is under 2 s.
	deadAfter = 1700 * time.Millisecond
	// slowestRate, in bytes a second, gives the time that is added to deadAfter for large messages.
	slowestRate = 100e6
	// pingAfter is how long an end with no outstanding request waits in silence before it checks the path with a ping.
	pingAfter = 200 * time.Millisecond
	// yieldAfter is how long an end polls in silence before it yields its core. It is longer than a healthy round trip.
	yieldAfter = 50 * time.Microsecond
	// pollsPerTick is how many polls there are to a tick.
	pollsPerTick = 64
	// maxTick is the most waiting time that one tick can add. A longer gap between ticks means that this process was not running.
	maxTick = 100 * time.Millisecond
)

// A session is one end's run of one test. Its loops allocate nothing.
type session struct {
	*Port
	test Test
	ctx  context.Context
	// start is the zero of clock.
	start time.Time

	slots    slotSet
	picker   slotPicker
	requests [ibv.MaxBatch]ibv.Request
	// outstanding counts the requests of each QP that have yet to complete.
	outstanding []int
	// posted and completed count the data requests, and received the messages that took a receive.
	posted, completed, received int
	// filled marks the slots of the ring that have taken a send.
	filled []bool
	// watched is the receive buffer, in a latency test whose writes are detected by polling it. Otherwise it is nil.
	watched []byte
	// consumed are the receives to post again.
	consumed []ibv.Receive

	control
	watchdog
}

// A watchdog follows how long an end has been waiting.
type watchdog struct {
	polls    int
	lastTick time.Duration
	// sawCompletion and sawArrival say what has happened since lastTick.
	sawCompletion, sawArrival bool
	// unanswered is how long requests have been outstanding with none completing. quiet is the time since any completion or arrival.
	unanswered, quiet time.Duration
	longestUnanswered time.Duration
}

func (p *Port) newSession(ctx context.Context, t Test) *session {
	s := &session{
		Port:        p,
		test:        t,
		ctx:         ctx,
		start:       time.Now(),
		slots:       p.rdmaSlots(t.Bytes),
		outstanding: make([]int, len(p.qps)),
		filled:      make([]bool, p.ring.count),
		consumed:    make([]ibv.Receive, 0, ibv.MaxBatch),
	}
	if t.Verb == Send {
		s.slots = p.ring
	}
	s.picker = newSlotPicker(s.slots)
	if s.canWatchWrites() {
		s.watched = p.memory.(hostMemory)[p.targetOffset():]
	}
	return s
}

func (s *session) clock() time.Duration { return time.Since(s.start) }

// post posts count messages of the test on a QP.
func (s *session) post(qp, count int) *Fault {
	template := ibv.Request{Bytes: uint32(s.test.Bytes), Opcode: s.opcode()}
	// As in perftest, only a latency test sends inline.
	template.Inline = s.test.Latency && s.test.Verb != Read && s.GPU == "" && s.test.Bytes <= s.qps[qp].MaxInline
	targetOffset := s.targetOffset()
	requests := s.requests[:count]
	for i := range requests {
		slot := s.picker.next()
		source := uint64(sourceOffset + s.slots.shift(slot))
		target := uint64(targetOffset + slot*s.slots.stride)
		r := &requests[i]
		*r = template
		if template.Opcode == ibv.Read {
			r.Local = s.own.Memory + target
			r.Remote = s.peer.Memory + source
		} else {
			r.Local = s.own.Memory + source
			r.Remote = s.peer.Memory + target
		}
	}
	s.outstanding[qp] += count
	s.posted += count
	return queueFault(s.qps[qp].Post(sendID(qp), requests))
}

// opcode returns the operation of the test's messages. A latency test's write carries an immediate, so that the peer gets a completion
// for it, unless the peer polls its memory instead.
func (s *session) opcode() ibv.Opcode {
	switch {
	case s.test.Verb == Read:
		return ibv.Read
	case s.test.Verb == Send:
		return ibv.Send
	case s.test.Latency && s.watched == nil:
		return ibv.WriteImmediate
	}
	return ibv.Write
}

func queueFault(err error) *Fault {
	if err == nil {
		return nil
	}
	return newFault(Setup, logRemedy, "%v", err)
}

// poll handles the completions that are ready. It first posts again the receives that the previous poll used up. Doing that here keeps
// it out of the time between a message and its reply.
func (s *session) poll() *Fault {
	if fault := s.replaceReceives(); fault != nil {
		return fault
	}
	completions, err := s.cq.Poll()
	if err != nil {
		return queueFault(err)
	}
	for i := range completions {
		if fault := s.complete(&completions[i]); fault != nil {
			return fault
		}
	}
	// A message has arrived once its last byte is not zero, since no byte that we send is.
	if s.watched != nil && s.watched[s.received*s.slots.stride+s.test.Bytes-1] != 0 {
		s.sawArrival = true
		s.received++
	}
	s.polls++
	if s.polls%pollsPerTick == 0 {
		return s.tick()
	}
	return nil
}

// replaceReceives posts each run of one QP's receives in one call.
func (s *session) replaceReceives() *Fault {
	for rest := s.consumed; len(rest) > 0; {
		qp, _ := splitID(rest[0].ID)
		run := 1
		for run < len(rest) && rest[run].ID>>qpShift == rest[0].ID>>qpShift {
			run++
		}
		if err := s.qps[qp].PostReceives(rest[:run]); err != nil {
			return queueFault(err)
		}
		rest = rest[run:]
	}
	s.consumed = s.consumed[:0]
	return nil
}

func (s *session) complete(c *ibv.Completion) *Fault {
	if c.Status != ibv.Success {
		return completionFault(*c)
	}
	qp, number := splitID(c.ID)
	if c.ID&receiveFlag == 0 {
		s.sawCompletion = true
		s.outstanding[qp] -= number
		if qp != s.controlQP() {
			s.completed += number
		}
		return nil
	}
	s.consumed = append(s.consumed, s.receive(qp, number))
	if qp == s.controlQP() {
		return s.takeControl(c.Immediate)
	}
	s.sawArrival = true
	s.received++
	if s.test.Verb == Send {
		s.filled[number] = true
		if int(c.Bytes) != s.test.Bytes {
			return newFault(Corrupt, "", "a message of %d bytes arrived as one of %d", s.test.Bytes, c.Bytes)
		}
	}
	return nil
}

// busy reports whether any request is outstanding.
func (s *session) busy() bool { return s.posted > s.completed || s.outstanding[s.controlQP()] > 0 }

// tick returns a fault if the session was cancelled or its path is dead. After a long silence it pings the peer, and after a short one
// it yields the core.
func (s *session) tick() *Fault {
	if s.ctx.Err() != nil {
		return newFault(Setup, "", "%v", context.Cause(s.ctx))
	}
	now := s.clock()
	passed := min(now-s.lastTick, maxTick)
	s.lastTick = now
	s.unanswered += passed
	s.quiet += passed
	if s.sawCompletion || !s.busy() {
		s.unanswered = 0
	}
	if s.sawCompletion || s.sawArrival {
		s.quiet = 0
	}
	s.sawCompletion = false
	s.sawArrival = false
	s.longestUnanswered = max(s.longestUnanswered, s.unanswered)

	switch {
	case s.unanswered > deadAfter && s.unanswered > deadAfter+s.transferAllowance():
		return newFault(DeadPath, pathRemedy, "no request completed for %.1f s", s.unanswered.Seconds())
	case s.quiet > pingAfter && !s.busy():
		return s.sendControl(ping, 0)
	case s.quiet > yieldAfter:
		// The peer, or a software device, may need this very core.
		yield()
	}
	return nil
}

// transferAllowance is how long a slow link may take over one message on each QP.
func (s *session) transferAllowance() time.Duration {
	bytes := float64(s.test.Bytes) * float64(min(s.posted-s.completed, max(s.test.QPs, 1)))
	return time.Duration(bytes / slowestRate * float64(time.Second))
}

// pollUntil polls until done reports true.
func (s *session) pollUntil(done func() bool) *Fault {
	for !done() {
		if fault := s.poll(); fault != nil {
			return fault
		}
	}
	return nil
}
