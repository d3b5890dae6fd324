package cuda

import (
	"cmp"
	"slices"
	"time"
	"unsafe"

	"ridgeline/internal/device"
)

const statusNotReady = 600

// graphs are each rank's capture of so many calls.
type graphs struct {
	of          device.Collective
	calls       int
	executables map[*rank]uintptr
}

func (t *team) Run(c device.Collective) (string, error) {
	queue, err := t.bind(c)
	if err == nil {
		err = queue()
	}
	if err == nil {
		err = t.each((*rank).await)
	}
	return "", err
}

// Time has no gate, as Device.Time does: NCCL may wait for the GPU while it connects to a new peer.
func (t *team) Time(c device.Collective, calls int) ([]time.Duration, error) {
	queue, err := t.bind(c)
	repeats, replays := calls, 1
	if t.Replays > 0 && err == nil {
		queue, err = t.captured(c, queue, calls)
		repeats, replays = t.Replays, t.Replays
	}
	if err == nil {
		err = t.each(func(r *rank) error { return r.call(driver, "cuEventRecord", r.start, r.stream) })
	}
	for i := 0; i < repeats && err == nil; i++ {
		err = queue()
	}
	if err == nil {
		err = t.each(func(r *rank) error { return r.call(driver, "cuEventRecord", r.stop, r.stream) })
	}
	if err != nil {
		return nil, err
	}
	var totals []time.Duration
	err = t.each(func(r *rank) error {
		var milliseconds float32
		err := r.await()
		if err == nil {
			err = r.call(driver, "cuEventElapsedTime", uintptr(unsafe.Pointer(&milliseconds)), r.start, r.stop)
		}
		totals = append(totals, time.Duration(float64(milliseconds)*1e6/float64(replays)))
		return err
	})
	return totals, err
}

func (r *rank) await() error { return r.awaitStream(r.stream) }

// awaitStream polls, because a stream whose peer has gone never ends, and only NCCL knows.
func (r *rank) awaitStream(stream uintptr) error {
	for polls := 1; ; polls++ {
		if err := r.call(driver, "cuStreamQuery", stream); !hasStatus(err, statusNotReady) {
			return err
		}
		if polls%1024 == 0 {
			if err := cmp.Or(asyncError(r.world), asyncError(r.group)); err != nil {
				return err
			}
		}
	}
}

func asyncError(communicator uintptr) error {
	var status int32
	if err := nccl.call("ncclCommGetAsyncError", communicator, uintptr(unsafe.Pointer(&status))); err != nil {
		return err
	}
	return nccl.failure("a collective", status)
}

// captured returns a function that launches a graph of the calls on every rank.
func (t *team) captured(c device.Collective, queue func() error, calls int) (launch func() error, err error) {
	launch = func() error {
		return t.each(func(r *rank) error { return r.call(driver, "cuGraphLaunch", t.graphs.executables[r], r.stream) })
	}
	if t.graphs.of == c && t.graphs.calls == calls {
		return launch, nil
	}
	t.dropGraphs()
	t.graphs = graphs{c, calls, map[*rank]uintptr{}}
	const thisThread = 1 // CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, since NCCL's own threads go on using the GPU
	err = t.each(func(r *rank) error { return r.call(driver, "cuStreamBeginCapture_v2", r.stream, thisThread) })
	for i := 0; i < calls && err == nil; i++ {
		err = queue()
	}
	captures := map[*rank]*uintptr{}
	if err == nil {
		err = t.each(func(r *rank) error {
			captures[r] = new(uintptr)
			return r.call(driver, "cuStreamEndCapture", r.stream, uintptr(unsafe.Pointer(captures[r])))
		})
	}
	if err != nil {
		return nil, err
	}
	return launch, t.each(func(r *rank) error {
		var executable uintptr
		defer r.call(driver, "cuGraphDestroy", *captures[r])
		err := r.call(driver, "cuGraphInstantiateWithFlags", uintptr(unsafe.Pointer(&executable)), *captures[r], 0)
		t.graphs.executables[r] = executable
		return err
	})
}

func (t *team) dropGraphs() {
	for r, executable := range t.graphs.executables {
		_ = r.call(driver, "cuGraphExecDestroy", executable) // it fails only in a context that is already lost
	}
	t.graphs = graphs{}
}

func (t *team) Max(value float64) (float64, error) {
	if t.alone() {
		return value, nil
	}
	f64, greatest := uintptr(slices.Index(device.DTypes, device.F64)), uintptr(slices.Index(device.Reductions, device.Max))
	err := t.each(func(r *rank) error {
		*r.pinned = value
		return r.call(driver, "cuMemcpyHtoDAsync_v2", r.greatest.address, uintptr(unsafe.Pointer(r.pinned)), 8, r.stream)
	})
	if err == nil {
		err = t.together(func(r *rank) error {
			return nccl.call("ncclAllReduce", r.greatest.address, r.greatest.address, 1, f64, greatest, r.world, r.stream)
		})
	}
	first := t.ranks[0]
	if err == nil {
		err = first.call(driver, "cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(first.pinned)), first.greatest.address, 8, first.stream)
	}
	if err == nil {
		err = t.each((*rank).await)
	}
	return *first.pinned, err
}
