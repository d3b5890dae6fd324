package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/inventory"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file shows a node's health in the terminal: what was read, and what the machine does not expose.

// Views show the records.
var Views = view.Suite{
	Suite:    Suite,
	Rows:     newRows,
	Healthy:  healthyLine,
	Page:     page,
	CaseName: func(record.Record) string { return "health" },
}

var nodeEntry = view.Entry{Heading: "== Health", Columns: []view.Column{{Name: "node", Width: 16}, {Name: "read"}}}

// newRows gives each node a line once its first reading is whole. In a fleet it lists only the readings that failed.
func newRows(l *view.Listing) view.RowFunc {
	var pending []record.Record
	return func(records []record.Record) int {
		r := records[0]
		entry := nodeEntry
		entry.Names = []view.Cell{{Text: r.At.Host}}
		if r.Status != record.OK {
			return l.AddRecord(r, entry)
		}
		if len(l.Inventory) > view.MaxNodesInFull || record.ParamsAs[Params](&r).When != Start {
			return 1
		}
		pending = append(pending, r)
		for _, h := range historiesOf(pending) {
			entry.Values = []view.Cell{{Text: describe([]*Node{h.first})}}
			l.AddRecord(r, entry)
			pending = nil
		}
		return 1
	}
}

func firstReadings(run record.Run) []*Node {
	return judge.Map(historiesOf(run.Records), func(h *history) *Node { return h.first })
}

func healthyLine(in view.Input) string {
	nodes := firstReadings(in.Runs[0])
	line := "OK " + hostlist.Compress(judge.Map(nodes, func(n *Node) string { return n.Name })) + ": " + describe(nodes)
	if slices.ContainsFunc(in.Runs[0].Records, func(r record.Record) bool { return r.Suite != Name && r.Status == record.OK }) {
		line += "; verified under load"
	}
	return line
}

// describe counts the parts that were read, and says what was not checked and what explains a GPU that cannot be tested.
func describe(nodes []*Node) string {
	var present, read, rails int
	var modes, unchecked []string
	for _, node := range nodes {
		present += node.GPUCount
		read += len(node.GPUs)
		rails += len(node.rails())
		unchecked = append(unchecked, node.unchecked()...)
		for _, gpu := range node.GPUs {
			modes = append(modes, gpu.modes()...)
		}
	}
	gpus := human.Plural(present, "GPU")
	if read < present {
		gpus = fmt.Sprintf("%d of %s", read, gpus)
	}
	parts := human.Join(", ", gpus+view.WrapUnlessEmpty(" (", strings.Join(partition.Unique(modes), ", "), ")"), human.Plural(rails, "RDMA port"))
	return human.Join("; ", parts, prefixed("not checked: ", strings.Join(partition.Unique(unchecked), ", ")))
}

// modes are the GPU's settings that are not the usual ones. None is a fault.
func (g GPU) modes() (modes []string) {
	const prohibited = 2 // NVML_COMPUTEMODE_PROHIBITED
	if isSet(g.MIGEnabled) {
		modes = append(modes, "MIG on")
	}
	if orZero(g.ComputeMode) == prohibited {
		modes = append(modes, "compute prohibited")
	} else if isSet(g.ComputeMode) {
		modes = append(modes, "exclusive compute mode")
	}
	if isOff(g.PersistenceMode) {
		modes = append(modes, "persistence mode off")
	}
	return modes
}

// unchecked names the checks that apply to the node, and for which it exposes nothing.
func (n *Node) unchecked() (names []string) {
	addIf := func(isMissing bool, name string) {
		if isMissing {
			names = append(names, name)
		}
	}
	addIf(n.GPUsUnread != "", "GPU state")
	for _, gpu := range partition.Filter(n.GPUs, func(gpu GPU) bool { return gpu.Answered != 0 }) {
		isNVIDIA := gpu.Vendor == inventory.NVIDIA
		hasPath := slices.ContainsFunc(n.Links, func(link Link) bool { return link.Below == gpu.PCI })
		addIf(gpu.ECCUncorrected == nil, "ECC")
		addIf(gpu.RemapFailed == nil && gpu.RetiredPages == nil, "bad memory rows")
		addIf(isNVIDIA && gpu.RecoveryAction == nil, "need of a reset")
		addIf(isNVIDIA && gpu.InfoROMCorrupt == nil, "InfoROM")
		addIf(gpu.isOnBaseboard() && gpu.LinksUp == nil, "NVLinks")
		addIf(isNVIDIA && gpu.SlowedDown == nil, "slowdowns")
		addIf(gpu.TemperatureC == nil, "temperature")
		addIf(gpu.PowerLimitW == nil, "power limit")
		addIf(!hasPath || n.Guest != 0, "PCIe path")
	}
	addIf(n.Guest == 0 && n.GPUDirect != nil && n.ACSBridgesRead == 0, "ACS")
	addIf(n.Guest == 0 && n.MemoryUncorrected == nil, "host ECC")
	addIf(n.LogUnread != "", "kernel log")
	return names
}
