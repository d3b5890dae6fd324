package results

import (
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file finds failed NVLink bridges. Two cards whose bridge has failed look like two that never had one,
// so it takes the node's other cards, or other nodes, to tell.

// A bridgedNode is a node's GPUs of one model, and how many of them should have NVLink.
type bridgedNode struct {
	nodePairs
	// unlinked are the GPUs that have NVLink to no other.
	unlinked []record.Place
	// wanted is how many GPUs should have NVLink, or 0 if none is missing it.
	// why is the evidence, and confirmed says that it is beyond doubt.
	wanted    int
	why       string
	confirmed bool
}

func (n *bridgedNode) linked() int { return len(n.layout.island) - len(n.unlinked) }

// baseline names the nodes that are built like this one, and has the count that they are compared with.
func (n *bridgedNode) baseline() record.Baseline {
	b := n.subject("bridges")
	b.Params["kind"] = fmt.Sprint("bridges among ", len(n.layout.island))
	b.Metric = "gpus_with_nvlink"
	b.Median = float64(n.wanted)
	return b
}

// want notes evidence that count GPUs should have NVLink.
// Confirmed evidence outranks unconfirmed, and otherwise the higher count wins.
func (n *bridgedNode) want(count int, confirmed bool, why string) {
	isStricter := count > n.wanted && (confirmed || !n.confirmed)
	if count > n.linked() && (isStricter || confirmed && !n.confirmed) {
		n.wanted = count
		n.confirmed = confirmed
		n.why = why
	}
}

// bridgedNodes returns the nodes that may have bridges, each with the count that it is compared with.
// It leaves out those whose layout alone shows which pairs need NVLink.
func bridgedNodes(run judge.Run, groups []nodePairs) (nodes []*bridgedNode) {
	for _, g := range groups {
		if g.from != g.to || g.from == "" || !g.linksKnown || g.layout.fullMesh || g.layout.allLinked {
			continue
		}
		n := &bridgedNode{nodePairs: g}
		for _, gpu := range slices.SortedFunc(maps.Keys(g.layout.island), human.CompareNatural) {
			if g.layout.sizes[g.layout.island[gpu]] == 1 {
				n.unlinked = append(n.unlinked, record.Place{Host: g.pairs[0].At.Host, Device: gpu})
			}
		}
		nodes = append(nodes, n)
	}
	inherited := inheritedMedians(run)
	for _, peers := range partition.By(nodes, func(n *bridgedNode) string { return n.baseline().Subject() }) {
		most := slices.Max(judge.Map(peers, (*bridgedNode).linked))
		complete := len(partition.Filter(peers, func(n *bridgedNode) bool { return n.linked() == most }))
		for _, n := range peers {
			n.want(int(inherited[n.baseline().Subject()]), true, "the run that failed showed that more of them should have it")
			n.want(most, 2*complete >= len(peers), fmt.Sprintf("%d have it in %d of its %d peer nodes", most, complete, len(peers)))
			n.expectPairedCards()
		}
	}
	return nodes
}

// expectPairedCards expects every card of a whole server to be bridged in twos, if at least half of them are.
// Workstations often have a bridge on only some cards, and a subset of a node may split a pair.
func (n *bridgedNode) expectPairedCards() {
	cards := len(n.layout.island)
	isWholeServer := gpumodel.PlatformOf(n.from).Name != "" && cards == n.gpus
	inTwos := slices.Max(slices.Collect(maps.Values(n.layout.sizes))) == 2
	if isWholeServer && inTwos && cards%2 == 0 && 2*n.linked() >= cards {
		n.want(cards, 2*n.linked() > cards, "its other cards are bridged in twos")
	}
}

func bridgeFindings(run judge.Run, groups []nodePairs) (findings []record.Finding) {
	for _, n := range bridgedNodes(run, groups) {
		if n.wanted == 0 {
			continue
		}
		host := n.unlinked[0].Host
		f := record.Finding{
			Level: record.Fail, Kind: blame.Path, At: n.unlinked, Reproduce: reproducePairs(run, host),
			Summary:  judge.Summary(n.unlinked, "no NVLink bridge; %d of the node's GPUs have one, expected %d", n.linked(), n.wanted),
			Evidence: []string{fmt.Sprintf("%d of its %d GPUs have NVLink, and %s", n.linked(), len(n.layout.island), n.why)},
			Remedy: "nvidia-smi nvlink -s shows which links are up. Reseat or replace the bridge. " +
				"If that is by design, test it apart from the rest, with --device naming either the bridged cards or the others.",
		}
		if !n.confirmed {
			f.Summary += judge.Unconfirmed
			f = judge.AsIncomplete(f, "differs")
		}
		findings = append(findings, f)
	}
	return findings
}
