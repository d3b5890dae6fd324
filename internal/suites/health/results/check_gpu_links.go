package results

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory"
	"ridgeline/internal/partition"
)

// This file checks the links between a node's GPUs: NVLink and Fabric Manager on NVIDIA's, and xGMI on AMD's.
// A GPU's peers are the node's other GPUs of the same model. A guest is a virtual machine.

const (
	nvlinkRemedy = "Drain the node, reset its GPUs and restart the Fabric Manager. If the links stay down, have the GPU or its board serviced."
	fabricRemedy = "Start nvidia-fabricmanager, in the driver's version, and read its log. In a rack, check the NVLink switches' manager."

	partOfBoardRemedy = "That is expected if the guest has only some of the board's GPUs."
)

// These patterns infer a GPU's form factor from its model name, since NVML does not report it.
var (
	// addInCard matches those that sit in a slot, and have NVLink only where a bridge joins them.
	addInCard = regexp.MustCompile(`(?i)PCIe|\bNVL\b|RTX|Quadro|TITAN|GeForce|\bA[34]0\b`)
	// baseboardModule matches those that are wired to their peers on a board, unless addInCard does too.
	baseboardModule = regexp.MustCompile(`(?i)SXM|HBM3|\b(H20|H200|[AH]800|G?B[123]00|GH200)\b`)
	// fewerLinks matches those that are sold with some of their chip's links turned off.
	fewerLinks = regexp.MustCompile(`\b[AH]800\b|DGXS`)
)

func isBaseboardModel(model string) bool {
	return baseboardModule.MatchString(model) && !addInCard.MatchString(model)
}

func (g GPU) isOnBaseboard() bool { return isBaseboardModel(g.Model) }

// isAMDModule matches the models that xGMI joins to their peers on a board.
func isAMDModule(model string) bool {
	return strings.Contains(model, "MI250") || strings.Contains(model, "MI3")
}

// checkGPULinks compares each GPU's links with those of its peers.
// A GPU in MIG mode has its NVLinks turned off.
func (list *problems) checkGPULinks(node *Node) {
	if node.FabricNotReady != "" {
		list.forDevice("").fail("fabric", fabricRemedy, "NVSwitches not set up by Fabric Manager: %s", node.FabricNotReady)
	}
	linked := partition.Filter(node.GPUs, func(gpu GPU) bool { return gpu.Answered != 0 && !isSet(gpu.MIGEnabled) })
	for _, peerGPUs := range partition.By(linked, func(gpu GPU) string { return gpu.Model }) {
		for _, gpu := range peerGPUs {
			p := list.forDevice(gpu.Name)
			if gpu.Vendor == inventory.AMD {
				p.checkXGMI(node, gpu, peerGPUs)
			} else {
				p.checkFabric(gpu)
				p.checkNVLinks(node, gpu, peerGPUs)
			}
		}
	}
}

// highest returns the highest of a reading among some GPUs.
func highest(gpus []GPU, reading func(GPU) *int64) (most int64) {
	for _, gpu := range gpus {
		most = max(most, orZero(reading(gpu)))
	}
	return most
}

func (p deviceProblems) checkNVLinks(node *Node, gpu GPU, peerGPUs []GPU) {
	const check = "nvlink"
	up := orZero(gpu.LinksUp)
	down := orZero(gpu.LinksDown)
	most := highest(peerGPUs, func(peer GPU) *int64 { return peer.LinksUp })
	hasSwitches := node.NVSwitches > 0 || gpu.FabricState != nil
	// A guest may have been given only some of a board's GPUs, and the links to the others are then down.
	mayBePartOfBoard := node.Guest != 0 && !hasSwitches
	text := fmt.Sprintf("%d of %d NVLinks down (%s)", down, up+down, strings.ReplaceAll(gpu.DownLinks, ",", ", "))
	hasMIG := slices.ContainsFunc(node.GPUs, func(other GPU) bool { return isSet(other.MIGEnabled) })
	switch {
	case hasMIG && !hasSwitches:
		// Without NVSwitches, the links to a GPU in MIG mode are down too.
	case up == 0 && addInCard.MatchString(gpu.Model):
		// It has no bridge.
	case up < most && down == 0:
		p.fail(check, nvlinkRemedy, "%s up, peers %d", human.Plural(up, "NVLink"), most)
	case up < most:
		p.fail(check, nvlinkRemedy, "%s", text)
	case down == 0, addInCard.MatchString(gpu.Model), up > 0 && fewerLinks.MatchString(gpu.Model):
		// It has all the links that its design does.
	case up == 0 && len(peerGPUs) == 1 && (node.GPUCount == 1 || !hasSwitches):
		// It has no GPU to reach.
	case mayBePartOfBoard && up <= down:
		p.warn(check, partOfBoardRemedy, "%d of %d NVLinks down", down, up+down)
	default:
		p.fail(check, nvlinkRemedy, "%s", text)
	}
}

func (p deviceProblems) checkFabric(gpu GPU) {
	const completed = 3 // NVML_GPU_FABRIC_STATE_COMPLETED
	switch {
	case gpu.FabricState == nil:
	case *gpu.FabricState != completed:
		p.fail("fabric", fabricRemedy, "registration with Fabric Manager not completed")
	case isSet(gpu.FabricStatus):
		p.fail("fabric", fabricRemedy, "registration with Fabric Manager failed, status %d", *gpu.FabricStatus)
	case isSet(gpu.FabricDegraded):
		p.fail("fabric", nvlinkRemedy, "NVLink fabric degraded, in bandwidth or routes")
	}
}

func (p deviceProblems) checkXGMI(node *Node, gpu GPU, peerGPUs []GPU) {
	// A bridge joins up to four cards, and another card in the same node may have none.
	const mostBridgedPeers = 3
	const boardSize = 8
	const remedy = "Drain the node and power-cycle it. If amd-smi xgmi still shows a link down, have the GPU or its board serviced."
	peers := orZero(gpu.XGMIPeers)
	most := highest(peerGPUs, func(peer GPU) *int64 { return peer.XGMIPeers })
	isModule := isAMDModule(gpu.Model)
	switch {
	case peers < most && (peers > 0 || most > mostBridgedPeers || isModule):
		p.fail("xgmi", remedy, "%s linked by xGMI, peers %d", human.Plural(peers, "GPU"), most)
	case most > 0, len(peerGPUs) == 1, !isModule:
	case node.Guest != 0 && node.GPUCount < boardSize:
		p.warn("xgmi", partOfBoardRemedy, "no xGMI link to any other GPU")
	default:
		p.fail("xgmi", remedy, "no xGMI link to any other GPU")
	}
}
