package fabric

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// Preflight is the checks that run before any test. It chooses the engine, and turns each host's description into a node, whose rails
// are the ports that will be tested. Each problem becomes a note, which is a record on the node or the port.

// A preflight turns what the nodes have into what will be tested. It never stops at the first problem.
type preflight struct {
	Request
	infos []HostInfo
	nodes []*node
	// owners counts the nodes that have each address. Every node has the same one on a container bridge, or behind NAT.
	owners map[netip.Addr]int
	// whyVerbs says why the verbs engine was chosen instead of perftest, or is "".
	whyVerbs string
}

// preflight settles the engine, and makes a node of each host's description.
func (r Request) preflight(infos []HostInfo) (*preflight, error) {
	p := &preflight{Request: r, infos: infos, owners: map[netip.Addr]int{}}
	reached, withRDMA := 0, 0
	for _, s := range infos {
		for _, i := range s.Interfaces {
			for _, address := range i.Addresses {
				p.owners[address]++
			}
		}
		if s.Unreached == nil {
			reached++
		}
		if s.hasRDMA() {
			withRDMA++
		}
	}
	tooFewRDMANodes := r.Engine == "" && !r.RDMA && !defaultsToRDMA(reached, withRDMA)
	if tooFewRDMANodes {
		p.Engine = TCP
	} else if r.Engine == "" {
		p.Engine, p.whyVerbs = p.chooseRDMAEngine()
	}
	engine := p.engine()
	p.Include = engine.includedPorts(r)
	if err := p.checkNames(); err != nil && reached > 0 {
		return nil, err
	}
	for i, s := range infos {
		n := &node{
			host:      s.Host,
			index:     i,
			inventory: suite.InventoryEntry(s.Host, s.Node),
		}
		p.nodes = append(p.nodes, n)
		if s.Unreached != nil {
			n.lost = true
			n.notes = []record.Record{Unreachable(s.Host, s.Unreached)}
		} else {
			engine.checkNode(p, n, s)
		}
		if s.NoPod != nil {
			n.addProblem(record.CauseSetup, "", "its vPOD is not known: "+s.NoPod.Error(),
				"Let this user run afmctl through sudo without a password, or set vpod_source to cluster_file.")
		}
		if tooFewRDMANodes && s.hasRDMA() {
			n.addProblem(record.CauseSetup, "", "its RDMA ports were not tested, since no other node has one",
				"Add such a node, or give --engine tcp.")
		}
	}
	engine.checkFleet(p)
	return p, nil
}

// defaultsToRDMA reports whether the default engine is one for RDMA, given how many nodes answered and how many have RDMA ports. It
// looks only at the hardware, so that a missing perftest or libibverbs is reported, and not hidden by a test over TCP.
func defaultsToRDMA(reached, withRDMA int) bool {
	return withRDMA >= 2 || withRDMA == 1 && reached <= 2
}

// checkNames refuses a requested port that no node has, which is the user's mistake and no fault of the nodes.
func (p *preflight) checkNames() error {
	for _, name := range p.Include {
		if !slices.ContainsFunc(p.infos, func(s HostInfo) bool { return s.has(name) }) {
			return &device.UnavailableError{What: fmt.Sprintf("no node has a port or an interface called %.60q that is up", name)}
		}
	}
	return nil
}

// has reports whether the host's description has an RDMA port, device or network interface of that name.
func (s HostInfo) has(name string) bool {
	for _, port := range s.Ports {
		if name == port.Name || name == port.Device || name == port.Netdev {
			return true
		}
	}
	return slices.ContainsFunc(s.Interfaces, func(i inventory.Interface) bool { return i.Name == name })
}

// contactAddress returns the address at which the other nodes can reach this one, and its interface. It prefers the address at which
// the coordinator reached it, then those of its name, and then any other. An address that other nodes have too, or a loopback address,
// is the last resort. It skips the excluded interfaces.
func (p *preflight) contactAddress(s HostInfo, excluded []string) (inventory.Interface, netip.Addr) {
	candidates := append([]netip.Addr{s.Address}, s.Named...)
	for _, i := range s.Interfaces {
		candidates = append(candidates, i.Addresses...)
	}
	for _, shared := range []bool{false, true} {
		for _, address := range candidates {
			address = address.Unmap()
			for _, i := range s.Interfaces {
				onLoopback := address.IsLoopback() && slices.ContainsFunc(i.Addresses, netip.Addr.IsLoopback)
				owned := slices.Contains(i.Addresses, address) || onLoopback
				unique := p.owners[address] == 1 && !address.IsLoopback()
				if owned && (shared || unique) && !slices.Contains(excluded, i.Name) {
					return i, address
				}
			}
		}
	}
	return inventory.Interface{}, netip.Addr{}
}

// PreflightNode takes one node through preflight for RDMA, and returns its ports and its problems.
func PreflightNode(ctx context.Context, workers *cluster.Pool) (record.Node, []record.Record, error) {
	r, err := Request{RDMA: true}.Resolve()
	if err != nil {
		return record.Node{}, nil, err
	}
	infos := InspectHosts(ctx, workers, workers.Hosts()[:1], r)
	p, err := r.withTestsFor(infos).preflight(infos)
	if err != nil {
		return record.Node{}, nil, err
	}
	return p.nodes[0].inventory, p.nodes[0].notes, nil
}
