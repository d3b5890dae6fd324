package cluster

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// pulseInterval is how often a worker says where it is.
const pulseInterval = 500 * time.Millisecond

// A Heartbeat is where a worker has got to. Workers that do the same steps can be compared by it.
type Heartbeat struct {
	Step  int64
	Phase string
}

var here atomic.Pointer[Heartbeat]

// EnterPhase tells the coordinator that this worker has begun its next step. Steps count from the start of a request,
// and only a handler that calls Enter sends pulses.
func EnterPhase(phase string) {
	next := Heartbeat{Step: 1, Phase: phase}
	if last := here.Load(); last != nil {
		next.Step = last.Step + 1
	}
	here.Store(&next)
}

func sendPulses(w io.Writer) (stop func()) {
	here.Store(nil)
	var sender sync.WaitGroup
	stopped := make(chan struct{})
	sender.Go(func() {
		ticker := time.NewTicker(pulseInterval)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				if pulse := here.Load(); pulse != nil {
					_ = writeMessage(w, reply{Pulse: pulse}) // the answer's own write notices a closed stream
				}
			}
		}
	})
	return func() {
		close(stopped)
		sender.Wait()
	}
}
