package workbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/partition"
	"ridgeline/internal/suites/fabric/results/links"
)

// A remark is about one port.
type remark struct{ text, nic string }

// verdict repeats what the findings and thresholds say of a node at one size.
func (s sheet) verdict(node links.Node, typical []links.Typical, blame *links.Blame) (text string, troubled bool) {
	if len(node.Ports) == 0 {
		return "not tested", true
	}
	var remarks []remark
	gated, hidden := true, 0
	for _, port := range node.Ports {
		t, nic := typical[port], s.fleet.Ports[port].Device
		for _, kind := range blame.KindsAt(port) {
			remarks = append(remarks, remark{"named in a finding (" + kind + ")", nic})
		}
		switch gated = gated && t.Gated; {
		case t.Missed:
			remarks = append(remarks, remark{"missed the threshold", nic})
		case t.Measured():
			hidden += t.Misses + t.Fails
		case t.Fails > 0:
			remarks = append(remarks, remark{"error", nic})
		default:
			remarks = append(remarks, remark{"not tested", nic})
		}
	}
	var parts []string
	for _, alike := range partition.By(remarks, func(r remark) string { return r.text }) {
		var nics []string
		for _, r := range alike {
			nics = append(nics, cmp.Or(r.nic, "unnamed port"))
		}
		if len(alike) == len(node.Ports) {
			parts = append(parts, alike[0].text)
		} else {
			parts = append(parts, alike[0].text+": "+strings.Join(slices.Compact(nics), ", "))
		}
	}
	if troubled = len(parts) > 0; !troubled && gated {
		parts = []string{"met the threshold"}
	} else if !troubled {
		parts = []string{"not gated"}
	}
	if hidden > 0 {
		parts = append(parts, fmt.Sprintf("other measurements that missed it or failed: %d", hidden))
	}
	return strings.Join(parts, "; "), troubled
}
