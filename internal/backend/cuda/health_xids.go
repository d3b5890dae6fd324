package cuda

import (
	"slices"

	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/kernellog"
)

// WatchXids starts to collect Xid events from every GPU that supports them, which needs no privilege.
// The function that it returns gives each distinct Xid that has occurred since its last call.
// NVML stays open, which keeps the GPUs' error counters from being reset even without persistence mode.
func WatchXids() func() []kernellog.XidEvent {
	type watchedGPU struct {
		slot string
		xids *nvml.XidWatcher
	}
	var gpus []watchedGPU
	count := 0
	if nvml.System.Init() == nil {
		count, _ = nvml.System.DeviceCount()
	}
	for index := range count {
		gpu, err := nvml.System.DeviceByIndex(index)
		if err != nil {
			continue
		}
		address, _ := gpu.PCIAddress() // ReadState reports a GPU that has no address
		if xids, err := gpu.WatchXids(); err == nil {
			gpus = append(gpus, watchedGPU{inventory.PCISlot(address), xids})
		}
	}
	return func() (events []kernellog.XidEvent) {
		for _, gpu := range gpus {
			for range maxXidsPerRead {
				code, ok := gpu.xids.Next()
				if !ok {
					break
				}
				if event := (kernellog.XidEvent{Code: code, Address: gpu.slot}); !slices.Contains(events, event) {
					events = append(events, event)
				}
			}
		}
		return events
	}
}
