package cuda

import (
	"cmp"
	"slices"
	"unsafe"

	"ridgeline/internal/device"
)

func (s *shuttle) Run(script device.Schedule) (outcomes []device.RankResult, err error) {
	outcomes = make([]device.RankResult, len(s.seats))
	parts, play := [][]device.Op{script.Ops}, s.queue
	if script.Replays > 0 {
		parts = reels(script.Ops)
		play = func(moves []device.Op) error { return s.replay(moves, script.Replays) }
	} else if countTimed(script.Ops) > 0 {
		// A dispatch to far ranks waits for the GPU, so it cannot be queued behind a gate.
		if parts = scenes(script.Ops); s.wire == nil {
			play = s.queueBehindGate
		}
	}
	for _, moves := range parts {
		if err := s.playPart(moves, play, outcomes); err != nil {
			return nil, err
		}
	}
	for i := range outcomes {
		outcomes[i].Variant = "one-launch"
		if s.wire != nil {
			s.wire.describe(&outcomes[i])
		} else if !s.ownQueues() {
			outcomes[i].Variant = "two-launches"
		}
	}
	return outcomes, s.faults()
}

// playPart adds the times of the moves to each seat's outcome.
func (s *shuttle) playPart(moves []device.Op, play func([]device.Op) error, outcomes []device.RankResult) error {
	laps := countTimed(moves)
	for _, own := range s.seats {
		if err := own.watch.reserve(laps); err != nil {
			return err
		}
	}
	if err := play(moves); err != nil {
		return err
	}
	for _, own := range s.seats {
		if err := s.await(own.stream); err != nil {
			return err
		}
	}
	for i, own := range s.seats {
		times, err := own.watch.read(laps)
		if err != nil {
			return err
		}
		outcomes[i].Times = append(outcomes[i].Times, times...)
	}
	return nil
}

func countTimed(moves []device.Op) (timed int) {
	for _, m := range moves {
		timed += bit(m.Timed)
	}
	return timed
}

func (s *shuttle) queue(moves []device.Op) error { return s.queueMarked(moves, 0) }

// queueMarked makes each timed move a lap of every seat's stopwatch.
func (s *shuttle) queueMarked(moves []device.Op, flags uintptr) (err error) {
	lap := 0
	for _, m := range moves {
		mark := func(press func(stopwatch, int, uintptr) error) {
			for i := 0; m.Timed && i < len(s.seats) && err == nil; i++ {
				err = press(s.seats[i].watch, lap, flags)
			}
		}
		if mark(stopwatch.start); err == nil {
			err = s.queueMove(m)
		}
		mark(stopwatch.stop)
		lap += bit(m.Timed)
	}
	return err
}

// queueBehindGate keeps the host's launch costs out of the times. A library that waits for the GPU on its first call
// only runs the gate out.
func (s *shuttle) queueBehindGate(moves []device.Op) error {
	signals := s.signals
	signals.ticket++
	defer signals.open()
	defer func() { signals.gate.stream = 0 }()
	for _, own := range s.seats {
		signals.gate.stream = own.stream
		if err := signals.gate.run(); err != nil {
			return err
		}
	}
	return s.queue(moves)
}

// replay gives each seat a graph of the moves.
func (s *shuttle) replay(moves []device.Op, replays int) error {
	if s.wire != nil || !s.ownQueues() || slices.ContainsFunc(moves, func(m device.Op) bool { return m.Kind == device.Dense }) {
		return device.Unsupportedf("a graph holds no dense baseline, and needs every rank in one node, with at most %d on a card", device.MaxGraphRanks)
	}
	const relaxed, external = 2, 1 // CU_STREAM_CAPTURE_MODE_RELAXED, CU_EVENT_RECORD_EXTERNAL
	b := binding{Device: s.Device}
	defer b.release()
	for _, own := range s.seats {
		b.fail(s.call(driver, "cuStreamBeginCapture_v2", own.stream, relaxed))
	}
	if b.err == nil {
		b.fail(s.queueMarked(moves, external))
	}
	for _, own := range s.seats {
		executable := b.endCapture(own.stream)
		if b.err == nil {
			// A first launch would otherwise upload it, while the other ranks' kernels wait.
			b.fail(s.call(driver, "cuGraphUpload", executable, own.stream))
		}
		b.steps = append(b.steps, func() error { return s.call(driver, "cuGraphLaunch", executable, own.stream) })
	}
	for range replays {
		b.fail(b.run())
	}
	return cmp.Or(b.err, s.call(driver, "cuCtxSynchronize"))
}

func (s *shuttle) await(stream uintptr) error {
	if s.team != nil {
		return s.team.ranks[0].awaitStream(stream)
	}
	return s.call(driver, "cuStreamSynchronize", stream)
}

// faults reads what the kernels have noted. An overflow is told once; a stall leaves the layer unusable.
func (s *shuttle) faults() error {
	var stalled, overflow error
	for i, own := range s.seats {
		var state layerState
		words := unsafe.Slice((*byte)(unsafe.Pointer(&state)), unsafe.Sizeof(state))
		if _, err := s.Memory(i).ReadAt(words, s.plan.state.Offset); err != nil {
			return err
		}
		if state.stalled != 0 {
			stalled = cmp.Or[error](stalled, &device.StallError{Awaited: int(state.stalled) - 1, Timeout: s.Timeout})
		}
		if state.overflow != 0 {
			expert := own.rank*s.plan.LocalExperts() + int(uint32(state.overflow))
			overflow = cmp.Or[error](overflow, &device.OverflowError{Expert: expert, Rows: int(state.overflow >> 32), Capacity: s.plan.Capacity})
			if _, err := s.Memory(i).WriteAt(make([]byte, unsafe.Sizeof(state.overflow)), s.plan.state.Offset); err != nil {
				return err
			}
		}
	}
	return cmp.Or(stalled, overflow)
}
