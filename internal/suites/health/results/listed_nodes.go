package results

import (
	"fmt"
	"math"
	"slices"

	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file learns an expected inventory from good runs, and checks a run without the health suite against an expected inventory.
// Such a run has no readings, so the check uses the inventory in its run.json.

// An inventoryNode is what a run's own inventory shows of a node.
type inventoryNode struct {
	*Node
	// The GPUs and the RDMA ports are listed only by the suites that use them.
	listsGPUs, listsPorts bool
}

func inventoryNodes(run judge.Run) []inventoryNode {
	return judge.Map(run.Inventory(), func(entry record.Node) inventoryNode {
		n := inventoryNode{Node: &Node{Name: entry.Host}}
		n.Kernel = entry.Kernel
		n.GPUCount = len(entry.GPUs())
		if entry.Bus != nil {
			n.GPUCount = max(n.GPUCount, entry.Bus.NVIDIA+entry.Bus.AMD)
			n.NarrowedBy = entry.Bus.GrantedBy
		}
		if run.Manifest.Flag("device") != nil {
			n.NarrowedBy = "--device"
		}
		for _, d := range entry.Devices {
			n.addDevice(d)
		}
		n.listsPorts = len(n.rails()) > 0 && run.Manifest.Flag("nic") == nil && run.Manifest.Flag("exclude-nic") == nil
		return n
	})
}

func (n *inventoryNode) addDevice(d record.Device) {
	switch {
	case d.Is(record.ClassCPU):
		n.listsGPUs = true
	case d.Is(record.ClassGPU):
		n.listsGPUs = true
		n.Driver = d.Facts["driver"]
		n.GPUs = append(n.GPUs, GPU{d.Name, GPUMetrics{Answered: 1}, GPUDetails{Model: d.Model}})
	case d.IsPort() && d.Facts[record.FactState] != "":
		port := Port{Name: d.Name, PortDetails: PortDetails{State: d.Facts[record.FactState], Firmware: d.Facts[record.FactFirmware]}}
		_, _ = fmt.Sscanf(d.Facts[record.FactRate], "%g", &port.RateGbit) // a port in software has none
		if d.Facts[record.FactRail] != "" {
			port.Compute = 1
		}
		n.Ports = append(n.Ports, port)
	}
}

// checkableKeys returns the keys of an expected inventory that the node's entry can be checked against.
func (n inventoryNode) checkableKeys(expected record.ExpectedInventory) (e record.ExpectedInventory) {
	e.Kernel = expected.Kernel
	if n.listsGPUs {
		e.GPUs = expected.GPUs
		e.GPUModel = expected.GPUModel
		e.Driver = expected.Driver
	}
	if n.listsPorts {
		e.RDMAPorts = expected.RDMAPorts
		e.RDMAGbit = expected.RDMAGbit
		e.RDMAFirmware = expected.RDMAFirmware
	}
	return e
}

// inventoryFindings checks a run that has no readings. It warns if some expected keys could not be checked.
func inventoryFindings(run judge.Run) []record.Finding {
	expected := run.Expected().Inventory
	if expected.IsZero() {
		return nil
	}
	var all []nodeProblem
	nodes := partition.Filter(inventoryNodes(run), func(n inventoryNode) bool { return n.listsGPUs || n.listsPorts })
	checkedAll := len(nodes) > 0
	for _, n := range nodes {
		var found problems
		found.checkExpected(n.Node, n.checkableKeys(expected))
		for _, p := range found {
			all = append(all, nodeProblem{p, n.Node})
		}
		checkedAll = checkedAll && n.checkableKeys(expected) == expected
	}
	findings := findingsOf(run, all)
	if checkedAll {
		return findings
	}
	f := judge.Unplaced(record.Warn, "unchecked-inventory",
		"--expect: not all of the inventory was checked, since the run did not include health",
		"Run `ridgeline health` with the same --expect, or add health to --suite.")
	f.Evidence = []string{}
	return append(findings, f)
}

// inventories returns the hardware of each node of a good run. Versions are left out, since they change with every update.
func inventories(run judge.Run) []record.ExpectedInventory {
	if histories := historiesOf(run.Records); histories != nil {
		return judge.Map(histories, func(h *history) record.ExpectedInventory { return hardwareOf(h.first) })
	}
	nodes := partition.Filter(inventoryNodes(run), func(n inventoryNode) bool { return n.listsGPUs || n.listsPorts })
	return judge.Map(nodes, func(n inventoryNode) record.ExpectedInventory { return n.checkableKeys(hardwareOf(n.Node)) })
}

func hardwareOf(n *Node) record.ExpectedInventory {
	e := record.ExpectedInventory{Cores: n.Cores, MemoryGB: math.Floor(memoryShare * float64(n.MemoryBytes) / 1e9)}
	isCountPartial := n.NarrowedBy != "" && n.GPUCount <= len(n.GPUs)
	if n.GPUCount > 0 && !isCountPartial {
		e.GPUs = new(n.GPUCount)
	}
	if len(partition.Keys(n.GPUs, func(gpu GPU) string { return gpu.Model })) == 1 {
		e.GPUModel = n.gpuModel()
		e.NVLinks = int(slices.Min(judge.Map(n.GPUs, func(gpu GPU) int64 { return orZero(gpu.LinksUp) })))
	}
	if rails := n.rails(); rails != nil {
		e.RDMAPorts = new(len(rails))
		e.RDMAGbit = slices.Min(judge.Map(rails, func(p Port) float64 { return p.RateGbit }))
	}
	return e
}
