package verbs

import (
	"context"
	"time"
)

// Run runs one end of a test, on the calling thread. After a fault, both ends need a new link.
func (p *Port) Run(ctx context.Context, t Test, isClient bool, barrier *Barrier) (Reading, *Fault) {
	s := p.newSession(ctx, t)
	reading, fault := s.run(isClient, barrier)
	if fault != nil {
		s.stopTraffic()
		return Reading{}, fault
	}
	reading.Verified, fault = s.verify()
	return reading, fault
}

func (s *session) run(isClient bool, barrier *Barrier) (reading Reading, fault *Fault) {
	start, fault := barrier.pass(s.handshake)
	if fault != nil {
		return reading, fault
	}
	s.start = start
	s.watchdog = watchdog{}
	switch t := s.test; {
	case t.Latency && isClient:
		reading.Latencies, fault = s.timeRoundTrips()
	case t.Latency && t.Verb != Read:
		fault = s.echo()
	case isClient || t.Bidirectional:
		reading, fault = s.stream()
	case t.Verb == Send:
		fault = s.pollUntil(func() bool { return s.peerDone })
	default:
		fault = s.sleepUntilDone()
	}
	if fault != nil {
		return reading, fault
	}
	return reading, s.finish()
}

// sleepUntilDone is the server of a one-way write or read, which the NIC serves without the CPU. It wakes now and then, to see whether
// the client is done or the path is dead.
func (s *session) sleepUntilDone() *Fault {
	const shortSleep, longSleep = 2 * time.Millisecond, 50 * time.Millisecond
	for !s.peerDone {
		// Under Soft-RoCE each waking delays the traffic. A test of unknown length is checked less often the longer it lasts.
		sleep := s.clock() / 4
		if !s.test.Latency && !s.test.DataCheck {
			sleep = s.test.Duration - s.clock()
		}
		time.Sleep(min(max(sleep, shortSleep), longSleep))
		if fault := s.poll(); fault != nil {
			return fault
		}
		if fault := s.tick(); fault != nil {
			return fault
		}
	}
	return nil
}
