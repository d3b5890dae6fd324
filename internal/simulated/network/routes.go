package network

// This file routes flows through a fat tree of leaf, spine and core switches. A stream is the part of a flow that takes one route: one
// queue pair under ECMP, or the whole flow under adaptive routing.

// A Flow is one-way traffic on some queue pairs. Rates are shares of a link's.
type Flow struct {
	From, To Port
	QPs      int
	// Most is the highest rate that its two ends can reach.
	Most float64
}

// A linkID identifies one direction of a link between switches, or under adaptive routing of all of a switch's uplinks together.
// It packs four fields, 16 bits apart: the leaf or pod below the link, the link's number there, its tier, and 1 if it leads upward.
type linkID uint64

// The tiers of links.
const (
	leafToSpine = iota
	spineToCore
)

// Rates returns what each flow gets when they all run at once. No two may leave the same port, or enter the same one.
func (n *Network) Rates(flows []Flow) []float64 {
	r := router{Network: n, links: make(map[linkID]int, 2*len(flows))}
	rates := make([]float64, len(flows))
	var owners []int
	for i, f := range flows {
		switch switches := n.Switches(f.From, f.To); switches {
		case 0:
		case 1:
			rates[i] = f.Most
		default:
			for range r.route(f, switches > 3) {
				owners = append(owners, i)
			}
		}
	}
	for stream, rate := range r.fairRates() {
		rates[owners[stream]] += rate
	}
	return rates
}

// A router lays flows on the links.
type router struct {
	*Network
	sharing
	// links has the index of each link that is in use.
	links map[linkID]int
}

// route adds the flow's streams, and returns how many they are.
func (r *router) route(f Flow, throughCore bool) (streams int) {
	const longestRoute = 5
	// The limit of the two ends acts as one more link, which only this flow uses.
	ends := r.addLink(f.Most)
	from, to := r.Leaf(f.From), r.Leaf(f.To)
	if r.Routing != ECMP {
		up := r.link(leafToSpine, from, 0, true, r.Uplinks()-r.lost[from])
		down := r.link(leafToSpine, to, 0, false, r.Uplinks()-r.lost[to])
		route := append(make([]int, 0, longestRoute), ends, up, down)
		if width := r.Uplinks() * r.LeavesPerPod; throughCore {
			route = append(route, r.link(spineToCore, r.pod(f.From), 0, true, width), r.link(spineToCore, r.pod(f.To), 0, false, width))
		}
		r.addStream(route)
		return 1
	}
	first := r.firstSpine(f.From, f.To)
	for qp := range max(f.QPs, 1) {
		hash := r.hash(f, qp)
		spine := first + int(uint32(hash))%(r.Uplinks()-first)
		up := r.link(leafToSpine, from, spine, true, 1)
		down := r.link(leafToSpine, to, spine, false, 1)
		route := append(make([]int, 0, longestRoute), ends, up, down)
		if core := spine*r.LeavesPerPod + int(hash>>33)%r.LeavesPerPod; throughCore {
			route = append(route, r.link(spineToCore, r.pod(f.From), core, true, 1), r.link(spineToCore, r.pod(f.To), core, false, 1))
		}
		r.addStream(route)
	}
	return max(f.QPs, 1)
}

// link returns the index of a link that is so many cables wide.
func (r *router) link(tier, below, number int, upward bool, cables int) int {
	id := linkID(below)<<48 | linkID(number)<<32 | linkID(tier)<<16
	if upward {
		id |= 1
	}
	index, used := r.links[id]
	if !used {
		index = r.addLink(float64(cables))
		r.links[id] = index
	}
	return index
}

// hash mixes a queue pair's addresses, with the finalizer of SplitMix64.
func (n *Network) hash(f Flow, qp int) uint64 {
	h := n.Salt
	for _, field := range [...]int{f.From.Node, f.From.Rail, f.To.Node, f.To.Rail, qp} {
		h += uint64(field) + 0x9e3779b97f4a7c15
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>27) * 0x94d049bb133111eb
		h ^= h >> 31
	}
	return h
}
