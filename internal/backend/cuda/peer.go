package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

// Statuses of cuCtxEnablePeerAccess that leave a pair to copy through the host.
const (
	statusPeerUnsupported = 217
	statusTooManyPeers    = 711
)

// OpenPeer is Open, for a suite that knows only this GPU.
func (d *Device) OpenPeer(name string) (device.GPU, error) {
	peer, err := OpenNamed(name)
	if err != nil {
		return nil, err
	}
	return peer, nil
}

// Join enables peer access both ways, or neither. A card without NVSwitch may have only eight peers at once, hence Leave.
func (d *Device) Join(linked device.GPU) (device.Route, error) {
	peer := linked.(*Device)
	undo := &binding{}
	route := device.Route{Direct: true, Leave: undo.release}
	for _, way := range [][2]*Device{{d, peer}, {peer, d}} {
		from, to := way[0], way[1]
		var able int32
		err := driver.call("cuDeviceCanAccessPeer", uintptr(unsafe.Pointer(&able)), from.ordinal, to.ordinal)
		if err == nil && able != 0 {
			err = from.call(driver, "cuCtxEnablePeerAccess", to.context, 0)
		}
		if err != nil || able == 0 {
			undo.release()
			if err != nil && !hasStatus(err, statusPeerUnsupported) && !hasStatus(err, statusTooManyPeers) {
				return route, err
			}
			route.Direct = false
			break
		}
		undo.releases = append(undo.releases, func() { _ = from.call(driver, "cuCtxDisablePeerAccess", to.context) })
	}
	route.Link = pairLink(d.sensor, peer.sensor, route.Direct)
	return route, nil
}

// pciePaths are keyed by nvmlGpuTopologyLevel_t.
var pciePaths = map[int32]string{
	0: "PCIe on one board", 10: "PCIe switch", 20: "PCIe switches", 30: "PCIe host bridge", 40: "PCIe across host bridges", 50: "PCIe across sockets",
}

func pairLink(a, b *sensor, direct bool) string {
	const overNVLink, works = 2, 0 // NVML_P2P_CAPS_INDEX_NVLINK and NVML_P2P_STATUS_OK
	if a.missing != nil || b.missing != nil {
		return ""
	}
	var status, level int32
	if direct {
		if nvml.call("nvmlDeviceGetP2PStatus", a.handle, b.handle, overNVLink, uintptr(unsafe.Pointer(&status))) != nil {
			return ""
		} else if status == works {
			return device.NVLink
		}
	}
	if nvml.call("nvmlDeviceGetTopologyCommonAncestor", a.handle, b.handle, uintptr(unsafe.Pointer(&level))) != nil {
		return ""
	}
	return pciePaths[level]
}
