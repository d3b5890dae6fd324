package cuda

import (
	"cmp"
	"slices"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// Run runs a schedule on every local rank, and returns each one's times.
func (d *dispatcher) Run(schedule device.Schedule) ([]device.RankResult, error) {
	parts := [][]device.Op{schedule.Ops}
	queue := d.queueOps
	switch {
	case schedule.Replays > 0:
		parts = splitForGraphs(schedule.Ops)
		queue = func(ops []device.Op) error { return d.replayAsGraphs(ops, schedule.Replays) }
	case countTimed(schedule.Ops) > 0:
		parts = splitForGate(schedule.Ops)
		// A dispatch to inter-node ranks waits for the GPU, so it cannot be queued behind a gate.
		if d.interNode == nil {
			queue = d.queueBehindGate
		}
	}
	results := make([]device.RankResult, len(d.ranks))
	for _, ops := range parts {
		if err := d.runPart(ops, queue, results); err != nil {
			return nil, err
		}
	}
	for i := range results {
		switch {
		case d.interNode != nil:
			d.interNode.describe(&results[i])
		case d.hasQueuePerRank():
			results[i].Variant = "one-launch"
		default:
			results[i].Variant = "two-launches"
		}
	}
	return results, d.kernelErrors()
}

// splitForGate cuts a schedule, before barriers where it can, into parts that are short enough to be queued whole behind a gate.
func splitForGate(ops []device.Op) [][]device.Op {
	const targetOps, maxOps = 24, 96
	var parts [][]device.Op
	start := 0
	for i, op := range ops {
		length := i - start
		goodPlace := length >= targetOps && op.Kind == device.Barrier
		if goodPlace || length >= maxOps {
			parts = append(parts, ops[start:i])
			start = i
		}
	}
	return append(parts, ops[start:])
}

// splitForGraphs cuts a schedule, after combines, into parts that can each be replayed. The launch of a long graph may wait
// for room in its queue, while its kernels wait for a graph that has yet to be launched.
func splitForGraphs(ops []device.Op) [][]device.Op {
	const targetOps = 60
	var parts [][]device.Op
	start := 0
	for i, op := range ops {
		end := i + 1
		endsRound := op.Kind == device.Combine || op.Kind == device.CombineReceive
		goodPlace := end-start >= targetOps && endsRound
		if goodPlace || end == len(ops) {
			parts = append(parts, ops[start:end])
			start = end
		}
	}
	return parts
}

// runPart queues the ops, waits for them, and adds their times to each rank's result.
func (d *dispatcher) runPart(ops []device.Op, queue func([]device.Op) error, results []device.RankResult) error {
	samples := countTimed(ops)
	for _, r := range d.ranks {
		if err := r.timer.reserve(samples); err != nil {
			return err
		}
	}
	if err := queue(ops); err != nil {
		return err
	}
	for _, r := range d.ranks {
		if err := d.waitForStream(r.stream); err != nil {
			return err
		}
	}
	for i, r := range d.ranks {
		times, err := r.timer.read(samples)
		if err != nil {
			return err
		}
		results[i].Times = append(results[i].Times, times...)
	}
	return nil
}

func countTimed(ops []device.Op) int {
	count := 0
	for _, op := range ops {
		if op.Timed {
			count++
		}
	}
	return count
}

func (d *dispatcher) queueOps(ops []device.Op) error {
	return d.queueOpsWithFlags(ops, driver.EventRecordDefault)
}

// queueOpsWithFlags queues the ops on every rank, and makes each timed one a sample of every rank's timer.
func (d *dispatcher) queueOpsWithFlags(ops []device.Op, flags driver.EventRecordFlags) error {
	sample := 0
	for _, op := range ops {
		var err error
		if op.Timed {
			err = d.queueTimedOp(op, sample, flags)
			sample++
		} else {
			err = d.queueOp(op)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *dispatcher) queueTimedOp(op device.Op, sample int, flags driver.EventRecordFlags) error {
	for _, r := range d.ranks {
		if err := r.timer.start(sample, flags); err != nil {
			return err
		}
	}
	if err := d.queueOp(op); err != nil {
		return err
	}
	for _, r := range d.ranks {
		if err := r.timer.stop(sample, flags); err != nil {
			return err
		}
	}
	return nil
}

// queueBehindGate blocks every rank's stream until all the ops are queued, which keeps the host's launch costs out of the times.
// A library that waits for the GPU on its first call only makes the gate time out.
func (d *dispatcher) queueBehindGate(ops []device.Op) error {
	t := d.timer
	t.ticket++
	defer t.openGate()
	defer func() { t.gate.stream = driver.DefaultStream }()
	for _, r := range d.ranks {
		t.gate.stream = r.stream
		if err := t.gate.run(); err != nil {
			return err
		}
	}
	return d.queueOps(ops)
}

// replayAsGraphs captures the ops as a CUDA graph for each rank, launches the graphs so many times, and waits for them.
func (d *dispatcher) replayAsGraphs(ops []device.Op, replays int) error {
	hasDense := slices.ContainsFunc(ops, func(op device.Op) bool { return op.Kind == device.Dense })
	if d.interNode != nil || !d.hasQueuePerRank() || hasDense {
		return device.Unsupportedf("a graph holds no dense baseline, and needs every rank in one node, with at most %d on a card",
			device.MaxGraphRanks)
	}
	b := builder{Device: d.Device}
	defer b.release()
	for _, r := range d.ranks {
		b.check(d.context.StreamBeginCapture(r.stream, driver.StreamCaptureModeRelaxed))
	}
	if b.err == nil {
		b.check(d.queueOpsWithFlags(ops, driver.EventRecordExternal))
	}
	// Every capture is ended, even after an error.
	for _, r := range d.ranks {
		exec := b.endCapture(r.stream)
		if b.err == nil {
			// A first launch would otherwise upload it, while the other ranks' kernels wait.
			b.check(d.context.GraphUpload(exec, r.stream))
		}
		b.addStep(func() error { return d.context.GraphLaunch(exec, r.stream) })
	}
	b.check(repeat(replays, b.run))
	b.check(d.context.Synchronize())
	return b.err
}

func (d *dispatcher) waitForStream(stream driver.Stream) error {
	if d.comm != nil {
		return d.comm.ranks[0].waitForStream(stream)
	}
	return d.context.StreamSynchronize(stream)
}

// kernelErrors returns the first timeout that the kernels have noted, or else the first overflow.
// An overflow is reported once. A timeout leaves the layer unusable.
func (d *dispatcher) kernelErrors() error {
	var stalled, overflow error
	for i, r := range d.ranks {
		var state dispatchState
		if _, err := d.Memory(i).ReadAt(rawBytes(unsafe.Slice(&state, 1)), d.plan.state.Offset); err != nil {
			return err
		}
		if state.timedOutRank != 0 && stalled == nil {
			stalled = &device.StallError{Awaited: int(state.timedOutRank) - 1, Timeout: d.Timeout}
		}
		if state.overflow == 0 {
			continue
		}
		if overflow == nil {
			overflow = &device.OverflowError{
				Expert:   r.id*d.plan.LocalExperts() + int(uint32(state.overflow)),
				Rows:     int(state.overflow >> 32),
				Capacity: d.plan.Capacity,
			}
		}
		cleared := make([]byte, unsafe.Sizeof(state.overflow))
		if _, err := d.Memory(i).WriteAt(cleared, d.plan.state.Offset); err != nil {
			return err
		}
	}
	return cmp.Or(stalled, overflow)
}
