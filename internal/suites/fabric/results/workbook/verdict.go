package workbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/partition"
	"ridgeline/internal/suites/fabric/results/links"
)

// A portProblem is one thing that is wrong with one port.
type portProblem struct{ text, nic string }

// verdict repeats what the findings and thresholds say of a node at one size.
func (s sheet) verdict(node links.Node, medians []links.PortMedian, blame *links.Blame) (text string, hasProblem bool) {
	if len(node.Ports) == 0 {
		return "not tested", true
	}
	var problems []portProblem
	allGated := true
	hiddenByMedian := 0
	for _, port := range node.Ports {
		median := medians[port]
		nic := s.fleet.Ports[port].Device
		for _, kind := range blame.KindsAt(port) {
			problems = append(problems, portProblem{"named in a finding (" + kind + ")", nic})
		}
		allGated = allGated && median.Gated
		switch {
		case median.Missed:
			problems = append(problems, portProblem{"missed the threshold", nic})
		case median.Measured():
			hiddenByMedian += median.Misses + median.Fails
		case median.Fails > 0:
			problems = append(problems, portProblem{"error", nic})
		default:
			problems = append(problems, portProblem{"not tested", nic})
		}
	}
	var parts []string
	switch {
	case len(problems) > 0:
		parts = describeProblems(problems, len(node.Ports))
	case allGated:
		parts = []string{"met the threshold"}
	default:
		parts = []string{"no threshold"}
	}
	if hiddenByMedian > 0 {
		parts = append(parts, fmt.Sprintf("other measurements that missed it or failed: %d", hiddenByMedian))
	}
	return strings.Join(parts, "; "), len(problems) > 0
}

// describeProblems gives each problem once, with its NICs unless all the node's ports have it.
func describeProblems(problems []portProblem, ports int) (parts []string) {
	for _, group := range partition.By(problems, func(p portProblem) string { return p.text }) {
		if len(group) == ports {
			parts = append(parts, group[0].text)
			continue
		}
		var nics []string
		for _, p := range group {
			nics = append(nics, cmp.Or(p.nic, "unnamed port"))
		}
		parts = append(parts, group[0].text+": "+strings.Join(slices.Compact(nics), ", "))
	}
	return parts
}
