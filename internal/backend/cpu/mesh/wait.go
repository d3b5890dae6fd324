package mesh

import (
	"time"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

const (
	// spinPolls covers a message's flight between cores. Later polls yield, in case the peer needs this very core.
	spinPolls = 256
	// A wait as long as sleepAfter is for a rank that is busy elsewhere, and a nap adds little to it.
	sleepAfter = 20 * time.Millisecond
	nap        = 100 * time.Microsecond
)

// A Waiter paces the polls of one wait.
type Waiter struct {
	mesh  *Mesh
	polls int
	since time.Time
}

// Waiter starts a wait, which must end once the mesh has an Err.
func (m *Mesh) Waiter() Waiter { return Waiter{mesh: m} }

// Reset follows a poll that made progress.
func (w *Waiter) Reset() { w.polls = 0 }

// Pause follows a poll that made none, for want of the awaited rank.
func (w *Waiter) Pause(awaited int) {
	m := w.mesh
	if m.Oversubscribed {
		w.polls = max(w.polls, spinPolls)
	}
	if w.polls++; w.polls <= spinPolls {
		simd.Pause()
		return
	} else if w.polls == spinPolls+1 {
		w.since = time.Now()
	}
	switch waited := time.Since(w.since); {
	case m.Patience > 0 && waited > m.Patience && m.Err == nil:
		m.Err = &device.StallError{Awaited: awaited, Timeout: m.Patience}
	case waited < sleepAfter:
		yield()
	default:
		time.Sleep(nap)
	}
}
