package fabric

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/ibv"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/verbs"
)

// This file has the checks before a test that concern libibverbs. They also run when perftest is the engine, since the verbs engine
// then verifies each link's data in a short data check. A rail is one tested port of a node, which meets the same port of other nodes.
// A point is one test at one message size and QP count.

// The size of a rail's receive buffer, which is also the most that one end verifies in a test. Soft-RoCE gets less, since comparing
// the data competes with it for the CPU.
const (
	targetBytes         = 32 << 20
	softwareTargetBytes = 2 << 20
)

// checkVerbs checks that the verbs engine can run on a node, and returns the kind of memory that its tests use.
func (p *preflight) checkVerbs(n *node, s HostInfo) (memory perftest.Memory) {
	if f := s.NoVerbs; f != nil {
		n.addProblem(record.CauseSetup, "", f.Problem, f.Remedy)
	}
	if len(s.GPUs) == 0 || len(s.Ports) == 0 {
		return memory
	}
	if s.GPUs[0].Vendor == inventory.AMD {
		n.addProblem(record.CauseSetup, "", "it has AMD GPUs, whose memory the verbs engine cannot use", "Give --engine perftest.")
		return perftest.Memory{Kind: perftest.ROCm}
	}
	return perftest.Memory{Kind: perftest.CUDA, Dmabuf: p.requiresDmabuf() || !s.PeerMemory}
}

func (p *preflight) requiresDmabuf() bool { return p.Config != nil && p.Config.RequireDmabuf }

// layoutFor returns the sizes of the buffers and queues of each rail, on a node with that many. It keeps within the node's limit on
// locked memory if it can. With perftest as the engine, they are sized for the data check.
func (p *preflight) layoutFor(s HostInfo, rails int) verbs.Layout {
	layout := verbs.Layout{MaxBytes: dataCheckBytes, MaxQPs: 1}
	if p.Engine == Verbs {
		layout.MaxBytes = 1
		points, _ := p.points(Verbs)
		for _, point := range points {
			layout.MaxBytes = max(layout.MaxBytes, int(point.Bytes))
			layout.MaxQPs = max(layout.MaxQPs, point.QPs)
		}
	}
	target := targetBytes
	if slices.ContainsFunc(s.Ports, func(port rdma.Port) bool { return port.Software }) {
		target = softwareTargetBytes
	}
	// If the limit allows, leave room for the larger messages that are tried on a fleet which seems slow throughout.
	lockable := s.lockableBytes(rails)
	largest := layout
	largest.MaxBytes = max(layout.MaxBytes, linkpeers.SaturatingBytes)
	if p.Engine != Verbs || largest.LockedBytes() > lockable {
		largest = layout
	}
	layout.TargetBytes = max(min(target, lockable-largest.LockedBytes()), 0)
	return layout
}

// lockableBytes returns the memory that each of that many rails may lock.
func (s HostInfo) lockableBytes(rails int) int {
	if s.Memlock < 0 {
		return math.MaxInt
	}
	return int(s.Memlock) / max(rails, 1)
}

// hasRoomFor reports whether the verbs engine can lock the memory for messages of that size on the rail.
func (r *Rail) hasRoomFor(messageBytes int64) bool {
	layout := r.layout
	layout.MaxBytes = max(layout.MaxBytes, int(messageBytes))
	return layout.LockedBytes() <= r.lockableBytes
}

// addVerbsSettings gives a rail the capabilities that libibverbs reported for its port, and its class of service. If the verbs engine
// cannot use the port, that is a problem where it is the engine, and a warning where perftest is.
func (p *preflight) addVerbsSettings(n *node, s HostInfo, r *Rail) {
	probe := s.Probes[r.port.Name]
	r.capabilities = probe.Capabilities
	if probe.DataDirect != "" && r.memory.Kind == perftest.CUDA {
		r.memory.Dmabuf = true
		r.memory.DataDirect = true
	}
	if !probe.SRD {
		r.class = ibv.Class{
			TrafficClass: *cmp.Or(p.TrafficClass, &s.Class.TrafficClass),
			ServiceLevel: *cmp.Or(p.ServiceLevel, &s.Class.ServiceLevel),
			PKeyIndex:    *cmp.Or(p.PKeyIndex, &s.Class.PKeyIndex),
		}
	}
	fault := probe.Fault
	if r.port.IWARP {
		fault = &verbs.Fault{Problem: "it is an iWARP port, which needs the connection manager", Remedy: "Give --perftest-arg=-R."}
	}
	switch {
	case fault != nil && p.Engine == Verbs:
		n.addProblem(record.CauseSetup, r.port.Name, fault.Problem, fault.Remedy)
	case fault != nil || s.NoVerbs != nil:
		r.noDataCheck = cmp.Or(s.NoVerbs, fault)
		if p.Engine == Perftest {
			n.addWarning("the data on its links is not verified: "+r.noDataCheck.Problem, r.noDataCheck.Remedy)
		}
	}
}

// checkPointLimits leaves out the points that one of the node's ports cannot run, and notes why. The others still run.
func (p *preflight) checkPointLimits(n *node) {
	points, _ := p.points(p.Engine)
	var noted []string
	for _, point := range points {
		for _, r := range n.rails {
			why := r.whyUnsupported(point, p.Engine)
			if why == "" {
				continue
			}
			n.unsupportedPoints = append(n.unsupportedPoints, testAtSize{point.Test, point.Bytes})
			if !slices.Contains(noted, why) {
				noted = append(noted, why)
				n.addProblem(record.CauseSetup, "", why, "Choose other tests or sizes, with --test and --size or in the config.")
			}
			break
		}
	}
}

// whyUnsupported says why the rail's port cannot run a point, or returns "".
func (r *Rail) whyUnsupported(p Point, engine string) string {
	c := r.capabilities
	largest := c.MaxRDMA
	if p.verb == verbSend {
		largest = c.MaxSend
	}
	if p.verb == verbSend && c.SRD && engine == Perftest {
		largest = c.MTU
	}
	switch {
	case p.verb == verbWrite && c.NoWrite, p.verb == verbRead && c.NoRead:
		return fmt.Sprintf("%s was not run: this generation of EFA has no RDMA %s", p.Test, p.verb)
	case largest > 0 && p.Bytes > largest:
		return fmt.Sprintf("%s was not run above %d bytes, which is the most that its ports take", p.Test, largest)
	}
	return ""
}
