package cuda

import (
	"time"
	"unsafe"

	"ridgeline/internal/device"
)

// A stopwatch times the moves of one seat, each as a numbered lap. The flags are those of an event's record.
type stopwatch interface {
	// reserve comes before anything is queued, since making room may wait for the GPU.
	reserve(laps int) error
	start(lap int, flags uintptr) error
	stop(lap int, flags uintptr) error
	read(laps int) ([]time.Duration, error)
}

// newStopwatch gives events only to a seat that has the card to itself. An H100 records one every 3 µs, whichever
// stream it is for, so with eight ranks they would add 40 µs to every call.
func (s *shuttle) newStopwatch(own *seat) stopwatch {
	if len(s.LocalRanks) == 1 {
		return &eventWatch{Device: s.Device, stream: own.stream}
	}
	w := &kernelWatch{shuttle: s, own: own, times: &buffer{}}
	s.onClose(func() { w.times.Free() })
	return w
}

// An eventWatch puts a lap between two events.
type eventWatch struct {
	*Device
	stream uintptr
	events []uintptr
}

func (w *eventWatch) reserve(laps int) error {
	for len(w.events) < 2*laps {
		event, err := w.newEvent(0)
		if err != nil {
			return err
		}
		w.events = append(w.events, event)
	}
	return nil
}

func (w *eventWatch) start(lap int, flags uintptr) error {
	return w.call(driver, "cuEventRecordWithFlags", w.events[2*lap], w.stream, flags)
}

func (w *eventWatch) stop(lap int, flags uintptr) error {
	return w.call(driver, "cuEventRecordWithFlags", w.events[2*lap+1], w.stream, flags)
}

func (w *eventWatch) read(laps int) (times []time.Duration, err error) {
	for lap := 0; lap < laps && err == nil; lap++ {
		var milliseconds float32
		err = w.call(driver, "cuEventElapsedTime", uintptr(unsafe.Pointer(&milliseconds)), w.events[2*lap], w.events[2*lap+1])
		times = append(times, time.Duration(float64(milliseconds)*1e6))
	}
	return times, err
}

// A kernelWatch reads the card's own clock: as the barrier before a move lets go, and in a kernel that follows the move.
// So a lap includes the launches of the move and of that kernel.
type kernelWatch struct {
	*shuttle
	own   *seat
	times *buffer
}

func (w *kernelWatch) reserve(laps int) (err error) {
	if w.times.length < int64(laps) {
		w.times.Free()
		w.times, err = w.alloc(device.I64, int64(laps))
	}
	return err
}

func (w *kernelWatch) start(int, uintptr) error { return nil }

func (w *kernelWatch) stop(lap int, _ uintptr) error {
	return w.once(w.own.stream, "moe_harness", "end_lap", grid{blocks: 1, threads: 1}, unsafe.Pointer(w.own.layer), w.times, lap)
}

func (w *kernelWatch) read(laps int) ([]time.Duration, error) {
	times := make([]time.Duration, laps)
	return times, w.times.Read(0, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(times))), 8*laps))
}
