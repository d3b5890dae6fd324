package results

import (
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
)

// headlines counts the parts whose state was read. A node that a retest read again counts once.
func headlines(run judge.Run) []judge.Headline {
	nodes := partition.Firsts(firstReadings(run.Run), func(n *Node) string { return n.Name })
	if len(nodes) == 0 {
		return nil
	}
	return []judge.Headline{{Name: "read the state of " + human.Plural(len(nodes), "node") + ": " + describe(nodes)}}
}
