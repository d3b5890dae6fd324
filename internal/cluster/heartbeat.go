package cluster

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// heartbeatInterval is how often a worker reports its progress.
const heartbeatInterval = 500 * time.Millisecond

// A Heartbeat is a worker's progress through a request. Workers that take the same steps can be compared by it.
type Heartbeat struct {
	Step  int64
	Phase string
}

// progress is this worker's latest step, or nil if the current request has entered no phase.
var progress atomic.Pointer[Heartbeat]

// EnterPhase reports to the coordinator that this worker has begun its next step. Steps count from the start of a request, and
// only a handler that calls EnterPhase sends heartbeats.
func EnterPhase(phase string) {
	next := Heartbeat{Step: 1, Phase: phase}
	if last := progress.Load(); last != nil {
		next.Step = last.Step + 1
	}
	progress.Store(&next)
}

// startHeartbeats resets the progress, and writes it to w at each interval until stop is called.
func startHeartbeats(w io.Writer) (stop func()) {
	progress.Store(nil)
	var sender sync.WaitGroup
	stopped := make(chan struct{})
	sender.Go(func() {
		ticker := time.NewTicker(heartbeatInterval)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				if heartbeat := progress.Load(); heartbeat != nil {
					_ = writeMessage(w, reply{Heartbeat: heartbeat}) // the answer's own write notices a closed stream
				}
			}
		}
	})
	return func() {
		close(stopped)
		sender.Wait()
	}
}
