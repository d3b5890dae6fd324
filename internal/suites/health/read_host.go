package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/inventory/sysfs"
	"ridgeline/internal/inventory/system"
	"ridgeline/internal/suites/health/results"
)

// otherDrivers are the kernel drivers that hold a GPU for passthrough to a virtual machine, or for display only.
var otherDrivers = []string{"vfio-pci", "pci-stub", "nvgrace_gpu_vfio_pci", "nouveau", "radeon"}

// readHardware reads all that sysfs and procfs show of a node. It queries no GPU driver.
func readHardware(root string, r request) hardware {
	h := hardware{System: system.Read(root, root), Links: map[string][]results.Link{}}
	h.System.Grant = inventory.GPUGrant(root, lookupHidingEnv)
	h.Host = readHost(root, h.System)
	for _, gpu := range inventory.BusGPUs(root) {
		if slices.Contains(otherDrivers, gpu.Driver) {
			h.SetAside = append(h.SetAside, gpu.Address)
		}
	}
	for _, gpu := range h.System.GPUs {
		h.Links[gpu.PCI.Address] = readLinks(root, gpu.PCI, idleLinks(gpu))
	}
	if !r.NoPorts {
		mapping := rdma.Map(h.System.Ports, h.System.GPUs, r.Include, r.Exclude)
		h.readPorts(root, r, mapping)
		h.readGPUDirect(root, mapping.Rails)
	}
	return h
}

func readHost(root string, node system.Node) (host results.Host) {
	dmi := inventory.ReadDMI(root)
	host.UnixTime = time.Now().Unix()
	host.Product = dmi.ProductName
	host.Serial = dmi.ProductSerial
	host.BIOS = dmi.BIOSVersion
	host.Kernel = node.Kernel
	host.Arch = node.Arch
	host.CPUModel = inventory.CPUModel(root)
	host.Governor = inventory.Governor(root)
	host.Guest = *inventory.Flag(inventory.IsVirtualMachine(root))
	host.Cores, _ = inventory.OnlineCores(root)
	host.MemoryBytes, _ = inventory.TotalMemory(root)
	if node.NVIDIA > 0 {
		host.MemoryBytes -= memoryWithoutCPUs(root)
	}
	host.BusGPUs = len(node.GPUs)
	host.NVSwitches = len(inventory.NVSwitches(root))
	host.IMEXChannels = inventory.IMEXChannels(root)
	if corrected, uncorrected, ok := inventory.MemoryErrors(root); ok {
		host.MemoryCorrected = &corrected
		host.MemoryUncorrected = &uncorrected
	}
	if on, ok := inventory.BalancesNUMA(root); ok {
		host.NUMABalancing = inventory.Flag(on)
	}
	if limit := inventory.MemlockLimit(root); limit >= 0 {
		host.MemlockBytes = &limit
	}
	if len(node.GPUs) > 0 {
		host.IOMMU = inventory.IOMMUMode(root, node.GPUs[0].PCI.Address)
	}
	return host
}

// memoryWithoutCPUs adds up the memory of the NUMA nodes that have no CPU.
// On Grace Hopper the GPU's memory may appear as such a node, depending on a driver setting, and is not host memory.
func memoryWithoutCPUs(root string) (bytes int64) {
	const dir = "sys/devices/system/node"
	withCPUs := sysfs.CPUList(sysfs.Text(root, dir, "has_cpu"))
	for _, id := range sysfs.CPUList(sysfs.Text(root, dir, "has_memory")) {
		if !slices.Contains(withCPUs, id) {
			meminfo := sysfs.Text(root, dir, fmt.Sprint("node", id), "meminfo")
			kilobytes, _ := sysfs.Field(strings.TrimPrefix(meminfo, fmt.Sprint("Node ", id)), "MemTotal:")
			bytes += kilobytes << 10
		}
	}
	return bytes
}

// idleLinks counts the links, from the GPU upwards, that lower their speed while it is idle.
// An AMD GPU has a built-in PCIe switch, so the link of its slot is the second one up.
func idleLinks(gpu rdma.GPU) int {
	if gpu.Vendor == inventory.AMD {
		return 2
	}
	return 1
}

// readLinks returns the PCIe links from the root port down to a device, except those that a hypervisor has made up.
// The last idle links of the path are marked as ones that slow down when the device is idle.
func readLinks(root string, device rdma.PCI, idle int) (links []results.Link) {
	path := rdma.PCIeLinks(root, device)
	for i, link := range path {
		if !link.IsReal() {
			continue
		}
		best := link.Best()
		links = append(links, results.Link{
			LinkDetails: results.LinkDetails{Above: link.Above.Address, Below: link.Below.Address},
			LinkMetrics: results.LinkMetrics{
				Width:         link.Below.Width,
				MaxWidth:      best.Width,
				SpeedGT:       link.Below.SpeedGT,
				MaxSpeedGT:    best.SpeedGT,
				SlowsWhenIdle: *inventory.Flag(i >= len(path)-idle),
				AERCounts:     link.AER(root),
			},
		})
	}
	return links
}

// readGPUDirect records whether the host supports GPUDirect RDMA, and which bridges between a rail's GPU and its NIC
// have ACS set to redirect peer-to-peer traffic through the root complex.
func (h *hardware) readGPUDirect(root string, rails []rdma.Rail) {
	var redirecting []string
	for _, rail := range rails {
		if rail.GPU == nil || rail.Port.Software {
			continue
		}
		h.Host.GPUDirect = inventory.Flag(h.System.PeerMemory || inventory.SupportsDmabuf(root, rail.GPU.Vendor, h.System.Kernel))
		if rail.Port.PCI == nil {
			continue
		}
		for _, bridge := range bridgesBetween(rail.GPU.PCI.Path, rail.Port.PCI.Path) {
			redirects, known := inventory.ACSRedirects(root, bridge)
			if known {
				h.Host.ACSBridgesRead++
			}
			if redirects && !slices.Contains(redirecting, bridge) {
				redirecting = append(redirecting, bridge)
			}
		}
	}
	h.Host.ACSRedirects = strings.Join(redirecting, ",")
}

// bridgesBetween returns the bridges that traffic between two devices crosses, or nil unless they share a switch.
func bridgesBetween(a, b []string) []string {
	// Two devices on one switch share at least a root complex, a root port and the switch's upstream port.
	const sharedBySwitch = 3
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	if shared < sharedBySwitch {
		return nil
	}
	return slices.Concat(a[shared:], b[shared:])
}
