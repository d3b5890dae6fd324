package inventory

import (
	"path/filepath"
	"slices"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// The GPU vendors.
const (
	NVIDIA = "nvidia"
	AMD    = "amd"
)

// PCIDevices is the directory, under a root, with a link for each PCI address.
const PCIDevices = "sys/bus/pci/devices"

// PCI identifiers, as sysfs spells them.
const (
	vendorAMDProcessors = "0x1022"
	deviceES1000        = "0x515e" // the console display of older servers
	classDisplay        = "0x03"   // VGA, 3D and other controllers
	classAccelerator    = "0x12"
)

var gpuVendors = map[string]string{"0x10de": NVIDIA, "0x1002": AMD}

// A BusGPU is a GPU as the PCI bus shows it.
type BusGPU struct {
	Vendor, Address string
	// Driver is the kernel driver that is bound to the GPU, or "".
	Driver string
}

// BusGPUs lists the GPUs in PCI order, whether or not a driver has claimed them.
// It leaves out displays that are part of the board or the processor, and the SR-IOV functions of a GPU that is listed.
func BusGPUs(root string) []BusGPU {
	dir := filepath.Join(root, PCIDevices)
	var gpus []BusGPU
	for _, address := range sysfs.Entries(dir, "") {
		class := sysfs.Text(dir, address, "class")
		if !strings.HasPrefix(class, classDisplay) && !strings.HasPrefix(class, classAccelerator) {
			continue
		}
		vendor := gpuVendors[sysfs.Text(dir, address, "vendor")]
		builtIn := vendor == AMD && strings.HasPrefix(class, classDisplay) && isBuiltIn(dir, address)
		if vendor != "" && !builtIn && sysfs.LinkName(dir, address, "physfn") == "" {
			gpus = append(gpus, BusGPU{Vendor: vendor, Address: address, Driver: sysfs.LinkName(dir, address, "driver")})
		}
	}
	return gpus
}

// isBuiltIn reports whether an AMD display is the board's or the processor's. Integrated graphics are recognised by the
// processor's other functions, such as USB, in the same slot.
func isBuiltIn(dir, address string) bool {
	if sysfs.Text(dir, address, "device") == deviceES1000 {
		return true
	}
	return slices.ContainsFunc(sysfs.Entries(dir, PCISlot(address)+"."), func(function string) bool {
		return sysfs.Text(dir, function, "vendor") == vendorAMDProcessors
	})
}

// GPUsOnBus counts the BusGPUs of each vendor. It leaves out GPUs that are reserved for passthrough to virtual machines.
func GPUsOnBus(root string) (nvidia, amd int) {
	count := map[string]int{}
	for _, gpu := range BusGPUs(root) {
		if gpu.Driver != "vfio-pci" && gpu.Driver != "pci-stub" {
			count[gpu.Vendor]++
		}
	}
	return count[NVIDIA], count[AMD]
}
