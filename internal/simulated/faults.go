package simulated

import (
	"math/rand/v2"
	"slices"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/simulated/network"
)

// This file plants faults in a fleet, and scores the findings against them. A rail is the same port of every node. A leaf is a switch
// that nodes are cabled to, and its uplinks lead to the tier above. A step is one set of measurements that run at once.

// A Kind of fault.
type Kind string

// Faults of a node or its cable.
const (
	SlowNIC       Kind = "slow NIC"
	SlowSending   Kind = "NIC slow to send"
	SlowReceiving Kind = "NIC slow to receive"
	// SlowHost slows every rail, and the core that posts messages.
	SlowHost Kind = "slow host"
	// DeadPort is a port that reports itself active and carries nothing. DownPort is one that reports itself down.
	DeadPort    Kind = "dead port"
	DownPort    Kind = "port down"
	Unreachable Kind = "unreachable node"
	// FlappingLink goes down for a moment every few steps.
	FlappingLink Kind = "flapping link"
	// SlowUnderLoad is slow only while other rails of its node are at work.
	SlowUnderLoad Kind = "NIC slow under load"
	// SlowGPU is slow only from its GPU's memory.
	SlowGPU Kind = "slow GPU-to-NIC path"
)

// Faults of the switches.
const (
	// SlowPath is a route between two ports that is slow at any load.
	SlowPath Kind = "bad path"
	// LostUplinks takes down some of the uplinks of the port's leaf.
	LostUplinks Kind = "leaf with lost uplinks"
)

// NodeFaults are the kinds that any fleet can have.
var NodeFaults = []Kind{SlowNIC, SlowSending, SlowReceiving, SlowHost, DeadPort, DownPort, Unreachable}

// A Fault is at a port, or at a host where it has no device.
type Fault struct {
	Kind Kind
	At   record.Place
	// Other is the second end of a slow path. If it is not set, the path is that to the port's Partner-th partner, counting from 0.
	// A fixed pair would seldom be among the few that a large fleet measures.
	Other   record.Place
	Partner int
	// Speed is the share of its healthy speed that is left.
	Speed float64
	// From is the step at which it starts. At 0 it is there for preflight.
	From int
	// Period is the number of steps from one flap to the next.
	Period int
	// EarlierFlaps is the value of a flapping link's link_downed when the run starts.
	EarlierFlaps uint64
}

// Plant adds count faults on distinct nodes or leaves, taking the kinds in turn. A part is slowed by 15 to 90%, and a leaf loses a
// quarter to three quarters of its uplinks. Half of the unreachable nodes are lost during the run.
func (f *Fleet) Plant(count int, kinds ...Kind) {
	random := rand.New(rand.NewPCG(f.Seed, 0))
	for i, node := range random.Perm(f.Nodes)[:count] {
		fault := Fault{Kind: kinds[(i+int(f.Seed))%len(kinds)], At: Port(node, random.IntN(f.Rails)), Speed: 0.10 + 0.75*random.Float64()}
		switch fault.Kind {
		case SlowHost:
			fault.At.Device = ""
		case Unreachable:
			fault.At.Device = ""
			fault.From = random.IntN(2) * (1 + random.IntN(6))
		case FlappingLink:
			fault.Period = 2 + random.IntN(9)
		case SlowPath:
			fault.Partner = random.IntN(3)
		case LostUplinks:
			uplinks := network.New(f.Design, f.Nodes, f.Rails, f.Seed).Uplinks()
			least, most := (uplinks+3)/4, max(3*uplinks/4, 1)
			fault.Speed = 1 - float64(least+random.IntN(most-least+1))/float64(uplinks)
		}
		f.Faults = append(f.Faults, fault)
	}
	for i := range f.Faults {
		if f.Faults[i].Kind == LostUplinks {
			f.moveToFullLeaf(&f.Faults[i], random)
		}
	}
}

// moveToFullLeaf moves a fault to a leaf whose ports have no other fault, if there is one. With fewer ports at work, the remaining
// uplinks might carry all the traffic, and nothing would be slow.
func (f *Fleet) moveToFullLeaf(fault *Fault, random *rand.Rand) {
	switches := network.New(f.Design, f.Nodes, f.Rails, f.Seed)
	taken := map[int]bool{}
	for _, other := range f.Faults {
		for rail := range f.Rails {
			at := network.Port{Node: portAt(other.At).Node, Rail: rail}
			if other.Kind != LostUplinks && (other.At.Device == "" || at == portAt(other.At)) {
				taken[switches.Leaf(at)] = true
			}
		}
	}
	for _, port := range random.Perm(f.Nodes * f.Rails) {
		if at := (network.Port{Node: port / f.Rails, Rail: port % f.Rails}); !taken[switches.Leaf(at)] {
			fault.At = Port(at.Node, at.Rail)
			return
		}
	}
}

// Names reports whether a finding of the right kind blames the fault's place, and nothing else.
func (f Fleet) Names(finding record.Finding, fault Fault) bool {
	isExact := finding.Level == record.Fail && slices.Equal(finding.At, []record.Place{fault.At})
	switch fault.Kind {
	case SlowPath:
		namesBothEnds := len(finding.At) == 2 && slices.Contains(finding.At, fault.At) && slices.Contains(finding.At, fault.Other)
		return finding.Kind == "path" && finding.Level == record.Fail && namesBothEnds
	case LostUplinks:
		return finding.Kind == "uplinks" && finding.Level == record.Fail && f.coversLeaf(finding.At, fault.At)
	case SlowUnderLoad:
		return finding.Kind == "congestion" && slices.Equal(finding.At, []record.Place{fault.At})
	case SlowHost, Unreachable:
		return finding.Kind == "host" && isExact
	}
	blamesGPU := strings.Contains(finding.Summary, "its GPU")
	return finding.Kind == "device" && isExact && blamesGPU == (fault.Kind == SlowGPU)
}

// coversLeaf reports whether the places are those of a port's leaf. Where the leaf must be inferred, a quarter may be missing, and
// a quarter may be of other leaves.
func (f Fleet) coversLeaf(places []record.Place, at record.Place) bool {
	switches := network.New(f.Design, f.Nodes, f.Rails, f.Seed)
	leaf := switches.Leaf(portAt(at))
	own := 0
	for _, place := range places {
		if switches.Leaf(portAt(place)) == leaf {
			own++
		}
	}
	// A finding on uplinks does not list the ports that failed preflight.
	size := min(switches.NodesPerLeaf, f.Nodes-portAt(at).Node/switches.NodesPerLeaf*switches.NodesPerLeaf)
	for _, other := range f.Faults {
		isOnLeaf := switches.Leaf(network.Port{Node: portAt(other.At).Node, Rail: portAt(at).Rail}) == leaf
		if isOnLeaf && (other.Kind == Unreachable || other.Kind == DownPort) {
			size--
		}
	}
	if f.Topology != NoTopology {
		return own == len(places) && own >= size
	}
	return 4*own >= 3*len(places) && 4*own >= 3*size
}

// FalselyBlamed lists the healthy parts that the findings blame, at any level. A finding on uplinks is right if it has any port of a
// leaf that lost some.
func (f Fleet) FalselyBlamed(findings []record.Finding) (healthy []record.Place) {
	switches := network.New(f.Design, f.Nodes, f.Rails, f.Seed)
	isOnFaultyLeaf := func(at record.Place) bool {
		return slices.ContainsFunc(f.Faults, func(fault Fault) bool {
			return fault.Kind == LostUplinks && switches.Leaf(portAt(fault.At)) == switches.Leaf(portAt(at))
		})
	}
	for _, finding := range findings {
		if finding.Kind == "uplinks" {
			if !slices.ContainsFunc(finding.At, isOnFaultyLeaf) {
				healthy = append(healthy, finding.At...)
			}
			continue
		}
		for _, at := range finding.At {
			isHere := func(fault Fault) bool {
				isAtFault := fault.At == at || fault.Other == at || fault.At == record.Place{Host: at.Host}
				return isAtFault && fault.Kind != LostUplinks
			}
			if !slices.ContainsFunc(f.Faults, isHere) {
				healthy = append(healthy, at)
			}
		}
	}
	return healthy
}
