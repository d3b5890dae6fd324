// Package simulated is a made-up fleet of nodes, on which the real planner and judge of the fabric suite run. Its records are labelled
// simulated. A rail is the same port of every node, and a leaf is a switch that nodes are cabled to.
package simulated

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/format/topology"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/runner"
	"ridgeline/internal/simulated/network"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric"
	"ridgeline/internal/suites/fabric/endpoint"
)

// portGBits is every port's rate in Gbit/s.
const portGBits = 400

// A TopologyFile is the kind of file that describes a fleet's switches to the run.
type TopologyFile string

// The kinds.
const (
	NoTopology    TopologyFile = ""
	TopologyConf  TopologyFile = "topology.conf"
	IBNetDiscover TopologyFile = "ibnetdiscover"
)

// A Fleet is nodes named n0001 and so on, each with the ports mlx5_0 and so on.
type Fleet struct {
	Nodes, Rails int
	network.Design
	// Share is the part of its rate that a healthy link carries. Noise is the relative deviation of one measurement, and Dips is the
	// share of measurements that lose up to half by chance.
	Share, Noise, Dips float64
	Seed               uint64
	Faults             []Fault
	// GPUs gives each port a GPU.
	GPUs     bool
	Topology TopologyFile
	// Shuffled lists the hosts in an order that has nothing to do with their cables.
	Shuffled bool
}

// HealthyFleet is a healthy fleet, with one leaf for each rail.
func HealthyFleet(nodes, rails int, seed uint64) Fleet {
	return Fleet{Nodes: nodes, Rails: rails, Share: 0.97, Noise: 0.02, Dips: 0.01, Seed: seed}
}

// Host names a node, counting from 0.
func Host(i int) string { return fmt.Sprintf("n%04d", i+1) }

// Port names one of a node's ports.
func Port(node, rail int) record.Place {
	return record.Place{Host: Host(node), Device: fmt.Sprint("mlx5_", rail)}
}

// An Outcome is what a simulated run gave.
type Outcome struct {
	record.Run
	Findings []record.Finding
	// Steps counts the sets of measurements that ran at once.
	Steps int
}

// Rounds counts the run's rounds, retests included.
func (o Outcome) Rounds() (rounds int) {
	for i := range o.Records {
		rounds = max(rounds, o.Records[i].Round)
	}
	return rounds
}

// Run takes the fleet through preflight, the schedule and the retests, and judges the records. For each SlowPath fault without an
// Other, it sets that to the partner that was chosen.
func (f Fleet) Run(ctx context.Context, r fabric.Request) (o Outcome, err error) {
	s := newSimulation(f)
	switch f.Topology {
	case TopologyConf:
		r.Topology, err = topology.Parse(strings.NewReader(s.network.TopologyConf(Host)))
	case IBNetDiscover:
		r.Topology, err = topology.Parse(strings.NewReader(s.network.IBNetDiscover()))
	}
	if err != nil {
		return o, err
	}
	if r, err = r.Resolve(); err != nil {
		return o, err
	}
	plan, err := fabric.NewPlan(r, s.infos(), s)
	if err != nil {
		return o, err
	}
	o.Run = record.Run{
		Name: "simulated", Records: slices.Grow(append(r.Earlier, plan.Notes()...), f.expectedRecords(plan)),
		Manifest: &record.Manifest{Schema: record.Schema, Inventory: plan.Inventory(), Expectations: plan.Expectations()},
	}
	o.Manifest.Expectations.Inherited = r.Baselines
	keep := func(records []record.Record) ([]record.Record, error) {
		o.Records = append(o.Records, records...)
		return o.Records, nil
	}
	err = runner.Executor{Workers: new(cluster.Pool), Starting: func(suite.Case, int, int) {}, Keep: keep}.Run(ctx, o.Records, plan)
	o.Findings = registry.Judge().Findings(o.Run)
	o.Steps = s.step
	return o, err
}

// expectedRecords is the plan's estimate. On a network of several leaves, it allows for as many repeats of congested links.
func (f Fleet) expectedRecords(plan *fabric.Plan) int {
	if f.NodesPerLeaf > 0 {
		return 2 * plan.Records()
	}
	return plan.Records()
}

// hosts returns what the fleet's nodes would say of themselves.
func (s *simulation) infos() []fabric.HostInfo {
	program := endpoint.Program{Path: "perftest", Features: perftest.Features{ROCm: true, ROCmDmabuf: true}}
	programs := map[string]endpoint.Program{}
	for _, test := range fabric.Tests {
		programs[test] = program
	}
	infos := make([]fabric.HostInfo, s.Nodes)
	for i := range infos {
		info := &infos[i]
		info.Host = Host(i)
		info.Programs = programs
		info.Memlock = -1
		info.CPUs = make([]int, s.Rails)
		info.Managed = map[string]string{}
		address := netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)})
		info.Interfaces = []inventory.Interface{{Name: "eth0", Addresses: []netip.Addr{address}}}
		if s.isLost(i) {
			info.Unreached = errors.New("no route to host")
		}
		for rail := range s.Rails {
			s.addRail(info, network.Port{Node: i, Rail: rail})
		}
	}
	if s.Shuffled {
		s.random.Shuffle(len(infos), func(a, b int) { infos[a], infos[b] = infos[b], infos[a] })
	}
	return infos
}

// addRail gives the host's description a port, on a PCIe switch of its own with its GPU.
func (s *simulation) addRail(info *fabric.HostInfo, at network.Port) {
	name := Port(at.Node, at.Rail).Device
	path := []string{"pci0000:00", fmt.Sprint("switch", at.Rail), fmt.Sprint("port", at.Rail)}
	port := rdma.Port{
		Name: name, Device: name, Number: 1, State: "ACTIVE", LinkLayer: rdma.InfiniBand, RateGbit: portGBits,
		GUID: fmt.Sprintf("0x%016x", network.GUID(at)), PCI: &rdma.PCI{Address: fmt.Sprintf("0000:%02x:00.0", 0x10+at.Rail), Path: path},
	}
	if s.faultAt(DownPort, at) != nil {
		port.State = "DOWN"
	}
	info.Ports = append(info.Ports, port)
	if s.GPUs {
		pci := rdma.PCI{Address: fmt.Sprintf("0000:%02x:00.0", 0x80+at.Rail), Path: path}
		info.GPUs = append(info.GPUs, rdma.GPU{Name: fmt.Sprint("gpu", at.Rail), Vendor: inventory.AMD, Ordinal: at.Rail, PCI: pci})
		info.Managed[pci.Address] = "GPU"
	}
}
