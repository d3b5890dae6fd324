package inventory

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ridgeline/internal/inventory/sysfs"
)

// TotalMemory returns the machine's memory in bytes, ignoring the limits of this process's cgroups.
func TotalMemory(root string) (bytes int64, ok bool) {
	memory, ok := readMeminfo(root)
	return memory.Total, ok
}

// BalancesNUMA reports whether the kernel's automatic NUMA balancing is on. It counts as off on a machine with one NUMA node.
func BalancesNUMA(root string) (on, ok bool) {
	const normalMode = 1
	mode, ok := sysfs.Int(root, "proc/sys/kernel/numa_balancing")
	nodes := sysfs.CPUList(sysfs.Text(root, nodeDir, "online"))
	return mode&normalMode != 0 && len(nodes) != 1, ok
}

// Governor returns the first CPU's frequency governor, or "" if the kernel does not set its frequency.
func Governor(root string) string { return sysfs.Text(root, cpuDir, "cpu0/cpufreq/scaling_governor") }

// MemlockLimit returns the hard limit on locked memory (ulimit -l) in bytes, or -1 if this process has no limit.
func MemlockLimit(root string) int64 {
	const unlimitedFrom = 1 << 62 // RLIM_INFINITY differs between systems
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil || limit.Max >= unlimitedFrom || CanLockAnyMemory(root) {
		return -1
	}
	return int64(limit.Max)
}

// IOMMUMode returns the type of a PCI device's IOMMU domain, such as "identity", "DMA" or "DMA-FQ". It is "" without an IOMMU.
func IOMMUMode(root, address string) string {
	return sysfs.Text(root, PCIDevices, address, "iommu_group/type")
}

// SupportsDmabuf reports whether a vendor's GPU memory can be registered with a NIC as a dmabuf.
// That needs Linux 5.12 or RHEL 8.6's backport, and for NVIDIA the open kernel module.
func SupportsDmabuf(root, vendor, kernelRelease string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(kernelRelease, "%d.%d", &major, &minor) // an unknown release counts as too old
	kernelSupports := major > 5 || major == 5 && minor >= 12 || strings.Contains(kernelRelease, ".el8")
	driverVersion := sysfs.Text(root, "proc/driver/nvidia/version")
	isProprietary := strings.HasPrefix(driverVersion, "NVRM") && !strings.Contains(driverVersion, "Open Kernel Module")
	return kernelSupports && !(vendor == NVIDIA && isProprietary)
}

// IMEXChannels counts the node's IMEX channels. A process needs one to share GPU memory with other nodes of an NVLink domain.
func IMEXChannels(root string) int {
	return len(sysfs.Entries(filepath.Join(root, "dev/nvidia-caps-imex-channels"), "channel"))
}

// NVSwitches returns the PCI addresses of the node's NVSwitches.
func NVSwitches(root string) (addresses []string) {
	const classOtherBridge = "0x0680"
	dir := filepath.Join(root, PCIDevices)
	for _, address := range sysfs.Entries(dir, "") {
		isBridge := strings.HasPrefix(sysfs.Text(dir, address, "class"), classOtherBridge)
		if isBridge && gpuVendors[sysfs.Text(dir, address, "vendor")] == NVIDIA {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// ACSRedirects reports whether a bridge's Access Control Services send peer-to-peer traffic up to the root complex.
// Only root can read that far into the configuration space.
func ACSRedirects(root, address string) (redirects, ok bool) {
	const (
		firstCapability = 0x100
		spaceBytes      = 0x1000
		capabilityACS   = 0x000d
		// The control register is the upper half of the capability's second word.
		requestRedirect    = 1 << (16 + 2)
		completionRedirect = 1 << (16 + 3)
	)
	config, err := os.Open(filepath.Join(root, PCIDevices, address, "config"))
	if err != nil {
		return false, false
	}
	defer config.Close()
	// Extended capabilities form a linked list. Each read goes to the device, so only the list's headers are read.
	// count bounds the walk, in case the list has a cycle.
	offset := int64(firstCapability)
	for count := 0; offset >= firstCapability && count < spaceBytes/8; count++ {
		var words [8]byte
		if _, err := config.ReadAt(words[:], offset); err != nil {
			return false, false
		}
		header := binary.LittleEndian.Uint32(words[:])
		id, next := header&0xffff, header>>20&0xffc
		if id == capabilityACS {
			return binary.LittleEndian.Uint32(words[4:])&(requestRedirect|completionRedirect) != 0, true
		}
		offset = int64(next)
	}
	return false, true
}
