package judge

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
	"ridgeline/internal/shell"
)

func gpusOf(node result.Node) []result.Device {
	return slices.DeleteFunc(slices.Clone(node.Devices), func(d result.Device) bool { return !strings.HasPrefix(d.Name, op.CUDA+":") })
}

// oddNodes names those that lack a GPU which most others have, since a card that has fallen off the bus leaves no record at all.
// It also warns of a driver that differs.
func oddNodes(run result.Run) (findings []result.Finding) {
	if run.Manifest == nil || !slices.ContainsFunc(run.Records, func(r result.Record) bool { return r.Suite != result.Fabric }) {
		return nil
	}
	nodes := slices.DeleteFunc(slices.Clone(run.Manifest.Inventory), func(n result.Node) bool {
		return !slices.ContainsFunc(n.Devices, func(d result.Device) bool { return d.Name == op.CPU }) && len(gpusOf(n)) == 0
	})
	usual, odd := majority(nodes, func(n result.Node) int { return len(gpusOf(n)) })
	for _, node := range odd {
		if has, wanted := len(gpusOf(node)), len(gpusOf(usual[0])); has < wanted {
			findings = append(findings, result.Finding{
				Level: result.Fail, Kind: kindHost, At: []result.Place{{Host: node.Host}},
				Summary:  fmt.Sprintf("%s has %s that can be used, where most nodes have %d", node.Host, human.Plural(has, "GPU"), wanted),
				Evidence: []string{fmt.Sprintf("%d of %d nodes have %d", len(usual), len(nodes), wanted)}, Reproduce: listGPUs(node.Host),
				Remedy: "Run nvidia-smi and lspci there, and look for Xid 79 in its kernel log. If it is meant to differ, test it apart from the rest.",
			})
		}
	}
	driver := func(n result.Node) string { return gpusOf(n)[0].Facts["driver"] }
	usual, odd = majority(slices.DeleteFunc(nodes, func(n result.Node) bool { return len(gpusOf(n)) == 0 || driver(n) == "" }), driver)
	for _, same := range partition.By(odd, driver) {
		places := each(same, func(n result.Node) result.Place { return result.Place{Host: n.Host} })
		findings = append(findings, result.Finding{
			Level: result.Warn, Kind: "differs", At: places, Summary: fmt.Sprintf("the GPU driver of %s differs from the fleet's", placeList(places)),
			Evidence: []string{fmt.Sprintf("%s, where %s have %s", driver(same[0]), human.Plural(len(usual), "node"), driver(usual[0]))},
			Remedy:   "Bring every node to one version.", Reproduce: listGPUs(same[0].Host),
		})
	}
	return findings
}

func listGPUs(host string) string { return shell.Line("ssh", "--", host, "nvidia-smi") }

// majority splits off the nodes that differ from more than half. Where no value has so many, none is odd.
func majority[K comparable](nodes []result.Node, value func(result.Node) K) (usual, odd []result.Node) {
	camps := partition.By(nodes, value)
	i := slices.IndexFunc(camps, func(camp []result.Node) bool { return 2*len(camp) > len(nodes) })
	if i < 0 {
		return nil, nil
	}
	return camps[i], slices.Concat(slices.Concat(camps[:i]...), slices.Concat(camps[i+1:]...))
}
