package inventory

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory/sysfs"
)

const kfdNodes = "sys/class/kfd/kfd/topology/nodes"

// A KFDNode is a GPU, or one of its partitions, in the topology of AMD's compute driver (KFD, the Kernel Fusion Driver).
type KFDNode struct {
	// Address is the GPU's PCI address. A partition after the first has the same address, or its own number as the PCI function.
	Address string
	// name is the node's number. xgmiPeers are the names of the nodes that it is linked to by xGMI.
	name      string
	xgmiPeers []string
}

// KFDNodes lists the KFD nodes that are GPUs (those with SIMD units), in HIP's device order.
// It leaves out a node that this process may not read, as HIP does.
func KFDNodes(root string) []KFDNode {
	const linkTypeXGMI = 11 // CRAT_IOLINK_TYPE_XGMI
	dir := filepath.Join(root, kfdNodes)
	var nodes []KFDNode
	for _, name := range slices.SortedFunc(slices.Values(sysfs.Entries(dir, "")), human.CompareNatural) {
		properties := sysfs.Text(dir, name, "properties")
		if simds, _ := sysfs.Field(properties, "simd_count"); simds <= 0 {
			continue
		}
		domain, _ := sysfs.Field(properties, "domain")
		location, _ := sysfs.Field(properties, "location_id")
		bus, slot, function := location>>8&0xff, location>>3&0x1f, location&7
		node := KFDNode{name: name, Address: fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, slot, function)}
		for _, link := range sysfs.Entries(filepath.Join(dir, name, "io_links"), "") {
			linkProperties := sysfs.Text(dir, name, "io_links", link, "properties")
			linkType, _ := sysfs.Field(linkProperties, "type")
			peer, _ := sysfs.Field(linkProperties, "node_to")
			if linkType == linkTypeXGMI {
				node.xgmiPeers = append(node.xgmiPeers, fmt.Sprint(peer))
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// PCISlot returns a PCI address without its function number, such as "0000:3b:00". NVIDIA's Xid messages name a GPU in that form.
func PCISlot(address string) string {
	slot, _, _ := strings.Cut(address, ".")
	return slot
}

// ReadAMDGPUs reads the state of the GPUs in KFD's topology from amdgpu's files.
func ReadAMDGPUs(root string) DriverState {
	nodes := KFDNodes(root)
	if len(nodes) == 0 {
		return DriverState{Unavailable: "amdgpu is not loaded, or this process may use none of its GPUs"}
	}
	driver := DriverState{Version: sysfs.Text(root, "sys/module/amdgpu/version")}
	dir := filepath.Join(root, kfdNodes)
	isUnreadable := func(name string) bool { return sysfs.Text(dir, name, "properties") == "" }
	driver.Restricted = slices.ContainsFunc(sysfs.Entries(dir, ""), isUnreadable)
	for _, gpu := range BusGPUs(root) {
		isKnown := slices.ContainsFunc(nodes, func(node KFDNode) bool { return node.Address == gpu.Address })
		if gpu.Vendor == AMD && isKnown {
			state := readAMDGPU(filepath.Join(root, PCIDevices, gpu.Address))
			state.Readings.XGMIPeers = new(countXGMIPeers(nodes, gpu.Address))
			driver.GPUs = append(driver.GPUs, state)
		}
	}
	return driver
}

// countXGMIPeers counts the GPUs that have an xGMI link to the GPU at a PCI address. A GPU's partitions count as one GPU.
func countXGMIPeers(nodes []KFDNode, address string) int64 {
	slots := map[string]string{}
	for _, node := range nodes {
		slots[node.name] = PCISlot(node.Address)
	}
	own := PCISlot(address)
	peers := map[string]bool{}
	for _, node := range nodes {
		if PCISlot(node.Address) != own {
			continue
		}
		for _, peer := range node.xgmiPeers {
			if slot := slots[peer]; slot != "" && slot != own {
				peers[slot] = true
			}
		}
	}
	return int64(len(peers))
}

func readAMDGPU(dir string) GPUState {
	state := GPUState{
		Address:  filepath.Base(dir),
		Model:    cmp.Or(sysfs.Text(dir, "product_name"), human.Join(" ", "AMD GPU", sysfs.Text(dir, "device"))),
		UUID:     sysfs.Text(dir, "unique_id"),
		Serial:   sysfs.Text(dir, "serial_number"),
		ModuleID: sysfs.Text(dir, "xgmi_physical_id"),
		VBIOS:    sysfs.Text(dir, "vbios_version"),
	}
	state.MemoryBytes, _ = sysfs.Int(dir, "mem_info_vram_total")
	state.Readings.PCIeReplays = sysfs.Optional(dir, "pcie_replay_count")
	readRASErrors(filepath.Join(dir, "ras"), &state.Readings)
	readBadPages(filepath.Join(dir, "ras/gpu_vram_bad_pages"), &state.Readings)
	for _, monitor := range sysfs.Entries(filepath.Join(dir, "hwmon"), "hwmon") {
		readAMDSensors(filepath.Join(dir, "hwmon", monitor), &state.Readings)
	}
	return state
}

// readRASErrors adds up the error counts in amdgpu's "ras" directory over the hardware blocks, such as umc and gfx.
// A block's file is BLOCK_err_count, or on newer GPUs aca_BLOCK.
func readRASErrors(dir string, readings *GPUReadings) {
	const xgmiBlock = "xgmi_wafl"
	add := func(total **int64, count int64) {
		if *total == nil {
			*total = new(int64)
		}
		**total += count
	}
	counted := map[string]bool{}
	for _, name := range sysfs.Entries(dir, "") {
		block := strings.TrimPrefix(strings.TrimSuffix(name, "_err_count"), "aca_")
		if block == name || counted[block] {
			continue
		}
		counts := sysfs.Text(dir, name)
		uncorrected, isRead := sysfs.Field(counts, "ue:")
		if !isRead {
			continue
		}
		counted[block] = true
		corrected, _ := sysfs.Field(counts, "ce:")
		// A deferred error is an uncorrected one whose data nothing has used yet.
		deferred, _ := sysfs.Field(counts, "de:")
		add(&readings.ECCUncorrected, uncorrected+deferred)
		if block == xgmiBlock {
			add(&readings.LinkErrors, corrected)
		} else {
			add(&readings.ECCCorrected, corrected)
		}
	}
}

// readBadPages counts the GPU's bad memory pages from lines of "frame : size : flag".
// The flag is R for a page that is retired, P for one whose retirement is pending, and F for one that failed to retire.
func readBadPages(path string, readings *GPUReadings) {
	if !sysfs.Exists(path) {
		return
	}
	pages := sysfs.Text(path)
	readings.RetiredPages = new(int64(strings.Count(pages, ": R")))
	readings.RetirePending = Flag(strings.Contains(pages, ": P"))
	readings.UnretirablePages = new(int64(strings.Count(pages, ": F")))
}

// readAMDSensors reads a hwmon directory, whose units are microwatts and thousandths of a degree.
func readAMDSensors(dir string, readings *GPUReadings) {
	scaled := func(name string, divisor int64) *int64 {
		if value, ok := sysfs.Int(dir, name); ok && value > 0 {
			return new(value / divisor)
		}
		return nil
	}
	readings.PowerLimitW = scaled("power1_cap", 1e6)
	readings.DefaultPowerLimitW = scaled("power1_cap_default", 1e6)
	// temp2 is the junction (hot spot) sensor, and temp3 is the memory's.
	readings.TemperatureC = scaled("temp2_input", 1e3)
	readings.TemperatureLimitC = scaled("temp2_crit", 1e3)
	readings.MemoryTemperatureC = scaled("temp3_input", 1e3)
	readings.MemoryTemperatureLimitC = scaled("temp3_crit", 1e3)
}
