package cuda

import (
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"ridgeline/internal/device"
)

// gatePatience is how long the gate waits for the host to queue a sample.
const gatePatience = 250 * time.Millisecond

// signals are how the host and running kernels talk: words of host memory that both can reach.
type signals struct {
	words *signalWords
	// address is where the device sees the words.
	address     uintptr
	ticket      uint64
	gate        binding
	start, stop uintptr
}

type signalWords struct {
	// opened is the last ticket that the host let through, and expired the last that the gate gave up on.
	opened, expired atomic.Uint32
	// stalled is set by a kernel's watchdog.
	stalled atomic.Uint32
}

func (s *signals) open() { s.words.opened.Store(uint32(s.ticket)) }

func (s *signals) stalledAddress() uintptr { return s.address + unsafe.Offsetof(s.words.stalled) }

func (d *Device) mapSignals() (*signals, error) {
	const deviceMap = 2 // CU_MEMHOSTALLOC_DEVICEMAP
	s := &signals{gate: binding{Device: d}}
	if err := d.call(driver, "cuMemHostAlloc", uintptr(unsafe.Pointer(&s.words)), unsafe.Sizeof(*s.words), deviceMap); err != nil {
		return nil, err
	}
	*s.words = signalWords{}
	d.onClose(func() {
		d.signals = nil
		_ = d.call(driver, "cuMemFreeHost", uintptr(unsafe.Pointer(s.words)))
	})
	s.gate.fail(d.call(driver, "cuMemHostGetDevicePointer_v2", uintptr(unsafe.Pointer(&s.address)), uintptr(unsafe.Pointer(s.words)), 0))
	for _, event := range []*uintptr{&s.start, &s.stop} {
		s.gate.fail(d.call(driver, "cuEventCreate", uintptr(unsafe.Pointer(event)), 0))
		d.onClose(func() { _ = d.call(driver, "cuEventDestroy_v2", *event) })
	}
	s.gate.launch("harness", "gate", grid{blocks: 1, threads: 1},
		s.address+unsafe.Offsetof(s.words.opened), &s.ticket, s.address+unsafe.Offsetof(s.words.expired), gatePatience.Nanoseconds())
	return s, s.gate.err
}

// Time queues the calls between two events, behind a gate, so that the host's launch costs stay out of the figure.
func (d *Device) Time(launch func() error, calls int) (time.Duration, error) {
	// The gate runs out when the host is descheduled, or a library loads code on its first call. Neither repeats.
	for range 4 {
		took, err := d.timeBehindGate(launch, calls)
		if err != nil || d.signals.words.expired.Load() != uint32(d.signals.ticket) {
			return took, err
		}
	}
	return 0, errors.New("launches do not return until the GPU is idle, so they cannot be timed; is CUDA_LAUNCH_BLOCKING set, or a profiler attached?")
}

func (d *Device) timeBehindGate(launch func() error, calls int) (time.Duration, error) {
	s := d.signals
	d.sensor.watch()
	s.ticket++
	err := s.gate.run()
	if err == nil {
		err = d.call(driver, "cuEventRecord", s.start, 0)
	}
	for i := 0; i < calls && err == nil; i++ {
		err = launch()
	}
	if err == nil {
		err = d.call(driver, "cuEventRecord", s.stop, 0)
	}
	s.open()
	if err == nil {
		err = d.call(driver, "cuEventSynchronize", s.stop)
	}
	var milliseconds float32
	if err == nil {
		err = d.call(driver, "cuEventElapsedTime", uintptr(unsafe.Pointer(&milliseconds)), s.start, s.stop)
	}
	return time.Duration(float64(milliseconds) * 1e6), err
}

// Flush reads four times L2's size. Writing would leave dirty lines, and the sample would pay to evict them.
func (d *Device) Flush([]device.Buffer) error {
	packs := 4 * d.l2Bytes / packBytes
	if d.sweep == nil {
		sweep, err := d.alloc(device.I32, packs*packBytes/4+d.residentThreads())
		if err != nil {
			return err
		}
		d.sweep = sweep
		if err := sweep.Poison(); err != nil {
			return err
		}
	}
	flush := binding{Device: d}
	flush.readWords("stream_read", d.sweep.address+uintptr(packs*packBytes), d.residentThreads(), d.sweep.address, packs, 1)
	return flush.run()
}

// dropSweep frees what Flush reads, which the next one makes again.
func (d *Device) dropSweep() {
	if d.sweep != nil {
		d.sweep.Free()
		d.sweep = nil
	}
}
