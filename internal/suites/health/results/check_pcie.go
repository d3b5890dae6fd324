package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
)

// This file checks the width, speed and error counts (AER) of each PCIe link between a root port and a GPU or a NIC.

const pcieRemedy = "Drain the node and power-cycle it. If that does not clear it, reseat the card, its riser and its cables, and check the BIOS."

// busyPercent is a utilization at which a GPU has no reason to lower its link's speed.
const busyPercent = 90

func (list *problems) checkPCIe(node *Node) {
	for _, link := range node.Links {
		list.forDevice(link.Device).checkLink(node, link)
	}
	for _, gpu := range node.GPUs {
		list.forDevice(gpu.Name).checkOwnLink(node, gpu)
	}
}

// name says which link of the path to its device this is.
func (l Link) name(node *Node) string {
	if l.Below == node.addressOf(l.Device) {
		return "PCIe link"
	}
	return fmt.Sprintf("PCIe uplink %s to %s", l.Above, l.Below)
}

func (p deviceProblems) checkLink(node *Node, link Link) {
	name := link.name(node)
	switch {
	case link.Width < link.MaxWidth:
		p.fail("pcie "+link.Above, pcieRemedy, "%s at x%d, capable of x%d", name, link.Width, link.MaxWidth)
	case link.SlowsWhenIdle == 0 && link.SpeedGT > 0 && link.SpeedGT < link.MaxSpeedGT:
		p.fail("pcie "+link.Above, pcieRemedy, "%s at %g GT/s, capable of %g", name, link.SpeedGT, link.MaxSpeedGT)
	}
	if count := orZero(link.Fatal); count > 0 {
		p.fail("aer "+link.Above, pcieRemedy, "%s on %s since boot", human.Plural(count, "fatal AER error"), name)
	} else if count := orZero(link.NonFatal); count > 0 {
		p.warn("aer "+link.Above, "Read the kernel log's AER lines, and have the link serviced if they recur.",
			"%s on %s since boot", human.Plural(count, "uncorrected AER error"), name)
	}
}

// checkOwnLink checks a GPU's PCIe link as its driver reports it, which is correct even in a virtual machine.
// The driver's maximum width is that of the card, and the slot may be narrower.
func (p deviceProblems) checkOwnLink(node *Node, gpu GPU) {
	if gpumodel.IsSuperchip(gpu.Model) {
		return
	}
	own := slices.IndexFunc(node.Links, func(link Link) bool { return link.Below == gpu.PCI })
	peerGPUs := partition.Filter(node.GPUs, func(other GPU) bool { return other.Model == gpu.Model })
	hasWiderPeer := orZero(gpu.PCIeWidth) < highest(peerGPUs, func(peer GPU) *int64 { return peer.PCIeWidth })
	isBusy := orZero(gpu.UtilizationPercent) >= busyPercent
	// On bare metal, sysfs knows the slot too.
	slotIsKnown := own >= 0 && (node.Guest == 0 || node.Links[own].Width < node.Links[own].MaxWidth)
	isNarrow := isUnder(gpu.PCIeWidth, gpu.PCIeMaxWidth) && !slotIsKnown
	switch {
	case isNarrow && (gpu.isOnBaseboard() || hasWiderPeer):
		p.fail("pcie", pcieRemedy, "PCIe link at x%d, capable of x%d", *gpu.PCIeWidth, *gpu.PCIeMaxWidth)
	case isBusy && isUnder(gpu.PCIeGeneration, gpu.PCIeMaxGeneration):
		p.fail("pcie", pcieRemedy, "PCIe link at Gen%d under load, capable of Gen%d", *gpu.PCIeGeneration, *gpu.PCIeMaxGeneration)
	case isNarrow:
		p.warn("pcie", "That is expected if its slot is no wider, which this machine does not show.",
			"PCIe link at x%d, the card is capable of x%d", *gpu.PCIeWidth, *gpu.PCIeMaxWidth)
	}
}
