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

// A GPU is one on the PCI bus, whether or not a driver has claimed it.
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
	hipOrder := hipDevices(root)
	nvidias := 0
	var gpus []GPU
	for i, found := range inventory.BusGPUs(root) {
		gpu := GPU{Name: fmt.Sprint("gpu", i), Vendor: found.Vendor, PCI: PCI{Address: found.Address, NUMA: -1}}
		if pci := readPCI(filepath.Join(root, inventory.PCIDevices, found.Address)); pci != nil {
			gpu.PCI = *pci
		}
		if gpu.Vendor == inventory.AMD {
			gpu.Ordinal = slices.Index(hipOrder, found.Address)
		} else {
			gpu.Ordinal = nvidias
			nvidias++
		}
		gpus = append(gpus, gpu)
	}
	return gpus
}

// hipDevices lists the PCI address of each HIP device: the KFD topology's nodes that have SIMDs.
// A node that this process may not read is hidden from HIP too. A GPU's later partitions repeat its address,
// or have their own number in place of its function.
func hipDevices(root string) []string {
	dir := filepath.Join(root, "sys/class/kfd/kfd/topology/nodes")
	var addresses []string
	for _, name := range slices.SortedFunc(slices.Values(sysfs.Entries(dir, "")), human.CompareNatural) {
		properties := sysfs.Text(dir, name, "properties")
		if simds, _ := sysfs.Field(properties, "simd_count"); simds > 0 {
			domain, _ := sysfs.Field(properties, "domain")
			location, _ := sysfs.Field(properties, "location_id")
			addresses = append(addresses, fmt.Sprintf("%04x:%02x:%02x.%x", domain, location>>8&0xff, location>>3&0x1f, location&7))
		}
	}
	return addresses
}

// ROCmDir returns the newest /opt/rocm/core-*, else /opt/rocm, else "". The path does not include root.
func ROCmDir(root string) string {
	const base = "/opt/rocm"
	cores := slices.SortedFunc(slices.Values(sysfs.Entries(filepath.Join(root, base), "core-")), human.CompareNatural)
	for _, name := range slices.Backward(append([]string{""}, cores...)) {
		if info, err := os.Stat(filepath.Join(root, base, name)); err == nil && info.IsDir() {
			return filepath.Join(base, name)
		}
	}
	return ""
}

// HasPeerMemory reports whether a driver lets a NIC reach a GPU's memory without dmabuf.
func HasPeerMemory(root string) bool {
	return len(sysfs.Entries(root+"/sys/kernel/mm/memory_peers", "")) > 0 || len(sysfs.Entries(root+"/sys/module/nvidia_peermem", "")) > 0
}
