package verbs

import (
	"time"

	"ridgeline/internal/suites/fabric/ibv"
)

// The two ends of a test coordinate with control messages, on a QP of their own. Each is a one-byte send whose immediate data has the
// message.

// A controlKind is the top two bits of a control message's immediate. The rest is its value.
type controlKind uint32

const (
	// hello says that the sender is ready for the test.
	hello controlKind = iota
	// ping only checks that the peer still acknowledges.
	ping
	// done says that all of the sender's requests have completed. Its value is the number of sends, or of the places in the receiver's
	// buffer that were written.
	done
	// abort says that the sender has failed.
	abort

	kindShift = 30
	valueMask = 1<<kindShift - 1
)

// helloTimeout is how much later than this end the other may start. The pings of that time must be fewer than controlDepth, since the
// other end is not yet replacing its receives.
const helloTimeout = 10 * time.Second

// control is what the peer's control messages have said.
type control struct {
	// hellos counts the hellos that have arrived, and that handshake has yet to consume.
	hellos    int
	peerDone  bool
	peerCount int
}

func (s *session) sendControl(kind controlKind, value int) *Fault {
	qp := s.controlQP()
	s.outstanding[qp]++
	s.requests[0] = ibv.Request{
		Opcode:    ibv.SendImmediate,
		Local:     s.own.Memory + controlSendOffset,
		Bytes:     1,
		Immediate: uint32(kind)<<kindShift | uint32(value&valueMask),
	}
	return queueFault(s.qps[qp].Post(sendID(qp), s.requests[:1]))
}

func (s *session) takeControl(immediate uint32) *Fault {
	switch controlKind(immediate >> kindShift) {
	case hello:
		s.hellos++
	case done:
		s.peerDone = true
		s.peerCount = int(immediate & valueMask)
	case abort:
		return newFault(Peer, logRemedy, "the other end failed")
	}
	return nil
}

// handshake exchanges a hello with the peer.
func (s *session) handshake() *Fault {
	if fault := s.sendControl(hello, 0); fault != nil {
		return fault
	}
	exchanged := func() bool { return s.hellos > 0 && !s.busy() }
	deadline := s.clock() + helloTimeout
	if fault := s.pollUntil(func() bool { return exchanged() || s.lastTick > deadline }); fault != nil {
		return fault
	}
	if s.hellos == 0 {
		return newFault(Peer, logRemedy, "the other end did not start within %v", helloTimeout)
	}
	s.hellos--
	return nil
}

// finish tells the peer that this end's requests have completed, and waits for the peer's to have arrived.
func (s *session) finish() *Fault {
	if fault := s.pollUntil(func() bool { return !s.busy() }); fault != nil {
		return fault
	}
	count := s.picker.used
	if s.test.Verb == Send {
		count = s.posted
	}
	if fault := s.sendControl(done, count); fault != nil {
		return fault
	}
	if fault := s.pollUntil(func() bool { return s.peerDone && !s.busy() }); fault != nil {
		return fault
	}
	if s.test.Verb == Send {
		if fault := s.awaitSends(); fault != nil {
			return fault
		}
	}
	return s.replaceReceives()
}

// awaitSends waits until as many sends have arrived as the peer's done message counted. The last of them may arrive after that
// message, which uses another QP.
func (s *session) awaitSends() *Fault {
	arrived := func() bool { return s.received&valueMask == s.peerCount }
	deadline := s.clock() + deadAfter
	if fault := s.pollUntil(func() bool { return (arrived() || s.lastTick > deadline) && !s.busy() }); fault != nil {
		return fault
	}
	if !arrived() {
		return newFault(Corrupt, "", "%d messages arrived, where the peer saw %d complete", s.received&valueMask, s.peerCount)
	}
	return nil
}

// stopTraffic stops this end's traffic, and tells the peer if it still can.
func (s *session) stopTraffic() {
	_ = s.sendControl(abort, 0)
	for _, qp := range s.qps[:s.controlQP()] {
		qp.Stop()
	}
}
