package node

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Host returns this machine's name and its kernel's release, each "" if unknown.
func Host() (name, kernelRelease string) {
	var uts unix.Utsname
	if unix.Uname(&uts) != nil {
		return "", ""
	}
	return unix.ByteSliceToString(uts.Nodename[:]), unix.ByteSliceToString(uts.Release[:])
}

// PCI identifiers, as sysfs spells them.
const (
	vendorNVIDIA     = "0x10de"
	vendorAMD        = "0x1002"
	classDisplay     = "0x03" // VGA, 3D and other controllers
	classAccelerator = "0x12"
)

// GPUsOnBus counts the GPUs on the PCI bus, whether or not a driver has claimed them.
func GPUsOnBus(root string) (nvidia, amd int) {
	dir := filepath.Join(root, "sys/bus/pci/devices")
	for _, address := range entries(dir, "") {
		class := readText(dir, address, "class")
		if !strings.HasPrefix(class, classDisplay) && !strings.HasPrefix(class, classAccelerator) {
			continue
		}
		switch readText(dir, address, "vendor") {
		case vendorNVIDIA:
			nvidia++
		case vendorAMD:
			amd++
		}
	}
	return nvidia, amd
}

// BootID is the same for every container and namespace of a running machine, or "" if unknown.
func BootID(root string) string { return readText(root, "proc/sys/kernel/random/boot_id") }

// ActiveRDMAPorts counts the InfiniBand and RoCE ports that are up.
func ActiveRDMAPorts(root string) (ports int) {
	dir := filepath.Join(root, "sys/class/infiniband")
	for _, device := range entries(dir, "") {
		for _, port := range entries(filepath.Join(dir, device, "ports"), "") {
			if strings.HasSuffix(readText(dir, device, "ports", port, "state"), ": ACTIVE") {
				ports++
			}
		}
	}
	return ports
}
