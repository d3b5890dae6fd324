package nvml

import "unsafe"

// CurrentPCIeLink returns the generation and width of the link now. Each is 0 if it is not reported.
func (d Device) CurrentPCIeLink() (generation, width int) {
	g, _ := d.get("nvmlDeviceGetCurrPcieLinkGeneration")
	w, _ := d.get("nvmlDeviceGetCurrPcieLinkWidth")
	return int(g), int(w)
}

// MaxPCIeLink returns the best generation and width that the GPU and the system allow. Each is 0 if it is not reported.
func (d Device) MaxPCIeLink() (generation, width int) {
	g, _ := d.get("nvmlDeviceGetMaxPcieLinkGeneration")
	w, _ := d.get("nvmlDeviceGetMaxPcieLinkWidth")
	return int(g), int(w)
}

// HasNVLinkTo reports whether peer-to-peer access over NVLink works between two GPUs.
func (d Device) HasNVLinkTo(peer Device) (bool, error) {
	const (
		capsIndexNVLink = 2 // NVML_P2P_CAPS_INDEX_NVLINK
		statusOK        = 0 // NVML_P2P_STATUS_OK
	)
	var status int32
	if err := d.lib.Call("nvmlDeviceGetP2PStatus", d.handle, peer.handle, capsIndexNVLink, uintptr(unsafe.Pointer(&status))); err != nil {
		return false, err
	}
	return status == statusOK, nil
}

// A TopologyLevel is an nvmlGpuTopologyLevel_t: how far up the PCIe tree two GPUs meet.
type TopologyLevel int32

const (
	TopologyInternal   TopologyLevel = 0
	TopologySingle     TopologyLevel = 10
	TopologyMultiple   TopologyLevel = 20
	TopologyHostBridge TopologyLevel = 30
	TopologyNode       TopologyLevel = 40
	TopologySystem     TopologyLevel = 50
)

// TopologyCommonAncestor returns where two GPUs meet.
func (d Device) TopologyCommonAncestor(peer Device) (level TopologyLevel, err error) {
	err = d.lib.Call("nvmlDeviceGetTopologyCommonAncestor", d.handle, peer.handle, uintptr(unsafe.Pointer(&level)))
	return level, err
}
