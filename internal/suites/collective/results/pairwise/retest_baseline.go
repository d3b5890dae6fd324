package pairwise

import (
	"ridgeline/internal/blame"
	"ridgeline/internal/record"
)

// A retest measures only the suspects, which are too few to be each other's peers.
// So a run stores the median and the limit of each peer group, and its retest is judged by those.
// A key is a record.Baseline without them: it only says which measurement the baseline is of.

// useEarlierBaseline gives a peer group the earlier run's baseline for the key, if that run stored one.
func useEarlierBaseline(g *blame.PeerGroup, earlier []record.Baseline, key record.Baseline) {
	if baseline, found := record.InheritedBaseline(earlier, key); found {
		g.Inherited = blame.Baseline{Median: baseline.Median, Limit: baseline.Limit}
	}
}

// withBaseline returns the key with the median and the limit of an analysed peer group, to be stored.
func withBaseline(key record.Baseline, g *blame.PeerGroup) record.Baseline {
	key.Median = g.Baseline.Median
	key.Limit = g.Baseline.Limit
	return key
}
