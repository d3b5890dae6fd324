package cuda

import (
	"slices"

	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory/kernellog"
)

// maxXidsPerRead bounds the Xid errors that are read at once, in case a GPU reports them without end.
const maxXidsPerRead = 64

// A healthWatcher counts a GPU's new faults, through NVML.
type healthWatcher struct {
	sensor   *sensor
	counters device.Counters
	// xids is nil if NVML does not report this GPU's Xids.
	xids *nvml.XidWatcher
}

// watchHealth starts counting from now.
func watchHealth(s *sensor) *healthWatcher {
	h := &healthWatcher{sensor: s, counters: device.Counters{}}
	if s.unavailable != nil {
		return h
	}
	h.counters.Increases(memoryFaultTotals(s.gpu))
	h.xids, _ = s.gpu.WatchXids()
	return h
}

func (h *healthWatcher) close() {
	if h.xids != nil {
		h.xids.Close()
		h.xids = nil
	}
}

// read returns the faults since the last read, and the other processes on the GPU now.
func (h *healthWatcher) read() device.HealthCounters {
	if h.sensor.unavailable != nil {
		return device.HealthCounters{}
	}
	health := device.HealthCounters{
		Events:         h.counters.Increases(memoryFaultTotals(h.sensor.gpu)),
		OtherProcesses: h.sensor.otherProcesses(),
	}
	if h.xids == nil {
		return health
	}
	health.Events[device.Xids] = 0
	for range maxXidsPerRead {
		xid, ok := h.xids.Next()
		if !ok {
			break
		}
		// A program's Xid is not counted as a fault. Its code is kept, since the program may be our own.
		if !kernellog.IsApplicationXid(xid) {
			health.Events[device.Xids]++
		}
		if !slices.Contains(health.XidCodes, xid) {
			health.XidCodes = append(health.XidCodes, xid)
		}
	}
	return health
}

// memoryFaultTotals returns the running total of each kind of fault that the GPU reports.
func memoryFaultTotals(gpu nvml.Device) map[string]int64 {
	totals := map[string]int64{}
	if count, err := gpu.VolatileECCErrors(nvml.MemoryErrorCorrected); err == nil {
		totals[device.ECCCorrected] = count
	}
	if count, err := gpu.VolatileECCErrors(nvml.MemoryErrorUncorrected); err == nil {
		totals[device.ECCUncorrected] = count
	}
	if rows, err := gpu.RemappedRows(); err == nil {
		totals[device.RemappedRows] = int64(rows.Corrected) + int64(rows.Uncorrected)
		totals[device.RemapFailures] = int64(rows.Failed)
	} else if pages, err := gpu.RetiredPages(); err == nil {
		totals[device.RetiredPages] = pages
	}
	return totals
}
