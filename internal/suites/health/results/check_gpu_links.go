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

const (
	nvlinkRemedy = "Drain the node, reset its GPUs and restart the Fabric Manager. If the links stay down, have the GPU or its board serviced."
	fabricRemedy = "Start nvidia-fabricmanager, in the driver's version, and read its log. In a rack, check the NVLink switches' manager."

	partOfBoardRemedy = "That is as it should be if the guest has only some of the board's GPUs."
)

// These tell a GPU's design by its model's name, since NVML does not.
var (
	// addInCard matches those that sit in a slot, and have NVLink only where a bridge joins them.
	addInCard = regexp.MustCompile(`(?i)PCIe|\bNVL\b|RTX|Quadro|TITAN|GeForce|\bA[34]0\b`)
	// baseboardModule matches those that are wired to their siblings on a board, unless addInCard does too.
	baseboardModule = regexp.MustCompile(`(?i)SXM|HBM3|\b(H20|H200|[AH]800|G?B[123]00|GH200)\b`)
	// fewerLinks matches those that are sold with some of their chip's links turned off.
	fewerLinks = regexp.MustCompile(`\b[AH]800\b|DGXS`)
)

func isBaseboardModel(model string) bool {
	return baseboardModule.MatchString(model) && !addInCard.MatchString(model)
}

func (g GPU) isOnBaseboard() bool { return isBaseboardModel(g.Model) }

// isAMDModule matches the models that xGMI joins to their siblings on a board.
func isAMDModule(model string) bool {
	return strings.Contains(model, "MI250") || strings.Contains(model, "MI3")
}

// checkGPULinks holds each GPU's links to those of its siblings: the node's other GPUs of its model.
// A GPU in MIG mode has its NVLinks turned off.
func (list *problems) checkGPULinks(node *Node) {
	if node.FabricNotReady != "" {
		list.of("").fail("fabric", fabricRemedy, "NVSwitches not set up by Fabric Manager: %s", node.FabricNotReady)
	}
	linked := partition.Filter(node.GPUs, func(gpu GPU) bool { return gpu.Answered != 0 && !isSet(gpu.MIGEnabled) })
	for _, siblings := range partition.By(linked, func(gpu GPU) string { return gpu.Model }) {
		for _, gpu := range siblings {
			p := list.of(gpu.Name)
			if gpu.Vendor == inventory.AMD {
				p.checkXGMI(node, gpu, siblings)
			} else {
				p.checkFabric(gpu)
				p.checkNVLinks(node, gpu, siblings)
			}
		}
	}
}

// highest returns the highest of a reading among some GPUs.
func highest(gpus []GPU, reading func(GPU) *int64) (most int64) {
	for _, gpu := range gpus {
		most = max(most, value(reading(gpu)))
	}
	return most
}

func (p part) checkNVLinks(node *Node, gpu GPU, siblings []GPU) {
	const check = "nvlink"
	up := value(gpu.LinksUp)
	down := value(gpu.LinksDown)
	most := highest(siblings, func(sibling GPU) *int64 { return sibling.LinksUp })
	hasSwitches := node.NVSwitches > 0 || gpu.FabricState != nil
	// A guest may have been given only some of a board's GPUs, and the links to the others are then down.
	mayBePartOfBoard := node.Guest != 0 && !hasSwitches
	text := fmt.Sprintf("%d of %d NVLinks down (%s)", down, up+down, strings.ReplaceAll(gpu.DownLinks, ",", ", "))
	hasMIG := slices.ContainsFunc(node.GPUs, func(other GPU) bool { return isSet(other.MIGEnabled) })
	switch {
	case hasMIG && !hasSwitches:
		// Its links to that GPU are down too.
	case up == 0 && addInCard.MatchString(gpu.Model):
		// It has no bridge.
	case up < most && down == 0:
		p.fail(check, nvlinkRemedy, "%s up, peers %d", human.Plural(up, "NVLink"), most)
	case up < most:
		p.fail(check, nvlinkRemedy, "%s", text)
	case down == 0, addInCard.MatchString(gpu.Model), up > 0 && fewerLinks.MatchString(gpu.Model):
		// It has all the links that its design does.
	case up == 0 && len(siblings) == 1 && (node.GPUCount == 1 || !hasSwitches):
		// It has no GPU to reach.
	case mayBePartOfBoard && up <= down:
		p.warn(check, partOfBoardRemedy, "%d of %d NVLinks down", down, up+down)
	default:
		p.fail(check, nvlinkRemedy, "%s", text)
	}
}

func (p part) checkFabric(gpu GPU) {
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

func (p part) checkXGMI(node *Node, gpu GPU, siblings []GPU) {
	// A bridge joins up to four cards, and another card in the same node may have none.
	const mostBridgedPeers = 3
	const boardSize = 8
	const remedy = "Drain the node and power-cycle it. If amd-smi xgmi still shows a link down, have the GPU or its board serviced."
	peers := value(gpu.XGMIPeers)
	most := highest(siblings, func(sibling GPU) *int64 { return sibling.XGMIPeers })
	isModule := isAMDModule(gpu.Model)
	switch {
	case peers < most && (peers > 0 || most > mostBridgedPeers || isModule):
		p.fail("xgmi", remedy, "%s linked by xGMI, peers %d", human.Plural(peers, "GPU"), most)
	case most > 0, len(siblings) == 1, !isModule:
	case node.Guest != 0 && node.GPUCount < boardSize:
		p.warn("xgmi", partOfBoardRemedy, "no xGMI link to any other GPU")
	default:
		p.fail("xgmi", remedy, "no xGMI link to any other GPU")
	}
}
