package judge

import (
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/shell"
)

const missingGPURemedy = "Run nvidia-smi and lspci there, and look for Xid 79 or RmInitAdapter in its kernel log."

// inventoryFindings reports missing GPUs and differing drivers.
// It reads the inventory, since a missing GPU leaves no record at all.
func inventoryFindings(run Run) []record.Finding {
	nodes := inventoriedNodes(run)
	return slices.Concat(unusableGPUs(run, nodes), shortNodes(run, nodes), otherDrivers(nodes))
}

// inventoriedNodes returns the nodes whose compute devices were listed.
// It leaves out those that were never reached, and those where only the ports were looked at.
func inventoriedNodes(run Run) []record.Node {
	return slices.DeleteFunc(slices.Clone(run.Inventory()), func(n record.Node) bool {
		return n.Bus == nil && n.GPUs() == nil && !slices.ContainsFunc(n.Devices, func(d record.Device) bool { return d.Is(record.ClassCPU) })
	})
}

// setUpReason matches the reasons for which a healthy GPU cannot be opened.
var setUpReason = regexp.MustCompile(`(?i)busy|unavailable|out.of.memory|not.permitted|no.binary|too old|not.supported`)

// unusableGPUs reports the nodes that can use some of their GPUs, but not all.
// A node that can use none lacks its driver, and is reported as untested instead.
func unusableGPUs(run Run, nodes []record.Node) (findings []record.Finding) {
	if !run.suites.selectionOf(run.Manifest).hasEveryGPU() {
		return nil
	}
	reasons := map[string][]string{}
	excused := map[string]int{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Case == record.WholeDevice && run.IsGPU(r.At.Device) && run.suites.isLocal(r.Suite) {
			reasons[r.At.Host] = append(reasons[r.At.Host], r.At.Device+": "+r.Reason)
			if r.Status == record.Skipped || r.BlamesSetup() || setUpReason.MatchString(r.Reason) {
				excused[r.At.Host]++
			}
		}
	}
	for _, node := range nodes {
		gpus := node.GPUs()
		if node.Bus == nil || gpus == nil {
			continue
		}
		wanted := node.Bus.NVIDIA
		where := "on its PCI bus"
		if node.Bus.GrantedBy != "" {
			wanted = min(node.Bus.Granted, wanted)
			where = "granted by " + node.Bus.GrantedBy
		}
		if len(gpus) >= wanted {
			continue
		}
		f := record.Finding{
			Level: record.Fail, Kind: KindHost, At: []record.Place{{Host: node.Host}},
			Summary:  fmt.Sprintf("%s: %s, of %d %s", node.Host, human.Plural(len(gpus), "usable GPU"), wanted, where),
			Evidence: append([]string{"it can use " + human.FirstFew(Map(gpus, withAddress), 16)}, reasons[node.Host]...),
			Remedy:   missingGPURemedy + " To test only some GPUs, name them with --device.", Reproduce: listGPUs(node.Host),
		}
		// CUDA shows a process one MIG instance, however many GPUs there are.
		partitioned := slices.ContainsFunc(gpus, func(d record.Device) bool { return strings.Contains(d.Model, " MIG ") })
		if node.Bus.GrantedBy != "" || partitioned || len(gpus)+excused[node.Host] >= wanted {
			f = AsIncomplete(f, KindUntested)
		}
		findings = append(findings, f)
	}
	return findings
}

// firstGPU returns a node's first GPU, or the zero Device if it has none.
func firstGPU(node record.Node) record.Device {
	if gpus := node.GPUs(); gpus != nil {
		return gpus[0]
	}
	return record.Device{}
}

// withAddress names a device with its PCI address.
func withAddress(d record.Device) string { return human.Join(" at ", d.Name, d.Facts[record.FactPCI]) }

// shortNodes reports the nodes that have fewer GPUs than their peers.
func shortNodes(run Run, nodes []record.Node) (findings []record.Finding) {
	for _, short := range gpuShortages(run, nodes) {
		host := short.node.Host
		findings = append(findings, record.Finding{
			Level: record.Fail, Kind: KindHost, At: []record.Place{{Host: host}},
			Summary:  fmt.Sprintf("%s: %s, peers %d", host, human.Plural(gpuCount(short.node), "GPU"), short.wanted),
			Evidence: []string{fmt.Sprintf("%d of %d nodes have %d", short.complete, len(nodes), short.wanted)},
			Remedy:   missingGPURemedy + " If it is meant to differ, test it apart from the rest.", Reproduce: listGPUs(host),
		})
	}
	return findings
}

// A gpuShortage is a node that has too few GPUs.
// wanted is how many it should have, and complete counts the nodes that have that many.
type gpuShortage struct {
	node             record.Node
	wanted, complete int
}

// gpuShortages compares each node with the most GPUs that a node of its model has.
func gpuShortages(run Run, nodes []record.Node) (shortages []gpuShortage) {
	if !run.suites.selectionOf(run.Manifest).hasEveryGPU() {
		return nil
	}
	uncounted := map[string]bool{}
	for _, part := range skippedParts(run) {
		uncounted[part.Host] = uncounted[part.Host] || slices.Contains(part.Devices, record.AnyGPU) && run.suites.isLocal(part.Suite)
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n record.Node) bool {
		if n.Bus == nil {
			return uncounted[n.Host]
		}
		return n.Bus.NVIDIA == 0 && n.Bus.GrantedBy != "" && n.GPUs() != nil
	})
	model := func(n record.Node) string { return firstGPU(n).Model }
	// A node with no GPU in use is compared with the commonest model, unless most nodes have none.
	commonest := ""
	withGPUs := slices.DeleteFunc(slices.Clone(nodes), func(n record.Node) bool { return n.GPUs() == nil })
	if 2*len(withGPUs) >= len(nodes) && len(withGPUs) > 0 {
		largest := slices.MaxFunc(partition.By(withGPUs, model), func(a, b []record.Node) int {
			return cmp.Or(len(a)-len(b), strings.Compare(model(a[0]), model(b[0])))
		})
		commonest = model(largest[0])
	}
	for _, peers := range partition.By(nodes, func(n record.Node) string { return cmp.Or(model(n), commonest) }) {
		sizes := partition.By(peers, gpuCount)
		complete := slices.MaxFunc(sizes, func(a, b []record.Node) int { return gpuCount(a[0]) - gpuCount(b[0]) })
		for _, same := range sizes {
			count := gpuCount(same[0])
			// Nodes are built with 1, 2, 4 or 8 GPUs, so a majority with one of those is another design.
			otherDesign := 2*len(same) > len(peers) && bits.OnesCount(uint(count)) <= 1
			if count == gpuCount(complete[0]) || otherDesign {
				continue
			}
			for _, node := range same {
				shortages = append(shortages, gpuShortage{node: node, wanted: gpuCount(complete[0]), complete: len(complete)})
			}
		}
	}
	return shortages
}

// otherDrivers warns of the nodes whose driver differs from that of more than half.
func otherDrivers(nodes []record.Node) (findings []record.Finding) {
	driver := func(n record.Node) string { return firstGPU(n).Facts["driver"] }
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n record.Node) bool { return driver(n) == "" })
	versions := partition.By(nodes, driver)
	majority := slices.IndexFunc(versions, func(same []record.Node) bool { return 2*len(same) > len(nodes) })
	for i, same := range versions {
		if majority < 0 || i == majority {
			continue
		}
		places := Map(same, func(n record.Node) record.Place { return record.Place{Host: n.Host} })
		evidence := fmt.Sprintf("%s, where %s have %s", driver(same[0]), human.Plural(len(versions[majority]), "node"),
			driver(versions[majority][0]))
		findings = append(findings, record.Finding{
			Level: record.Warn, Kind: "differs", At: places,
			Summary:  Summary(places, "GPU driver %s, peers have %s", driver(same[0]), driver(versions[majority][0])),
			Evidence: []string{evidence}, Remedy: "Bring every node to one version.", Reproduce: listGPUs(same[0].Host),
		})
	}
	return findings
}

// listGPUs returns the command that lists a host's GPUs.
func listGPUs(host string) string { return shell.Line("ssh", "--", host, "nvidia-smi") }
