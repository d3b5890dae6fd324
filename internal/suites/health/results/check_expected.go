package results

import (
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file checks a node against the inventory in an expectations file (--expect): its counts of parts, its models and its versions.

const expectedRemedy = "Repair or update the node. If that is intended, correct the inventory in the expectations file."

// checkExpected checks a node against the inventory of an expectations file.
func (list *problems) checkExpected(node *Node, expected record.ExpectedInventory) {
	host := list.forDevice("")
	// If the PCI bus cannot be read, the count has only the GPUs that the driver showed to this run.
	onlyGranted := node.NarrowedBy != "" && node.GPUCount <= len(node.GPUs)
	noneRead := node.GPUsUnread != "" && node.GPUCount == 0
	countIsPartial := onlyGranted || noneRead || node.HungIn != ""
	if want := expected.GPUs; want != nil && (node.GPUCount > *want || node.GPUCount < *want && !countIsPartial) {
		host.fail("gpus", lostRemedy, "%s, expected %d", human.Plural(node.GPUCount, "GPU"), *want)
	}
	if expected.GPUs == nil && node.GPUCount == 0 && !countIsPartial && expected.GPUModel != "" {
		host.fail("gpus", lostRemedy, "no GPU, expected %s", expected.GPUModel)
	}
	for _, gpu := range partition.Filter(node.GPUs, func(gpu GPU) bool { return gpu.Answered != 0 }) {
		p := list.forDevice(gpu.Name)
		if expected.GPUModel != "" && !gpu.hasWords(expected.GPUModel) {
			p.fail("model", expectedRemedy, "model %s, expected %s", gpu.Model, expected.GPUModel)
		}
		if up := orZero(gpu.LinksUp); up < int64(expected.NVLinks) && !isSet(gpu.MIGEnabled) && !list.hasFailed(gpu.Name, "nvlink") {
			p.fail("nvlink", nvlinkRemedy, "%s up, expected %d", human.Plural(up, "NVLink"), expected.NVLinks)
		}
		p.checkVersion("VBIOS", gpu.VBIOS, expected.VBIOS)
	}
	if len(node.GPUs) > 0 {
		host.checkVersion("GPU driver", node.Driver, expected.Driver)
	}
	list.checkExpectedPorts(node, expected)
	if node.Cores > 0 && node.Cores < expected.Cores {
		host.fail("cores", partsRemedy, "%s, expected %d", human.Plural(node.Cores, "core"), expected.Cores)
	}
	if gigabytes := float64(node.MemoryBytes) / 1e9; gigabytes > 0 && gigabytes < expected.MemoryGB {
		host.fail("memory", partsRemedy, "%.1f GB of memory, expected %g", gigabytes, expected.MemoryGB)
	}
	host.checkVersion("BIOS", node.BIOS, expected.BIOS)
	host.checkVersion("kernel", node.Kernel, expected.Kernel)
}

func (list problems) hasFailed(device, check string) bool {
	return slices.ContainsFunc(list, func(p problem) bool { return p.device == device && p.check == check && p.severity == severityFail })
}

// hasWords reports whether the model's name has each of some whole words, in either case. Hyphens divide words too, as in "A100-SXM4-80GB".
// A GPU on a baseboard also matches "SXM", which data sheets use and most model names omit.
func (g GPU) hasWords(text string) bool {
	wordsOf := func(text string) []string { return strings.Fields(strings.ToLower(strings.ReplaceAll(text, "-", " "))) }
	own := wordsOf(g.Model)
	if g.isOnBaseboard() {
		own = append(own, "sxm")
	}
	return !slices.ContainsFunc(wordsOf(text), func(word string) bool { return !slices.Contains(own, word) })
}

func (p deviceProblems) checkVersion(what, found, expected string) {
	// nvidia-smi and /proc print a VBIOS in different cases.
	expected = strings.TrimSpace(expected)
	switch {
	case expected == "", strings.EqualFold(found, expected):
	case found == "":
		p.add(severityIncomplete, what, "Take it out of the expectations file.", "%s unknown, expected %s", what, expected)
	default:
		p.fail(what, expectedRemedy, "%s %s, expected %s", what, found, expected)
	}
}

// checkExpectedPorts counts the compute ports, so that a storage port cannot stand in for one that is down.
// The others count only where the file expects more ports than the node has for compute.
func (list *problems) checkExpectedPorts(node *Node, expected record.ExpectedInventory) {
	if node.HungIn != "" {
		return
	}
	for _, port := range node.rails() {
		p := list.forDevice(port.Name)
		if port.RateGbit < expected.RDMAGbit && expected.RDMAPorts == nil && !list.hasFailed(port.Name, "rate") {
			p.fail("rate", cableRemedy, "%s, expected %g Gbit/s", port.rateText(), expected.RDMAGbit)
		}
		p.checkVersion("firmware", port.Firmware, expected.RDMAFirmware)
	}
	wanted := 0
	if expected.RDMAPorts != nil {
		wanted = *expected.RDMAPorts
	} else if expected.RDMAGbit > 0 && len(node.rails()) == 0 {
		wanted = 1
	}
	counted := partition.Filter(node.Ports, Port.IsCompute)
	if wanted > max(len(counted), node.GPUCount) {
		counted = node.Ports
	}
	good := partition.Filter(counted, func(p Port) bool { return p.isActive() && p.RateGbit >= expected.RDMAGbit })
	if len(good) >= wanted {
		return
	}
	at := ""
	if expected.RDMAGbit > 0 {
		at = " at " + Port{PortMetrics: PortMetrics{RateGbit: expected.RDMAGbit}}.rateText()
	}
	p := list.forDevice("").fail("ports", cableRemedy, "%s up%s, expected %d", human.Plural(len(good), "RDMA port"), at, wanted)
	for _, port := range counted {
		if !port.isActive() || port.RateGbit < expected.RDMAGbit {
			p.evidence = append(p.evidence, port.Name+" is "+port.stateText()+" at "+port.rateText())
		}
	}
}
