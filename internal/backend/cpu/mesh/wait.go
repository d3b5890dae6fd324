package mesh

import (
	"time"

	"ridgeline/internal/backend/cpu/simd"
)

const (
	// spinPolls covers a message's flight between cores. Later polls yield, in case the peer needs this very core.
	spinPolls = 256
	// A wait as long as sleepAfter is for a rank that is busy elsewhere, and a nap adds little to it.
	sleepAfter = 20 * time.Millisecond
	nap        = 100 * time.Microsecond
)

// A waiter paces the polls of one wait.
type waiter struct {
	crowded bool
	polls   int
	since   time.Time
}

func (w *waiter) pause() {
	if w.crowded {
		w.polls = max(w.polls, spinPolls)
	}
	switch w.polls++; {
	case w.polls <= spinPolls:
		simd.Pause()
	case w.polls == spinPolls+1:
		w.since = time.Now()
		yield()
	case time.Since(w.since) < sleepAfter:
		yield()
	default:
		time.Sleep(nap)
	}
}
