package results

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file tabulates each node's network ports with their GPUs and NUMA nodes. A port's rail is its index among the node's tested ports.

// A mapFact is a column of the map of GPUs, NICs and NUMA nodes.
type mapFact struct {
	key, title string
	// perNode facts may differ between nodes of the same hardware.
	perNode bool
	// pageOnly facts are left out of the terminal's map.
	pageOnly bool
}

var mapFacts = []mapFact{
	{key: record.FactGPU, title: "GPU"},
	{key: record.FactGPUPCI, title: "GPU's PCI", perNode: true, pageOnly: true},
	{key: record.FactNUMA, title: "NUMA"},
	{key: record.FactPCI, title: "PCI", perNode: true},
	{key: record.FactPCIe, title: "PCIe"},
	{key: record.FactRate, title: "rate"},
	{key: record.FactState, title: "state", pageOnly: true},
	{key: record.FactMTU, title: "MTU"},
	{key: record.FactFirmware, title: "firmware"},
	{key: record.FactNetdev, title: "interface", perNode: true, pageOnly: true},
	{key: record.FactAddress, title: "address", perNode: true, pageOnly: true},
	{key: record.FactGID, title: "GID", perNode: true, pageOnly: true},
}

// A mapBlock is the table of ports of a group of nodes that have the same ones.
type mapBlock struct {
	hosts string
	// note says how the block differs from the first, whose rows it does not repeat.
	note    string
	columns []view.Column
	rows    [][]view.Cell
	leftOut []string
}

const maxMapBlocks = 12

// portMap groups the nodes by their ports, and returns a block for each group, largest first. The remarks apply to the whole map.
func portMap(inventory []record.Node, forPage bool) (blocks []mapBlock, remarks []string) {
	var nodes []record.Node
	var withoutGPU []string
	for _, node := range inventory {
		node.Devices = partition.Filter(node.Devices, record.Device.IsPort)
		if len(node.Devices) == 0 {
			continue
		}
		slices.SortStableFunc(node.Devices, func(a, b record.Device) int { return cmp.Compare(railOf(a), railOf(b)) })
		nodes = append(nodes, node)
		if isTested(node.Devices[0]) && !slices.ContainsFunc(node.Devices, hasGPU) {
			withoutGPU = append(withoutGPU, node.Host)
		}
	}
	kinds := partition.By(nodes, func(n record.Node) string { return strings.Join(view.Distinct(n.Devices, portKind), "\n") })
	slices.SortStableFunc(kinds, func(a, b []record.Node) int { return cmp.Compare(len(b), len(a)) })
	for i, group := range kinds[:min(len(kinds), maxMapBlocks)] {
		var baseline []record.Device
		if i > 0 {
			baseline = kinds[0][0].Devices
		}
		blocks = append(blocks, newMapBlock(group, baseline, forPage))
	}
	if len(kinds) > maxMapBlocks {
		rest := view.Distinct(slices.Concat(kinds[maxMapBlocks:]...), hostOf)
		remarks = append(remarks, fmt.Sprintf("%s differ in other ways; %s lists their ports.", view.HostList(rest), record.ManifestFile))
	}
	if len(withoutGPU) > 0 {
		remarks = append(remarks, "No GPU is mapped to a port on "+view.HostList(withoutGPU)+", so host memory is used.")
	}
	return blocks, remarks
}

func hostOf(n record.Node) string   { return n.Host }
func hasGPU(d record.Device) bool   { return d.Facts[record.FactGPU] != "" }
func isTested(d record.Device) bool { return d.Facts[record.FactRail] != "" }

// railOf returns a port's rail. One that has none gets a number that sorts last.
func railOf(d record.Device) uint64 {
	if rail, err := strconv.ParseUint(d.Facts[record.FactRail], 10, 32); err == nil {
		return rail
	}
	return 1 << 32
}

// portKind is a key that is equal for ports of the same name, rail and hardware.
func portKind(d record.Device) string {
	kind := []string{d.Name, d.Facts[record.FactRail], d.Facts[record.FactLeftOut]}
	for _, fact := range mapFacts {
		if !fact.perNode && isTested(d) {
			kind = append(kind, d.Facts[fact.key])
		}
	}
	return strings.Join(kind, "\t")
}

// newMapBlock tabulates the ports of a group of nodes, but for those that match the baseline: the first block's ports, or nil.
func newMapBlock(group []record.Node, baseline []record.Device, forPage bool) mapBlock {
	b := mapBlock{hosts: view.HostList(view.Distinct(group, hostOf))}
	if len(group) > 1 {
		b.hosts += " (" + human.Plural(len(group), "node") + ")"
	}
	ports := group[0].Devices
	baselineKinds := view.Distinct(baseline, portKind)
	matchesBaseline := func(d record.Device) bool { return slices.Contains(baselineKinds, portKind(d)) }
	if slices.ContainsFunc(ports, matchesBaseline) {
		missing := partition.Filter(baseline, func(d record.Device) bool { return !hasDevice(ports, d.Name) })
		names := view.Distinct(missing, func(d record.Device) string { return d.Name })
		b.note = "like the first" + view.WrapUnlessEmpty(", without ", view.FirstFew(names), "")
		ports = slices.DeleteFunc(slices.Clone(ports), matchesBaseline)
		if len(ports) > 0 {
			b.note += ", except for"
		}
	}
	facts := partition.Filter(mapFacts, func(f mapFact) bool {
		hasValue := func(d record.Device) bool { return isTested(d) && sharedFact(group, d.Name, f.key) != "" }
		return (forPage || !f.pageOnly) && slices.ContainsFunc(ports, hasValue)
	})
	b.columns = []view.Column{{Name: "rail"}, {Name: "NIC"}}
	for _, fact := range facts {
		b.columns = append(b.columns, view.Column{Name: fact.title})
	}
	for _, port := range ports {
		if !isTested(port) {
			b.leftOut = append(b.leftOut, port.Name+" is left out: "+port.Facts[record.FactLeftOut])
			continue
		}
		row := []view.Cell{{Text: port.Facts[record.FactRail]}, {Text: port.Name, Under: port.Model}}
		for _, fact := range facts {
			c := view.Cell{Text: cmp.Or(sharedFact(group, port.Name, fact.key), "-")}
			expected := sharedFact([]record.Node{{Devices: baseline}}, port.Name, fact.key)
			if !fact.perNode && expected != "" && expected != c.Text {
				c.Tone = view.Caution
			}
			row = append(row, c)
		}
		b.rows = append(b.rows, row)
	}
	return b
}

func hasDevice(devices []record.Device, name string) bool {
	return slices.ContainsFunc(devices, func(d record.Device) bool { return d.Name == name })
}

// sharedFact returns a fact of the nodes' ports of that name, or "" unless they all agree.
func sharedFact(nodes []record.Node, port, key string) (value string) {
	for i, node := range nodes {
		for _, d := range node.Devices {
			if d.Name != port {
				continue
			}
			if i > 0 && d.Facts[key] != value {
				return ""
			}
			value = d.Facts[key]
		}
	}
	return value
}
