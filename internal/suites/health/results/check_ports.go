package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/partition"
)

// This file checks a node's RDMA ports. A compute port is one that is meant for the traffic between GPUs, and a rail is one that is up.

const (
	cableRemedy  = "Check the cable, the transceiver and the switch port."
	unusedRemedy = " If the port is meant to be unused, leave it out with --exclude-nic."
)

// manyFlaps is more than maintenance and reboots of a switch explain.
const manyFlaps = 10

// checkPortsAreUp reports the compute ports that are down, or slower than the fastest port of the same model on the node.
func (list *problems) checkPortsAreUp(node *Node) {
	rails := node.rails()
	down := partition.Filter(node.Ports, func(p Port) bool { return p.IsCompute() && !p.isActive() })
	// A node with no port up may simply have no fabric. That is unlikely if it has several GPUs, and a cable in one of several ports.
	isPluggedIn := func(p Port) bool { return p.PhysicalState != "Disabled" }
	isInUse := len(rails) > 0 || node.GPUCount > 1 && len(down) > 1 && slices.ContainsFunc(down, isPluggedIn)
	for _, port := range down {
		remedy := cableRemedy
		if (rdma.Port{State: port.State}).Unconfigured() {
			remedy = "The link is up and not configured: check that a subnet manager is running."
		}
		if isInUse {
			list.forDevice(port.Name).fail("port", remedy+unusedRemedy, "port %s", port.stateText())
		} else {
			list.forDevice(port.Name).warn("port", remedy+unusedRemedy, "port %s, and the node has no RDMA port up", port.stateText())
		}
	}
	for _, same := range partition.By(rails, Port.kind) {
		best := slices.MaxFunc(same, func(a, b Port) int { return cmp.Compare(a.RateGbit, b.RateGbit) })
		for _, port := range same {
			if port.RateGbit > 0 && port.RateGbit < best.RateGbit {
				list.forDevice(port.Name).fail("rate", cableRemedy+unusedRemedy, "%s, %s has %s", port.rateText(), best.Name, best.rateText())
			}
		}
	}
	for _, port := range rails {
		if port.DownMembers == "" || list.hasFailed(port.Name, "rate") {
			continue
		}
		// A node's only bond, or one of a node without GPUs, may be there so that it can lose a member.
		s := severityWarn
		if node.GPUCount > 0 && len(rails) > 1 {
			s = severityFail
		}
		list.forDevice(port.Name).add(s, "rate", cableRemedy, "bond has lost %s", port.DownMembers)
	}
	for _, gpu := range node.GPUs {
		if gpu.WithoutNIC != "" {
			const remedy = "Look for the NIC in lspci and ibv_devices, and reseat it or load its driver."
			list.forDevice(gpu.Name).fail("nic", remedy, "no RDMA port of its own, unlike the other GPUs").evidence = []string{gpu.WithoutNIC}
		}
	}
}

// kind returns a key that is the same for ports of one model and link layer.
func (p Port) kind() string { return p.Model + " " + p.LinkLayer }

func (p Port) stateText() string {
	state := cmp.Or(p.State, "in an unknown state")
	if p.PhysicalState == "" {
		return state
	}
	return fmt.Sprintf("%s (%s)", state, p.PhysicalState)
}

func (p Port) rateText() string {
	if p.Lanes == nil {
		return fmt.Sprintf("%g Gbit/s", p.RateGbit)
	}
	return fmt.Sprintf("%g Gbit/s on %s", p.RateGbit, human.Plural(*p.Lanes, "lane"))
}

// checkPortSettings warns of the rails that are set up unlike the node's others, or that have often gone down.
func (list *problems) checkPortSettings(node *Node) {
	for _, same := range partition.By(node.rails(), Port.kind) {
		usualMTU := mostCommon(same, func(p Port) int { return p.MTU })
		usualKeys := mostCommon(same, func(p Port) string { return p.PartitionKeys })
		for _, port := range same {
			p := list.forDevice(port.Name)
			// An InfiniBand port's interface is for IPoIB, which RDMA does not use.
			if port.LinkLayer == rdma.Ethernet && port.MTU > 0 && port.MTU != usualMTU {
				p.warn("mtu", "Give every rail the same MTU.", "MTU %d, the other rails have %d", port.MTU, usualMTU)
			}
			if port.PartitionKeys != "" && port.PartitionKeys != usualKeys {
				p.warn("pkeys", "Check the subnet manager's partitions.",
					"partition keys %s, the other rails have %s", port.PartitionKeys, usualKeys)
			}
			if flaps := orZero(port.Flaps); flaps >= manyFlaps {
				p.warn("flaps", cableRemedy+" Then clear its counters, with perfquery -R or a reboot.", "%d link flaps", flaps)
			}
		}
	}
}

// mostCommon returns the value that the most items have, and of several such the highest. A zero is unknown, and does not count.
func mostCommon[T any, V cmp.Ordered](items []T, valueOf func(T) V) (usual V) {
	var unknown V
	counts := map[V]int{}
	for _, item := range items {
		if v := valueOf(item); v != unknown {
			counts[v]++
		}
	}
	for v, count := range counts {
		if cmp.Or(cmp.Compare(count, counts[usual]), cmp.Compare(v, usual)) > 0 {
			usual = v
		}
	}
	return usual
}
