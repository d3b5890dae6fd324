package inventory

import (
	"slices"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// emulatedVendors make PCI bridges that exist only in virtual machines: QEMU, VMware and Amazon's Nitro.
var emulatedVendors = []string{"0x1b36", "0x15ad", "0x1d0f"}

// IsVirtualMachine reports whether this is a virtual machine.
// On x86 it reads the CPU's hypervisor flag, and elsewhere the vendor of the PCI bridges.
func IsVirtualMachine(root string) bool {
	for line := range strings.Lines(sysfs.Text(root, "proc/cpuinfo")) {
		if strings.HasPrefix(line, "flags") {
			return slices.Contains(strings.Fields(line), "hypervisor")
		}
	}
	const classBridge = "0x0604"
	return slices.ContainsFunc(sysfs.Entries(root+"/"+PCIDevices, ""), func(address string) bool {
		isBridge := strings.HasPrefix(sysfs.Text(root, PCIDevices, address, "class"), classBridge)
		return isBridge && slices.Contains(emulatedVendors, sysfs.Text(root, PCIDevices, address, "vendor"))
	})
}
