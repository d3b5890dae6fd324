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

// A mapFact is a column of the map of GPUs, NICs and NUMA nodes.
type mapFact struct {
	key, title string
	// own facts may differ between nodes that are alike. Detail is for the page alone.
	own, detail bool
}

var mapFacts = []mapFact{
	{key: record.FactGPU, title: "GPU"},
	{key: record.FactGPUPCI, title: "GPU's PCI", own: true, detail: true},
	{key: record.FactNUMA, title: "NUMA"},
	{key: record.FactPCI, title: "PCI", own: true},
	{key: record.FactPCIe, title: "PCIe"},
	{key: record.FactRate, title: "rate"},
	{key: record.FactState, title: "state", detail: true},
	{key: record.FactMTU, title: "MTU"},
	{key: record.FactFirmware, title: "firmware"},
	{key: record.FactNetdev, title: "interface", own: true, detail: true},
	{key: record.FactAddress, title: "address", own: true, detail: true},
	{key: record.FactGID, title: "GID", own: true, detail: true},
}

// A mapBlock is the ports of nodes that are alike.
type mapBlock struct {
	hosts string
	// note says how the block differs from the first, whose rows it does not repeat.
	note    string
	columns []view.Column
	rows    [][]view.Cell
	leftOut []string
}

const mostMapBlocks = 12

// portMap puts the commonest kind of node first. The remarks apply to the whole map.
func portMap(inventory []record.Node, detailed bool) (blocks []mapBlock, remarks []string) {
	var nodes []record.Node
	var withoutGPU []string
	for _, node := range inventory {
		if node.Devices = view.Filter(node.Devices, record.Device.IsPort); len(node.Devices) == 0 {
			continue
		}
		slices.SortStableFunc(node.Devices, func(a, b record.Device) int { return cmp.Compare(railOf(a), railOf(b)) })
		if nodes = append(nodes, node); tested(node.Devices[0]) && !slices.ContainsFunc(node.Devices, hasGPU) {
			withoutGPU = append(withoutGPU, node.Host)
		}
	}
	kinds := partition.By(nodes, func(n record.Node) string { return strings.Join(view.Distinct(n.Devices, portKind), "\n") })
	slices.SortStableFunc(kinds, func(a, b []record.Node) int { return cmp.Compare(len(b), len(a)) })
	for i, alike := range kinds[:min(len(kinds), mostMapBlocks)] {
		var usual []record.Device
		if i > 0 {
			usual = kinds[0][0].Devices
		}
		blocks = append(blocks, newMapBlock(alike, usual, detailed))
	}
	if len(kinds) > mostMapBlocks {
		rest := view.Distinct(slices.Concat(kinds[mostMapBlocks:]...), hostOf)
		remarks = append(remarks, fmt.Sprintf("%s differ in other ways; %s lists their ports.", view.HostList(rest), record.ManifestFile))
	}
	if len(withoutGPU) > 0 {
		remarks = append(remarks, "No GPU is mapped to a port on "+view.HostList(withoutGPU)+", so host memory is used.")
	}
	return blocks, remarks
}

func hostOf(n record.Node) string { return n.Host }
func hasGPU(d record.Device) bool { return d.Facts[record.FactGPU] != "" }
func tested(d record.Device) bool { return d.Facts[record.FactRail] != "" }

// railOf sorts a port that has none last.
func railOf(d record.Device) uint64 {
	if rail, err := strconv.ParseUint(d.Facts[record.FactRail], 10, 32); err == nil {
		return rail
	}
	return 1 << 32
}

func portKind(d record.Device) string {
	kind := []string{d.Name, d.Facts[record.FactRail], d.Facts[record.FactLeftOut]}
	for _, fact := range mapFacts {
		if !fact.own && tested(d) {
			kind = append(kind, d.Facts[fact.key])
		}
	}
	return strings.Join(kind, "\t")
}

func newMapBlock(alike []record.Node, usual []record.Device, detailed bool) mapBlock {
	b, ports := mapBlock{hosts: view.HostList(view.Distinct(alike, hostOf))}, alike[0].Devices
	if len(alike) > 1 {
		b.hosts += " (" + human.Plural(len(alike), "node") + ")"
	}
	isUsual := func(d record.Device) bool { return slices.Contains(view.Distinct(usual, portKind), portKind(d)) }
	if slices.ContainsFunc(ports, isUsual) {
		missing := view.Filter(usual, func(u record.Device) bool { return !hasDevice(ports, u.Name) })
		names := view.Distinct(missing, func(d record.Device) string { return d.Name })
		b.note = "like the first" + view.Around(", without ", view.FirstFew(names), "")
		if ports = slices.DeleteFunc(slices.Clone(ports), isUsual); len(ports) > 0 {
			b.note += ", except for"
		}
	}
	facts := view.Filter(mapFacts, func(f mapFact) bool {
		return (detailed || !f.detail) && slices.ContainsFunc(ports, func(d record.Device) bool { return tested(d) && sharedFact(alike, d.Name, f.key) != "" })
	})
	b.columns = []view.Column{{Name: "rail"}, {Name: "NIC"}}
	for _, fact := range facts {
		b.columns = append(b.columns, view.Column{Name: fact.title})
	}
	for _, port := range ports {
		if !tested(port) {
			b.leftOut = append(b.leftOut, port.Name+" is left out: "+port.Facts[record.FactLeftOut])
			continue
		}
		row := []view.Cell{{Text: port.Facts[record.FactRail]}, {Text: port.Name, Under: port.Model}}
		for _, fact := range facts {
			c := view.Cell{Text: cmp.Or(sharedFact(alike, port.Name, fact.key), "-")}
			if common := sharedFact([]record.Node{{Devices: usual}}, port.Name, fact.key); !fact.own && common != "" && common != c.Text {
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

// sharedFact is "" unless every node's port of that name agrees.
func sharedFact(nodes []record.Node, port, key string) (value string) {
	for i, node := range nodes {
		for _, d := range node.Devices {
			if d.Name == port && i > 0 && d.Facts[key] != value {
				return ""
			} else if d.Name == port {
				value = d.Facts[key]
			}
		}
	}
	return value
}
