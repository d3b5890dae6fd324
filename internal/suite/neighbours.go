package suite

import (
	"fmt"
	"strconv"

	"ridgeline/internal/device"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// This file detects other processes' work on a GPU, which makes a measurement too slow through no fault of the card.

// BusyGPUShare is the share of a GPU's time from which other processes' work distorts our results.
const BusyGPUShare = 0.1

// idleGPUBytes is the most memory that others may hold on a GPU that counts as idle. A desktop session holds less.
const idleGPUBytes = 2 << 30

// IsMemoryHeld reports whether a listed GPU has more memory in use than an idle one would.
// On a superchip, NVML also counts page cache and the pages of processes that have ended.
func IsMemoryHeld(gpu device.Info) bool {
	if gpu.Processes == 0 && gpumodel.IsSuperchip(gpu.Model) {
		return gpu.HeldBytes > gpu.MemoryBytes/2
	}
	return gpu.HeldBytes > idleGPUBytes
}

// DescribeBusy says that others took a share of a device's time.
func DescribeBusy(name string, share float64) string {
	return fmt.Sprintf("%s was busy: another process took %s of its time", name, human.Percent(share))
}

// MarkNeighbours notes in a GPU's good records that another process is working on it. They then neither blame the card nor pass it.
// It looks twice, since one look may fall on a passing interruption.
func MarkNeighbours(dev device.Device, records []record.Record) {
	gpu, isGPU := dev.(device.GPU)
	if !isGPU {
		return
	}
	processes := 1 // NVML lists none from outside a container
	leastShare := 1.0
	for range 2 {
		taken, listed := gpu.OtherLoad()
		if taken < BusyGPUShare {
			return
		}
		processes = max(processes, listed)
		leastShare = min(leastShare, taken)
	}
	for _, r := range records {
		if r.Status == record.OK {
			r.Details[record.DetailNeighbours] = strconv.Itoa(processes)
			r.Details[record.DetailBusy] = DescribeBusy(r.At.Device, leastShare)
		}
	}
}
