package judge

import (
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/result"
)

// Culprit is the node that a finding shows to be at fault by itself. A path, or a doubt between several nodes, is no node's fault.
func Culprit(f result.Finding) (host string, found bool) {
	if f.Level != result.Fail || len(f.At) == 0 || f.Kind == blame.Unresolved || f.Kind == blame.Congestion ||
		slices.ContainsFunc(f.At, func(at result.Place) bool { return at.Host != f.At[0].Host }) {
		return "", false
	}
	return f.At[0].Host, true
}
