package rdma

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/sysfs"
)

// A GPU is a GPU on the PCI bus, whether or not a driver is bound to it.
type GPU struct {
	Name   string `json:"name"`   // "gpu3", by its place in PCI order
	Vendor string `json:"vendor"` // inventory.NVIDIA or inventory.AMD
	PCI    PCI    `json:"pci"`
	// Ordinal is HIP's number for an AMD GPU (for its first partition, if it has several), or -1 if the driver
	// has not claimed it. For NVIDIA it is CUDA's under CUDA_DEVICE_ORDER=PCI_BUS_ID.
	Ordinal int `json:"ordinal"`
}

// GPUs lists the machine's GPUs in PCI order.
func GPUs(root string) []GPU {
	hipOrder := inventory.KFDNodes(root)
	nvidias := 0
	var gpus []GPU
	for i, found := range inventory.BusGPUs(root) {
		gpu := GPU{Name: fmt.Sprint("gpu", i), Vendor: found.Vendor, PCI: PCIAt(root, found.Address)}
		if gpu.Vendor == inventory.AMD {
			gpu.Ordinal = slices.IndexFunc(hipOrder, func(node inventory.KFDNode) bool { return node.Address == found.Address })
		} else {
			gpu.Ordinal = nvidias
			nvidias++
		}
		gpus = append(gpus, gpu)
	}
	return gpus
}

// ROCmDir returns the first of these that has HIP's library: the configured folder, the newest /opt/rocm/core-*, and /opt/rocm.
// If none has, it returns the first that exists, or the configured one, which may be "". The path does not include root.
func ROCmDir(root, configured string) string {
	const base = "/opt/rocm"
	var candidates []string
	if configured != "" {
		candidates = append(candidates, configured)
	}
	cores := slices.SortedFunc(slices.Values(sysfs.Entries(filepath.Join(root, base), "core-")), human.CompareNatural)
	for _, name := range slices.Backward(append([]string{""}, cores...)) {
		if info, err := os.Stat(filepath.Join(root, base, name)); err == nil && info.IsDir() {
			candidates = append(candidates, filepath.Join(base, name))
		}
	}
	if candidates == nil {
		return ""
	}
	hasHIP := func(dir string) bool {
		return len(sysfs.Entries(filepath.Join(root, dir, "lib"), "libamdhip64.so")) > 0
	}
	return candidates[max(slices.IndexFunc(candidates, hasHIP), 0)]
}

// HasPeerMemory reports whether a peer-memory module, such as nvidia_peermem, provides GPUDirect RDMA without dmabuf.
func HasPeerMemory(root string) bool {
	hasMemoryPeers := len(sysfs.Entries(root+"/sys/kernel/mm/memory_peers", "")) > 0
	return hasMemoryPeers || len(sysfs.Entries(root+"/sys/module/nvidia_peermem", "")) > 0
}
