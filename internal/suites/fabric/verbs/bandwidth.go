package verbs

import (
	"math"
	"time"

	"ridgeline/internal/suites/fabric/ibv"
)

// This file runs the sending end of a bandwidth test. A QP's depth is its number of outstanding requests. A batch is requests that are
// posted in one call. A slot is the place of one message in the receiver's buffer.

const (
	// minDepth is each QP's depth at the start and at the end.
	minDepth = 2
	// batchBytes bounds a batch. RC signals one completion for each batch, so larger ones would make the samples coarse.
	batchBytes = 256 << 10
)

// stream keeps the test's QPs full for its duration, and waits for the last requests.
func (s *session) stream() (Reading, *Fault) {
	t := s.test
	limit := math.MaxInt
	if t.DataCheck {
		limit = s.slots.count
	}
	w := newWindow(t.Duration)
	counted := 0
	for now := s.clock(); s.posted == 0 || now < t.Duration && s.posted < limit; {
		s.allowSlots(now)
		if fault := s.fill(s.depthAt(now), limit); fault != nil {
			return Reading{}, fault
		}
		if fault := s.pollUntil(func() bool { return s.completed > counted }); fault != nil {
			return Reading{}, fault
		}
		now = s.clock()
		w.add(now, s.completed-counted)
		counted = s.completed
	}
	if fault := s.pollUntil(func() bool { return s.completed == s.posted }); fault != nil {
		return Reading{}, fault
	}
	reading := Reading{Stall: s.longestUnanswered}
	if t.DataCheck || !w.hasEnough() {
		reading.BytesPerSecond = float64(s.completed) * float64(t.Bytes) / s.clock().Seconds()
	} else {
		reading.BytesPerSecond, reading.Samples = w.rates(t.Bytes)
	}
	return reading, nil
}

// allowSlots sets how many slots may have been used by now: half of them from the start, and the rest evenly through the test. Only a
// message with a slot of its own is verified. So a slow link has every message verified, and a fast one has some from every part of
// the test.
func (s *session) allowSlots(now time.Duration) {
	if !s.test.DataCheck {
		share := min(1+float64(now)/float64(s.test.Duration), 2) / 2
		s.picker.allowed = max(int(share*float64(s.slots.count)), s.picker.shared)
	}
}

// depthAt returns how many requests each QP may have outstanding. It grows with each completion, and shrinks to what the link
// can finish by the test's end. A slow link is therefore never left with seconds of work.
func (s *session) depthAt(now time.Duration) int {
	remaining := min(1, float64(s.test.Duration-now)/float64(now+1))
	finishable := remaining * float64(s.completed) / float64(s.test.QPs)
	return min(minDepth+int(finishable), s.sendDepth())
}

// fill posts whole batches until each QP is at that depth, or limit requests have been posted in all.
func (s *session) fill(depth, limit int) *Fault {
	batch := max(min(depth/4, batchBytes/s.test.Bytes, ibv.MaxBatch), 1)
	for qp := range s.test.QPs {
		for s.outstanding[qp]+batch <= depth && s.posted < limit {
			if fault := s.post(qp, min(batch, limit-s.posted)); fault != nil {
				return fault
			}
		}
	}
	return nil
}

// A window counts the completions of a test's last four fifths, in equal intervals.
type window struct {
	from, interval time.Duration
	counts         []int
	total          int
}

func newWindow(duration time.Duration) *window {
	const minInterval, maxIntervals = 10 * time.Millisecond, 100
	from := duration / 5
	intervals := min(max((duration-from)/minInterval, 1), maxIntervals)
	return &window{from: from, interval: (duration - from) / intervals, counts: make([]int, intervals)}
}

func (w *window) add(now time.Duration, completions int) {
	if i := int((now - w.from) / w.interval); now >= w.from && i < len(w.counts) {
		w.counts[i] += completions
		w.total += completions
	}
}

// hasEnough reports whether one message more or less changes the rate by little.
func (w *window) hasEnough() bool { return w.total >= 50 }

// rates returns the bytes a second of the whole window, and of each interval.
func (w *window) rates(messageBytes int) (mean float64, samples []float64) {
	perMessage := float64(messageBytes) / w.interval.Seconds()
	for _, count := range w.counts {
		samples = append(samples, math.Round(float64(count)*perMessage))
	}
	return float64(w.total) * perMessage / float64(len(w.counts)), samples
}
