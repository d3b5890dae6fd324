// Package network simulates a rail-optimized fat tree: its routes, how flows share its links, and its latency. It imports nothing of
// Ridgeline, and knows nothing of how results are judged.
//
// A rail is the same port of every node, and has its own leaf and spine switches. A pod is a set of leaves with the spines that they
// share. A leaf has one uplink to each spine of its pod, and a spine has as many links to the core as to its leaves. Traffic between
// pods or rails passes through the core.
package network

// A Routing is how a switch chooses among its uplinks.
type Routing string

const (
	// ECMP hashes each queue pair to one uplink, whatever the load. The same pair of ports always takes the same routes.
	ECMP Routing = "static ECMP"
	// Adaptive spreads packets over all the uplinks that work.
	Adaptive Routing = "adaptive routing"
)

// A Design is how a network is built. The zero value has one leaf for each rail.
type Design struct {
	// NodesPerLeaf is 0 where a rail's nodes all fit on one leaf.
	NodesPerLeaf int
	// Oversubscription is a leaf's downlinks over its uplinks. 0 stands for 1.
	Oversubscription int
	// LeavesPerPod is 0 where a rail's leaves all share their spines.
	LeavesPerPod int
	// Routing is Adaptive if it is not set.
	Routing Routing
	// RailOnly leaves out the routes between rails.
	RailOnly bool
}

// A Port is one rail of one node.
type Port struct{ Node, Rail int }

// A Network is a design, built for so many nodes and rails.
type Network struct {
	Design
	Nodes, Rails int
	// Salt seeds the switches' hash.
	Salt uint64
	// lost counts the uplinks that are down, by Leaf. They are those to the first spines.
	lost map[int]int
}

// New builds a network.
func New(design Design, nodes, rails int, salt uint64) *Network {
	n := &Network{Design: design, Nodes: nodes, Rails: rails, Salt: salt, lost: map[int]int{}}
	if n.NodesPerLeaf == 0 {
		n.NodesPerLeaf = nodes
	}
	n.Oversubscription = max(n.Oversubscription, 1)
	if n.LeavesPerPod == 0 {
		n.LeavesPerPod = n.leavesPerRail()
	}
	return n
}

func (n *Network) leavesPerRail() int { return (n.Nodes + n.NodesPerLeaf - 1) / n.NodesPerLeaf }

// Uplinks returns how many uplinks each leaf is built with, which is also the number of spines in a pod.
func (n *Network) Uplinks() int { return max(n.NodesPerLeaf/n.Oversubscription, 1) }

// Leaf numbers a port's leaf, among those of all rails.
func (n *Network) Leaf(p Port) int { return p.Node/n.NodesPerLeaf*n.Rails + p.Rail }

// pod numbers a port's set of spines, among those of all rails.
func (n *Network) pod(p Port) int { return p.Node/n.NodesPerLeaf/n.LeavesPerPod*n.Rails + p.Rail }

// LoseUplinks takes down so many of the uplinks of a port's leaf.
func (n *Network) LoseUplinks(p Port, count int) { n.lost[n.Leaf(p)] = count }

// Switches counts the switches between two ports. It is 0 if there is no route.
func (n *Network) Switches(from, to Port) int {
	switch {
	case n.Leaf(from) == n.Leaf(to):
		return 1
	case n.RailOnly && from.Rail != to.Rail, n.firstSpine(from, to) >= n.Uplinks():
		return 0
	case n.pod(from) == n.pod(to):
		return 3
	}
	return 5
}

// firstSpine returns the number of the first spine that the leaves of both ports still reach.
func (n *Network) firstSpine(from, to Port) int { return max(n.lost[n.Leaf(from)], n.lost[n.Leaf(to)]) }

// LatencyUS is the time of a small message from one port to the other: 2.1 µs within a leaf, and 4.5 µs through the core.
func (n *Network) LatencyUS(from, to Port) float64 {
	const endsUS, switchUS = 1.5, 0.6
	return endsUS + switchUS*float64(n.Switches(from, to))
}
