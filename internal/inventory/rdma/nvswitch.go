package rdma

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
)

// markBridges sets NVSwitchBridge on the ports through which an HGX B200 or B300 manages its NVSwitches.
// They look like active InfiniBand ports of up to 100 Gbit/s. The card's vital product data (VPD) has a marker, but only root
// can read it, so the card is also recognized by being a ConnectX-7 (MT4129) with four PCI functions.
func markBridges(root string, ports []Port) {
	const bridgeGbit, bridgeFunctions = 100, 4
	mayBeBridge := func(p Port) bool {
		return p.LinkLayer == InfiniBand && p.PCI != nil && p.Physical == "" && p.RateGbit <= bridgeGbit
	}
	hasMarker := func(p Port) bool {
		data, _ := os.ReadFile(filepath.Join(root, deviceDir, p.Device, "device/vpd"))
		return bytes.Contains(data, []byte("SMDL=SW_MNG"))
	}
	for i, port := range ports {
		if !mayBeBridge(port) {
			continue
		}
		functions := filterPorts(ports, func(p Port) bool { return mayBeBridge(p) && p.card() == port.card() })
		// A virtual machine may also have four SR-IOV functions in one slot, but those report another model.
		hasFour := len(functions) == bridgeFunctions && port.Model == "MT4129"
		ports[i].NVSwitchBridge = hasFour || slices.ContainsFunc(functions, hasMarker)
	}
}
