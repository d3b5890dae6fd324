package verbs

import (
	"sync"
	"time"
)

// A Barrier starts the tests on all of a node's ports at the same moment, so that they are measured over the same time. Each port must
// Run with it exactly once.
type Barrier struct {
	reachable, ready sync.WaitGroup
	start            func() time.Time
}

// NewBarrier returns a barrier for that many ends.
func NewBarrier(ends int) *Barrier {
	b := &Barrier{start: sync.OnceValue(time.Now)}
	b.reachable.Add(ends)
	b.ready.Add(ends)
	return b
}

// pass calls handshake twice, and after each call waits for the node's other ports. It returns the common start. The first wait can be
// long, while another port finds its path dead. The second handshake then brings each port back in step with its peer.
func (b *Barrier) pass(handshake func() *Fault) (time.Time, *Fault) {
	fault := handshake()
	b.reachable.Done()
	if fault == nil {
		b.reachable.Wait()
		fault = handshake()
	}
	b.ready.Done()
	if fault != nil {
		return time.Time{}, fault
	}
	b.ready.Wait()
	return b.start(), nil
}
