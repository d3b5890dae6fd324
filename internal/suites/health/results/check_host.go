package results

import (
	"slices"
	"strings"

	"ridgeline/internal/human"
)

const dimmRemedy = "Find the DIMM with ras-mc-ctl or in the BMC's log, and have it replaced."

// enoughMemlock is more than NCCL registers with the ports.
const enoughMemlock = 1 << 30

// checkHost reports errors in the host's memory, and the settings that slow a GPU server.
// It skips the settings in a virtual machine, where the hypervisor controls them.
func (list *problems) checkHost(node *Node) {
	p := list.forDevice("")
	if count := orZero(node.MemoryUncorrected); count > 0 {
		p.fail("edac", dimmRemedy, "%s in host memory since boot", human.Plural(count, "uncorrected error"))
	}
	if node.Guest != 0 {
		return
	}
	hasRails := slices.ContainsFunc(node.rails(), func(port Port) bool { return port.RateGbit > 0 })
	if hasRails && node.MemlockBytes != nil && *node.MemlockBytes < enoughMemlock {
		p.warn("memlock", "Set memlock to unlimited, in limits.conf and in the units of slurmd and the container runtime.",
			"memlock is %s, RDMA needs %s", human.Bytes(float64(*node.MemlockBytes)), human.Bytes(enoughMemlock))
	}
	if isOff(node.GPUDirect) {
		p.warn("gpudirect", "Load nvidia-peermem, or use the open kernel module on Linux 5.12 or later.",
			"neither peermem nor dmabuf, so RDMA passes through host memory")
	}
	if node.ACSRedirects != "" {
		p.warn("acs", "Turn ACS off on those switches, in the BIOS or with setpci.",
			"ACS is on between GPUs and NICs, so their traffic crosses the root complex").evidence =
			[]string{"on " + strings.ReplaceAll(node.ACSRedirects, ",", ", ")}
	}
	// The rest matter where GPUs exchange data with each other, or with other nodes.
	if len(node.GPUs) == 0 || node.GPUCount == 1 && !hasRails {
		return
	}
	// Grace needs its SMMU.
	if strings.HasPrefix(node.IOMMU, "DMA") && node.Arch == "amd64" {
		p.warn("iommu", "Boot with iommu=pt.", "IOMMU translates GPU traffic, expected passthrough")
	}
	if isSet(node.NUMABalancing) {
		p.warn("numa-balancing", "Turn it off with sysctl kernel.numa_balancing=0.", "NUMA balancing is on, expected off")
	}
	if node.Governor != "" && node.Governor != "performance" {
		p.warn("governor", "Set it with cpupower frequency-set -g performance.", "CPU governor %s, expected performance", node.Governor)
	}
}
