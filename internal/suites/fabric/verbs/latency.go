package verbs

import "time"

// This file runs a latency test: the client sends one message at a time, and the server answers each.

const (
	// iterations is how many round trips are timed, as in perftest. warmUpIterations come before them. A slow link that runs out of
	// time still does minIterations.
	iterations       = 1000
	warmUpIterations = 4
	minIterations    = 16
)

// canWatchWrites reports whether the receiver can detect each write by polling its last byte, as perftest does. That needs host
// memory, and a separate place in the buffer for every write. It rules out EFA, which may write a message's bytes in any order.
func (s *session) canWatchWrites() bool {
	inHostMemory := !s.own.OnGPU && !s.peer.OnGPU
	return s.test.Latency && s.test.Verb == Write && inHostMemory && !s.port.SRD && s.slots.count > warmUpIterations+iterations
}

// timeRoundTrips is the client of a latency test.
func (s *session) timeRoundTrips() ([]time.Duration, *Fault) {
	// As in perftest, a read's latency is the whole round trip.
	legs := time.Duration(2)
	answered := func() bool { return s.received == s.posted && s.outstanding[0] < s.sendDepth() }
	if s.test.Verb == Read {
		legs = 1
		answered = func() bool { return s.completed == s.posted }
	}
	latencies := make([]time.Duration, 0, warmUpIterations+iterations)
	before := s.clock()
	// A write that completes and never shows in memory ends the test. Verification then finds it.
	overdue := func() bool { return s.watched != nil && s.lastTick > before+deadAfter && !s.busy() }
	for len(latencies) < cap(latencies) {
		if fault := s.post(0, 1); fault != nil {
			return nil, fault
		}
		if fault := s.pollUntil(func() bool { return answered() || overdue() }); fault != nil {
			return nil, fault
		}
		now := s.clock()
		latencies = append(latencies, (now-before)/legs)
		before = now
		if !answered() || now > s.test.Duration && len(latencies) >= warmUpIterations+minIterations {
			break
		}
	}
	return latencies[min(warmUpIterations, len(latencies)-1):], nil
}

// echo is the server of a latency test. It answers each message with one of its own.
func (s *session) echo() *Fault {
	for !s.peerDone {
		if s.received > s.posted && s.outstanding[0] < s.sendDepth() {
			if fault := s.post(0, 1); fault != nil {
				return fault
			}
		}
		if fault := s.poll(); fault != nil {
			return fault
		}
	}
	return nil
}
