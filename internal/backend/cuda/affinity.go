package cuda

import (
	"runtime"
	"slices"

	"ridgeline/internal/inventory"
)

// bindToLocalCPUs pins the calling goroutine to the CPUs of the GPU's NUMA node, until restore is called.
// If the process may use none of those CPUs, the goroutine is only locked to its thread.
func (d *Device) bindToLocalCPUs() (restore func()) {
	runtime.LockOSThread()
	allowed := inventory.Affinity()
	var local []int
	for _, cpu := range d.pciSlot().CPUs {
		if _, found := slices.BinarySearch(allowed, cpu); found {
			local = append(local, cpu)
		}
	}
	if len(local) == 0 || len(local) == len(allowed) {
		return runtime.UnlockOSThread
	}
	if err := inventory.SetAffinity(local...); err != nil {
		return runtime.UnlockOSThread
	}
	return func() {
		// If the mask cannot be restored, keep the thread locked, so that no other goroutine inherits the narrow mask.
		if inventory.SetAffinity(allowed...) == nil {
			runtime.UnlockOSThread()
		}
	}
}
