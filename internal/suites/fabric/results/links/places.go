package links

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// This file lists a run's nodes and ports, and gives each port its rail: its number within its node, which is the same for the ports
// that are tested with each other.

// A Node is a host that the inventory or a record names. Nodes are in the order of their names,
// unless the inventory has another, in which case its own come first.
type Node struct {
	Host string
	// Ports index Fleet.Ports, by rail.
	Ports []int32
}

// A Port is one end of a link. In a journal from elsewhere it may have no device.
type Port struct {
	record.Place
	Node, Rail int
}

const (
	noRail = -1
	// MaxRails bounds the rails that are drawn. It is more than any real node has.
	MaxRails = 64
)

// portIndex returns the place's index in f.Ports, and adds it if it is new.
func (f *Fleet) portIndex(at record.Place) int32 {
	index, known := f.portOf[at]
	if !known {
		index = int32(len(f.Ports))
		f.portOf[at] = index
		f.Ports = append(f.Ports, Port{Place: at, Rail: noRail})
	}
	return index
}

// addInventory adds the ports to which the inventory gives a rail.
func (f *Fleet) addInventory() {
	for _, node := range f.Run.Inventory() {
		for _, device := range node.Devices {
			if rail, err := strconv.Atoi(device.Facts[record.FactRail]); err == nil && rail >= 0 && rail < MaxRails {
				index := f.portIndex(record.Place{Host: node.Host, Device: device.Name})
				f.Ports[index].Rail = rail
			}
		}
	}
}

// assignNodesAndRails lists the nodes, and gives each port its node and rail. The order of the records makes no difference.
func (f *Fleet) assignNodesAndRails() {
	portsOf := map[string][]int32{}
	for _, i := range f.Notes {
		if host := f.Run.Records[i].At.Host; host != "" {
			portsOf[host] = nil
		}
	}
	unplaced := map[string]bool{} // the names of devices that have no rail yet
	widest := 0
	for i, port := range f.Ports {
		portsOf[port.Host] = append(portsOf[port.Host], int32(i))
		widest = max(widest, len(portsOf[port.Host]))
		if port.Rail == noRail {
			unplaced[port.Device] = true
		}
	}
	for _, node := range f.Run.Inventory() {
		f.Nodes = append(f.Nodes, Node{node.Host, portsOf[node.Host]})
		delete(portsOf, node.Host)
	}
	listed := len(f.Nodes)
	for host, ports := range portsOf {
		f.Nodes = append(f.Nodes, Node{host, ports})
	}
	byHost := func(a, b Node) int { return human.CompareNatural(a.Host, b.Host) }
	if slices.IsSortedFunc(f.Nodes[:listed], byHost) {
		listed = 0
	}
	slices.SortFunc(f.Nodes[listed:], byHost)
	rank := map[string]int{}
	for i, name := range slices.SortedFunc(maps.Keys(unplaced), human.CompareNatural) {
		rank[name] = i
	}
	for i := range f.Nodes {
		f.placePorts(i, rank, len(rank) <= widest)
	}
}

// placePorts sorts a node's ports by rail, and gives those that the inventory lacks the rails after the others.
// Where all nodes use the same device names, a port takes the rail of its name, even if one before it is missing.
func (f *Fleet) placePorts(node int, rank map[string]int, sharedNames bool) {
	ports := f.Nodes[node].Ports
	order := func(index int32) int {
		if port := f.Ports[index]; port.Rail != noRail {
			return port.Rail
		}
		return MaxRails + rank[f.Ports[index].Device]
	}
	slices.SortStableFunc(ports, func(a, b int32) int { return cmp.Compare(order(a), order(b)) })
	free := 0
	for _, index := range ports {
		port := &f.Ports[index]
		if port.Rail == noRail && sharedNames {
			port.Rail = rank[port.Device]
		}
		port.Node = node
		port.Rail = max(port.Rail, free)
		free = port.Rail + 1
	}
	f.Rails = max(f.Rails, free)
}

// RailName returns the device name that a rail's ports share, or else its number.
func (f *Fleet) RailName(rail int) (name string) {
	for _, port := range f.Ports {
		if port.Rail != rail {
			continue
		}
		if name != "" && port.Device != name {
			return "rail " + strconv.Itoa(rail)
		}
		name = port.Device
	}
	return cmp.Or(name, "rail "+strconv.Itoa(rail))
}
