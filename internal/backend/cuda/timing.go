package cuda

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

const (
	// gateTimeout is how long the gate waits for the host to queue a sample.
	gateTimeout = 250 * time.Millisecond
	// blockedAfter is how long a driver call may take before it is assumed to be waiting for the GPU. A launch takes microseconds.
	blockedAfter = 2 * time.Millisecond
)

// A gatedTimer times launches without the host's cost of making them. The gate is a kernel that blocks its stream
// until the host opens it, which the host does once it has queued the whole sample.
type gatedTimer struct {
	flags *hostFlags
	// flagsAddress is where the GPU sees the flags.
	flagsAddress uintptr
	// ticket numbers the samples. A gate waits for flags.opened to reach the ticket that it was launched with.
	ticket      uint64
	gate        builder
	start, stop driver.Event
}

// hostFlags are pinned host memory through which the host and running kernels signal each other.
type hostFlags struct {
	// opened is the ticket of the last gate that the host opened, and expired that of the last gate that timed out.
	opened, expired atomic.Uint32
	// stalled is set by a kernel's watchdog.
	stalled atomic.Uint32
}

func (t *gatedTimer) openGate() { t.flags.opened.Store(uint32(t.ticket)) }

// gateTimedOut reports whether the latest gate gave up before the host opened it.
func (t *gatedTimer) gateTimedOut() bool { return t.flags.expired.Load() == uint32(t.ticket) }

// stallFlag returns the device address of the flag that a kernel's watchdog sets.
func (d *Device) stallFlag() uintptr {
	return d.timer.flagsAddress + unsafe.Offsetof(d.timer.flags.stalled)
}

func (d *Device) newGatedTimer() (*gatedTimer, error) {
	host, err := d.context.MemHostAlloc(int64(unsafe.Sizeof(hostFlags{})), driver.MemHostAllocDeviceMap)
	if err != nil {
		return nil, err
	}
	d.onClose(func() {
		d.timer = nil
		_ = d.context.MemFreeHost(host)
	})
	t := &gatedTimer{flags: (*hostFlags)(host), gate: builder{Device: d}}
	*t.flags = hostFlags{}
	if t.flagsAddress, err = d.context.MemHostGetDevicePointer(host); err != nil {
		return nil, err
	}
	if t.start, err = d.newEvent(driver.EventDefault); err != nil {
		return nil, err
	}
	if t.stop, err = d.newEvent(driver.EventDefault); err != nil {
		return nil, err
	}
	opened := t.flagsAddress + unsafe.Offsetof(t.flags.opened)
	expired := t.flagsAddress + unsafe.Offsetof(t.flags.expired)
	t.gate.launch("harness", "gate", singleThread, opened, &t.ticket, expired, gateTimeout.Nanoseconds())
	return t, t.gate.err
}

// Time returns how long the GPU takes for the given number of calls of launch.
// It queues them between two events, behind a gate, so that the host's launch costs stay out of the time.
//
// The gate opens early if a call waits for the GPU. Either the launch queue is full, and the GPU has enough work
// to hide the rest of the launches, or a library synchronises, and that is part of its cost.
func (d *Device) Time(launch func() error, calls int) (time.Duration, error) {
	// A gate times out if the host thread is descheduled, which a retry cures, or if launches are synchronous, which it does not.
	const attempts = 4
	for range attempts {
		elapsed, err := d.timeBehindGate(launch, calls)
		if err != nil || !d.timer.gateTimedOut() {
			return elapsed, err
		}
	}
	return 0, errors.New("launches do not return until the GPU is idle, so they cannot be timed; " +
		"is CUDA_LAUNCH_BLOCKING set, or a profiler attached?")
}

func (d *Device) timeBehindGate(launch func() error, calls int) (time.Duration, error) {
	t := d.timer
	d.sensor.requestReading()
	t.ticket++
	err := d.queueSample(launch, calls)
	t.openGate()
	if err != nil {
		return 0, err
	}
	if err := d.context.EventSynchronize(t.stop); err != nil {
		return 0, err
	}
	nanoseconds, err := d.context.EventElapsedTime(t.start, t.stop)
	return time.Duration(nanoseconds), err
}

// queueSample queues the gate, the start event, the calls and the stop event.
func (d *Device) queueSample(launch func() error, calls int) error {
	if err := d.timer.gate.run(); err != nil {
		return err
	}
	stopWatching := whenBlocked(d.context.Progress, d.timer.openGate)
	defer stopWatching()
	if err := d.context.EventRecord(d.timer.start, driver.DefaultStream); err != nil {
		return err
	}
	if err := repeat(calls, launch); err != nil {
		return err
	}
	return d.context.EventRecord(d.timer.stop, driver.DefaultStream)
}

// whenBlocked watches the driver's calls through progress, and calls unblock once one of them has lasted for blockedAfter.
// It never calls unblock after stop has returned.
func whenBlocked(progress func() (ended uint64, inCall bool), unblock func()) (stop func()) {
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			endedBefore, wasInCall := progress()
			select {
			case <-stopped:
				return
			case <-time.After(blockedAfter):
			}
			if ended, _ := progress(); wasInCall && ended == endedBefore {
				unblock()
				return
			}
		}
	})
	return func() {
		close(stopped)
		watcher.Wait()
	}
}

// repeat calls f the given number of times, and stops at its first error.
func repeat(times int, f func() error) error {
	for range times {
		if err := f(); err != nil {
			return err
		}
	}
	return nil
}

// TimeOnHost times the given number of calls of launch by the host's clock, from a CPU on the GPU's NUMA node.
// It is for calls that wait for the GPU, where the host's part is what is measured.
func (d *Device) TimeOnHost(launch func() error, calls int) (time.Duration, error) {
	restore := d.bindToLocalCPUs()
	defer restore()
	d.sensor.requestReading()
	if err := d.Wait(); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := repeat(calls, launch); err != nil {
		return 0, err
	}
	err := d.Wait()
	return time.Since(start), err
}

// Flush empties L2 by reading four times its size. Writing would leave dirty lines, and the next sample would pay to evict them.
func (d *Device) Flush([]device.Buffer) error {
	packs := 4 * d.l2Bytes / packBytes
	if d.flushBuffer == nil {
		// The buffer has the data to read, and after that room for the kernel's checksums.
		allocated, err := d.alloc(device.I32, packs*packBytes/device.I32.Size()+d.residentThreads())
		if err != nil {
			return err
		}
		d.flushBuffer = allocated
		if err := allocated.Poison(); err != nil {
			return err
		}
	}
	src := d.flushBuffer.address
	sums := src + uintptr(packs*packBytes)
	flush := builder{Device: d}
	flush.launchStreamRead("stream_read", sums, d.residentThreads(), src, packs, 1)
	return flush.run()
}

// freeFlushBuffer frees what Flush reads. The next Flush allocates it again.
func (d *Device) freeFlushBuffer() {
	if d.flushBuffer != nil {
		d.flushBuffer.Free()
		d.flushBuffer = nil
	}
}
