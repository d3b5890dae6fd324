package cuda

import (
	"time"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// An opTimer times the ops of one rank, each as a numbered sample.
type opTimer interface {
	// reserve makes room for so many samples. It comes before anything is queued, since it may wait for the GPU.
	reserve(samples int) error
	// start and stop queue the two ends of a sample.
	start(sample int, flags driver.EventRecordFlags) error
	stop(sample int, flags driver.EventRecordFlags) error
	// read returns the first so many samples, once the rank's stream is empty.
	read(samples int) ([]time.Duration, error)
}

// newOpTimer uses events only for a rank that has the GPU to itself. An H100 records one every 3 µs, whichever
// stream it is for, so with eight ranks they would add 40 µs to every call.
func (d *dispatcher) newOpTimer(r *dispatchRank) opTimer {
	if len(d.LocalRanks) == 1 {
		return &eventTimer{Device: d.Device, stream: r.stream}
	}
	t := &kernelTimer{Device: d.Device, rank: r, times: &buffer{}}
	d.onClose(func() { t.times.Free() })
	return t
}

// An eventTimer puts each sample between two events.
type eventTimer struct {
	*Device
	stream driver.Stream
	// events are each sample's start and stop, in turn.
	events []driver.Event
}

func (t *eventTimer) reserve(samples int) error {
	for len(t.events) < 2*samples {
		event, err := t.newEvent(driver.EventDefault)
		if err != nil {
			return err
		}
		t.events = append(t.events, event)
	}
	return nil
}

func (t *eventTimer) start(sample int, flags driver.EventRecordFlags) error {
	return t.context.EventRecordWithFlags(t.events[2*sample], t.stream, flags)
}

func (t *eventTimer) stop(sample int, flags driver.EventRecordFlags) error {
	return t.context.EventRecordWithFlags(t.events[2*sample+1], t.stream, flags)
}

func (t *eventTimer) read(samples int) ([]time.Duration, error) {
	var times []time.Duration
	for sample := range samples {
		nanoseconds, err := t.context.EventElapsedTime(t.events[2*sample], t.events[2*sample+1])
		if err != nil {
			return nil, err
		}
		times = append(times, time.Duration(nanoseconds))
	}
	return times, nil
}

// A kernelTimer reads the GPU's own clock: as the barrier before an op releases the rank, and in a kernel that follows the op.
// So a sample includes the launches of the op and of that kernel.
type kernelTimer struct {
	*Device
	rank *dispatchRank
	// times has each sample in nanoseconds.
	times *buffer
}

func (t *kernelTimer) reserve(samples int) (err error) {
	if t.times.length < int64(samples) {
		t.times.Free()
		t.times, err = t.alloc(device.I64, int64(samples))
	}
	return err
}

// start does nothing, since the barrier kernel has noted the time.
func (t *kernelTimer) start(int, driver.EventRecordFlags) error { return nil }

func (t *kernelTimer) stop(sample int, _ driver.EventRecordFlags) error {
	return t.launchOnce(t.rank.stream, "moe_harness", "record_time", singleThread, unsafe.Pointer(t.rank.job), t.times, sample)
}

func (t *kernelTimer) read(samples int) ([]time.Duration, error) {
	times := make([]time.Duration, samples)
	return times, t.times.Read(0, rawBytes(times))
}
