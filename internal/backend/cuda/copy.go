package cuda

import (
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// Copy returns only once the driver has staged the data, where the host's side is pageable.
func (d *Device) Copy(dst, src device.Buffer, n int64) error {
	if n < 1 || n > min(dst.Len(), src.Len()) || dst.DType() != src.DType() {
		return fmt.Errorf("cannot copy %d elements from %d of %s to %d of %s", n, src.Len(), src.DType(), dst.Len(), dst.DType())
	}
	bytes := uintptr(n * src.DType().Size())
	if from, onHost := src.(*hostBuffer); onHost {
		return d.call(driver, "cuMemcpyHtoDAsync_v2", addressOf(dst), uintptr(unsafe.Pointer(&from.memory[0])), bytes, 0)
	}
	if to, onHost := dst.(*hostBuffer); onHost {
		return d.call(driver, "cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(&to.memory[0])), addressOf(src), bytes, 0)
	}
	return d.call(driver, "cuMemcpyPeerAsync", addressOf(dst), dst.(*buffer).device.context, addressOf(src), d.context, bytes, 0)
}

// Wait returns when the default stream is empty.
func (d *Device) Wait() error { return d.call(driver, "cuStreamSynchronize", 0) }

// TimeOnHost runs on a CPU near the GPU. It has no gate, behind which a call that waits would never return.
func (d *Device) TimeOnHost(launch func() error, calls int) (time.Duration, error) {
	defer d.moveNear()()
	d.sensor.watch()
	err := d.Wait()
	start := time.Now()
	for i := 0; i < calls && err == nil; i++ {
		err = launch()
	}
	if err == nil {
		err = d.Wait()
	}
	return time.Since(start), err
}

// OtherLoad leaves out a Monitor's counters of errors, which are slow to read. A card that has failed has no share to give.
func (d *Device) OtherLoad() (taken float64, neighbours int) {
	taken, _ = d.absence(shortestProbe)
	if d.sensor.missing == nil {
		neighbours = (&health{sensor: d.sensor}).neighbours()
	}
	return taken, neighbours
}

// moveNear confines the caller to those of its CPUs that are on the GPU's NUMA node, if it has any, until moveBack.
func (d *Device) moveNear() (moveBack func()) {
	runtime.LockOSThread()
	allowed := inventory.Affinity()
	near := slices.DeleteFunc(slices.Clone(d.slot().CPUs), func(id int) bool {
		_, found := slices.BinarySearch(allowed, id)
		return !found
	})
	if len(near) == 0 || len(near) == len(allowed) || inventory.SetAffinity(near...) != nil {
		return runtime.UnlockOSThread
	}
	return func() {
		// A thread that cannot get its mask back stays locked, and so runs no other goroutine.
		if inventory.SetAffinity(allowed...) == nil {
			runtime.UnlockOSThread()
		}
	}
}
