package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/system"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/health/results"
)

// addGPUs merges the GPUs that another task on the node has read into the snapshot.
// A scheduler may allow each of its tasks to query only some of the GPUs.
func (s *snapshot) addGPUs(other inventory.DriverState) {
	all := partition.Firsts(slices.Concat(s.NVIDIA.GPUs, other.GPUs), func(gpu inventory.GPUState) string { return gpu.Address })
	slices.SortStableFunc(all, func(a, b inventory.GPUState) int { return cmp.Compare(a.Address, b.Address) })
	s.NVIDIA.GPUs = all
	s.IsDivided = true
	s.NVIDIA.HungIn = cmp.Or(s.NVIDIA.HungIn, other.HungIn)
	s.System.Grant.Count = max(s.System.Grant.Count, len(all))
	if s.System.NVIDIA > 0 && len(all) >= s.System.NVIDIA {
		s.System.Grant = inventory.Grant{}
	}
}

// reading combines what the PCI bus and the GPU drivers report into the node's results.
func (s snapshot) reading(host string, selection *gpuSelection) results.Node {
	node := results.Node{Name: host, Host: s.Host, Ports: s.Ports, Log: s.Log.log("")}
	node.LogUnread = s.Log.Unread
	node.HungIn = cmp.Or(s.NVIDIA.HungIn, s.AMD.HungIn, s.HungIn)
	node.DriverFailure = s.NVIDIA.Failure
	node.FabricNotReady = s.NVIDIA.FabricNotReady
	node.Driver = cmp.Or(s.NVIDIA.Version, s.AMD.Version)
	node.CUDAGPUs = selection.cudaGPUs
	node.NarrowedBy = cmp.Or(selection.narrowedBy, s.System.Grant.By)
	if s.AMD.Restricted {
		node.NarrowedBy = cmp.Or(node.NarrowedBy, "the job's device permissions")
	}

	s.addVendor(&node, selection, inventory.NVIDIA, s.NVIDIA, s.System.Grant.By != "")
	s.addVendor(&node, selection, inventory.AMD, s.AMD, s.AMD.Restricted)
	for _, gpu := range node.GPUs {
		s.addLinks(&node, gpu.Name, gpu.PCI)
	}
	for _, port := range node.Ports {
		if port.IsCompute() {
			s.addLinks(&node, port.Name, port.PCI)
		}
	}
	return node
}

// addVendor adds one vendor's GPUs to the node: those that its driver reports, and as lost, those that are only on the PCI bus.
// isRestricted says that this process may query only some GPUs, so that one which the driver does not list need not be lost.
func (s snapshot) addVendor(node *results.Node, selection *gpuSelection, vendor string, driver inventory.DriverState, isRestricted bool) {
	var onBus, unlisted []string
	for _, gpu := range s.System.GPUs {
		address := gpu.PCI.Address
		if gpu.Vendor != vendor || slices.Contains(s.SetAside, address) {
			continue
		}
		onBus = append(onBus, address)
		if !slices.ContainsFunc(driver.GPUs, func(state inventory.GPUState) bool { return state.Address == address }) {
			unlisted = append(unlisted, address)
		}
	}
	node.GPUCount += max(len(onBus), len(driver.GPUs))
	isWanted := selection.selected == nil || len(selection.selected) > 0
	switch {
	case !isWanted, driver.Failure != "", driver.HungIn != "" && driver.GPUs == nil:
		return
	case driver.Unavailable != "":
		if onBus != nil || vendor == inventory.NVIDIA && node.IsTestedByCUDA() {
			node.GPUsUnread = driver.Unavailable
		}
		return
	case isRestricted && len(driver.GPUs) == 0 && onBus != nil:
		node.GPUsUnread = node.NarrowedBy + " allows none of them"
	}

	states := slices.Clone(driver.GPUs)
	// A GPU that failed before it gave its address must be one that is on the bus and not listed, unless access is restricted.
	for i := range states {
		if states[i].Address == "" && len(unlisted) > 0 && !isRestricted {
			states[i].Address = unlisted[0]
			unlisted = unlisted[1:]
		}
	}
	if !isRestricted && len(states) < len(onBus) {
		for _, address := range unlisted {
			states = append(states, inventory.GPUState{Address: address, Lost: results.Unlisted})
		}
	}
	slices.SortStableFunc(states, func(a, b inventory.GPUState) int { return cmp.Compare(a.Address, b.Address) })
	for i, state := range states {
		if selection.includes(state.Address) {
			gpu := gpuOf(state, vendor)
			gpu.Name = selection.nameOf(cmp.Or(state.Address, fmt.Sprint(vendor, i)))
			gpu.WithoutNIC = s.WithoutNIC[state.Address]
			node.GPUs = append(node.GPUs, gpu)
		}
	}
}

func gpuOf(state inventory.GPUState, vendor string) (gpu results.GPU) {
	gpu.GPUReadings = state.Readings
	gpu.MemoryBytes = state.MemoryBytes
	gpu.Answered = *inventory.Flag(state.Lost == "" && state.HungIn == "")
	gpu.GPUDetails = results.GPUDetails{
		Vendor:      vendor,
		PCI:         state.Address,
		Model:       state.Model,
		UUID:        state.UUID,
		Serial:      state.Serial,
		ModuleID:    state.ModuleID,
		VBIOS:       state.VBIOS,
		ClusterUUID: state.ClusterUUID,
		Lost:        state.Lost,
		HungIn:      state.HungIn,
		Slowdowns:   strings.Join(state.Slowdowns, ","),
		DownLinks:   strings.Join(judge.Map(state.LinksDown, func(link int) string { return fmt.Sprint(link) }), ","),
	}
	return gpu
}

// addLinks adds the PCIe links above a device. A link that several devices share is listed under the first of them.
func (s snapshot) addLinks(node *results.Node, name, address string) {
	for _, link := range s.Links[address] {
		if !slices.ContainsFunc(node.Links, func(known results.Link) bool { return known.Above == link.Above }) {
			link.Device = name
			node.Links = append(node.Links, link)
		}
	}
}

func (scan logScan) log(when string) results.Log {
	log := results.Log{When: when, Overrun: scan.Overrun}
	for _, match := range scan.Matches {
		log.Lines = append(log.Lines, match.Line)
	}
	return log
}

// inventoryEntry returns the run inventory's entry for a node, for a run in which no other suite describes the node.
func inventoryEntry(n system.Node, reading results.Node) record.Node {
	entry := suite.EntryWithBus(reading.Name, n)
	add := func(d record.Device) {
		maps.DeleteFunc(d.Facts, func(_, value string) bool { return value == "" })
		entry.Devices = append(entry.Devices, d)
	}
	for _, gpu := range reading.GPUs {
		facts := map[string]string{
			record.FactPCI:      gpu.PCI,
			record.FactUUID:     gpu.UUID,
			record.FactSerial:   gpu.Serial,
			record.FactModuleID: gpu.ModuleID,
		}
		add(record.Device{Name: gpu.Name, Class: record.ClassGPU, Model: gpu.Model, MemoryBytes: gpu.MemoryBytes, Facts: facts})
	}
	for _, port := range reading.Ports {
		facts := map[string]string{
			record.FactPCI:      port.PCI,
			record.FactGUID:     port.GUID,
			record.FactBoardID:  port.BoardID,
			record.FactFirmware: port.Firmware,
		}
		add(record.Device{Name: port.Name, Class: record.ClassPort, Model: human.Join(" ", port.Model, port.LinkLayer), Facts: facts})
	}
	// Do not count the GPUs in SetAside, or the run would be incomplete for not testing them.
	entry.Bus.NVIDIA = min(entry.Bus.NVIDIA, reading.GPUCount)
	entry.Bus.AMD = min(entry.Bus.AMD, reading.GPUCount-entry.Bus.NVIDIA)
	if entry.Bus.GrantedBy == "" && reading.NarrowedBy != "" {
		entry.Bus.GrantedBy = reading.NarrowedBy
		entry.Bus.Granted = len(reading.GPUs)
	}
	return entry
}
