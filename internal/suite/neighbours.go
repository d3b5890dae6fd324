package suite

import (
	"strconv"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// BusyGPUShare is the share of a GPU's time from which other processes' work spoils our results.
const BusyGPUShare = 0.1

// MarkNeighbours notes in a GPU's good records that another process is using it, so that the card is not blamed for being slow.
// It looks twice, since one look may fall on a passing interruption.
func MarkNeighbours(device op.Device, records []result.Record) {
	gpu, isGPU := device.(op.Linked)
	if !isGPU {
		return
	}
	processes := 1 // NVML lists none from outside a container
	for range 2 {
		taken, listed := gpu.Others()
		if taken < BusyGPUShare {
			return
		}
		processes = max(processes, listed)
	}
	for _, r := range records {
		if r.Status == result.OK {
			r.Details[result.DetailNeighbours] = strconv.Itoa(processes)
		}
	}
}
