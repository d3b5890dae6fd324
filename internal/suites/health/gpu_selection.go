package health

import (
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A gpuSelection says which of a node's GPUs a run covers, and what each is called in the records.
// Its maps are keyed by PCI address, which stays the same when another GPU falls off the bus.
type gpuSelection struct {
	names map[string]string
	// selected is nil if the run covers every GPU. Otherwise narrowedBy names what restricted it, such as "--device".
	selected   map[string]bool
	narrowedBy string
	// cudaGPUs counts the GPUs that the other suites found through CUDA. It is nil if no other suite looked.
	cudaGPUs *int
}

// selectGPUs applies the values of --device to a node. entry is the node in the run's inventory, or nil.
// A GPU takes its name from entry, and otherwise from its place in PCI order, such as "gpu3".
func selectGPUs(s snapshot, entry *record.Node, devices []string) (gpuSelection, error) {
	n := gpuSelection{names: map[string]string{}}
	for _, gpu := range s.System.GPUs {
		n.names[gpu.PCI.Address] = gpu.Name
	}
	if len(devices) > 0 && !slices.Contains(devices, suite.AllGPUs.Kind) {
		n.narrowedBy = "--device"
	}
	if entry == nil || entry.Bus == nil {
		return n, n.selectNamed(s.NVIDIA.GPUs, devices)
	}
	n.cudaGPUs = new(len(entry.GPUs()))
	if n.narrowedBy == "" {
		n.narrowedBy = entry.Bus.GrantedBy
	}
	if n.narrowedBy != "" {
		n.selected = map[string]bool{}
	}
	for _, instances := range partition.By(entry.GPUs(), func(gpu record.Device) string { return gpu.Facts[record.FactPCI] }) {
		address := instances[0].Facts[record.FactPCI]
		if n.selected != nil {
			n.selected[address] = true
		}
		// The MIG instances of one GPU share its address.
		if len(instances) == 1 && address != "" {
			n.names[address] = instances[0].Name
		}
	}
	return n, nil
}

// selectNamed applies --device where CUDA has not listed the GPUs. An index then counts in PCI order, as in nvidia-smi.
func (n *gpuSelection) selectNamed(gpus []inventory.GPUState, devices []string) error {
	var infos []device.Info
	for i, gpu := range gpus {
		facts := map[string]string{device.FactPCI: gpu.Address, device.FactUUID: gpu.UUID}
		infos = append(infos, device.Info{Name: device.GPUName(i), Facts: facts})
	}
	if n.narrowedBy == "" {
		return nil
	}
	n.selected = map[string]bool{}
	for _, name := range partition.Filter(devices, device.IsGPUName) {
		i := device.FindGPU(infos, name)
		if i < 0 {
			return device.NoSuchGPU(name, infos)
		}
		n.selected[gpus[i].Address] = true
	}
	return nil
}

func (n *gpuSelection) includes(address string) bool { return n.selected == nil || n.selected[address] }

// nameOf returns a GPU's name. A GPU that the PCI bus does not show, as in some virtual machines, gets the next free number.
func (n *gpuSelection) nameOf(address string) string {
	if n.names[address] == "" {
		n.names[address] = fmt.Sprint("gpu", len(n.names))
	}
	return n.names[address]
}
