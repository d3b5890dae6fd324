package cuda

import (
	"slices"
	"unsafe"

	"ridgeline/internal/device"
)

const (
	nvmlInsufficientSize = 7
	xidEvents            = 0x08 // nvmlEventTypeXidCriticalError
	// mostXids ends the reading of a flood.
	mostXids = 64
	// mostProcesses is more than a card can hold contexts for.
	mostProcesses = 256
)

// eventData is nvmlEventData_t.
type eventData struct {
	device     uintptr
	kind, data uint64
	_          [2]uint32 // the MIG instance
}

// processInfo is nvmlProcessInfo_t.
type processInfo struct {
	pid uint32
	_   uint64    // its memory
	_   [2]uint32 // the MIG instance
}

// health is what NVML knows of a card's faults and users.
type health struct {
	sensor   *sensor
	counters device.Counters
	// events is 0 where Xids cannot be had.
	events uintptr
}

func watchHealth(s *sensor) *health {
	h := &health{sensor: s, counters: device.Counters{}}
	if s.missing != nil {
		return h
	}
	h.counters.Increases(h.totals())
	if s.nvml.call("nvmlEventSetCreate", uintptr(unsafe.Pointer(&h.events))) != nil {
		h.events = 0
	} else if s.nvml.call("nvmlDeviceRegisterEvents", s.handle, xidEvents, h.events) != nil {
		h.Close()
	}
	return h
}

func (h *health) Close() {
	if h.events != 0 {
		_ = h.sensor.nvml.call("nvmlEventSetFree", h.events) // nothing is left to do with it either way
		h.events = 0
	}
}

func (h *health) vitals() device.HealthCounters {
	if h.sensor.missing != nil {
		return device.HealthCounters{}
	}
	v := device.HealthCounters{Events: h.counters.Increases(h.totals()), OtherProcesses: h.neighbours()}
	if h.events == 0 {
		return v
	}
	v.Events[device.Xids] = 0
	for range mostXids {
		var event eventData
		if h.sensor.nvml.call("nvmlEventSetWait_v2", h.events, uintptr(unsafe.Pointer(&event)), 0) != nil {
			break
		}
		if v.Events[device.Xids]++; !slices.Contains(v.XidCodes, int(event.data)) {
			v.XidCodes = append(v.XidCodes, int(event.data))
		}
	}
	return v
}

func (h *health) totals() map[string]int64 {
	const corrected, uncorrected, sinceDriverLoad = 0, 1, 0
	s, totals := h.sensor, map[string]int64{}
	for kind, errorType := range map[string]uintptr{device.ECCCorrected: corrected, device.ECCUncorrected: uncorrected} {
		if count, reported := s.query("nvmlDeviceGetTotalEccErrors", errorType, sinceDriverLoad); reported {
			totals[kind] = int64(count)
		}
	}
	var rows struct{ corrected, uncorrected, pending, failed uint32 }
	if s.nvml.call("nvmlDeviceGetRemappedRows", s.handle, uintptr(unsafe.Pointer(&rows.corrected)), uintptr(unsafe.Pointer(&rows.uncorrected)),
		uintptr(unsafe.Pointer(&rows.pending)), uintptr(unsafe.Pointer(&rows.failed))) == nil {
		totals[device.RemappedRows], totals[device.RemapFailures] = int64(rows.corrected)+int64(rows.uncorrected), int64(rows.failed)
	} else if pages, reported := h.retiredPages(); reported {
		totals[device.RetiredPages] = pages
	}
	return totals
}

// retiredPages are what cards before Ampere have in place of remapped rows. With no room for addresses, NVML gives the count.
func (h *health) retiredPages() (pages int64, reported bool) {
	const causes = 2 // single-bit and double-bit errors
	for cause := range uintptr(causes) {
		var count uint32
		var address uint64
		err := h.sensor.nvml.call("nvmlDeviceGetRetiredPages", h.sensor.handle, cause, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&address)))
		if err != nil && !hasStatus(err, nvmlInsufficientSize) {
			return 0, false
		}
		pages += int64(count)
	}
	return pages, true
}

// neighbours takes one of the processes to be this one: NVML numbers them as the host does, and a container does not.
func (h *health) neighbours() int {
	count, processes := uint32(mostProcesses), make([]processInfo, mostProcesses)
	if h.sensor.nvml.call("nvmlDeviceGetComputeRunningProcesses_v3", h.sensor.handle, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&processes[0]))) != nil {
		return 0
	}
	pids := map[uint32]bool{}
	for _, p := range processes[:min(count, mostProcesses)] {
		pids[p.pid] = true
	}
	return max(len(pids)-1, 0)
}
