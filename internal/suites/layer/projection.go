package layer

import (
	"ridgeline/internal/device"
	"ridgeline/internal/suites/layer/results"
)

// standIn returns a layer for fewer ranks, each of which has the experts and the rows that one of the whole layer's ranks has.
// Where they have too few experts for its top-k, more tokens with a smaller one give the same rows, and the shared expert narrows to match.
func standIn(whole device.MoEConfig, ranks int) device.MoEConfig {
	c := whole
	c.Ranks = ranks
	c.Experts = whole.LocalExperts() * ranks
	for c.TopK > c.Experts || whole.TopK%c.TopK != 0 {
		c.TopK--
	}
	factor := whole.TopK / c.TopK
	c.Tokens *= factor
	c.SharedWidth = (whole.SharedWidth/device.MoEAlign + factor - 1) / factor * device.MoEAlign
	return c
}

func (c *Case) isProjected() bool { return c.ep != len(c.job.Ranks) }

// trafficGrowth is how many times more of a rank's rows cross the slowest links at the case's EP than among the ranks that ran.
// Those links join the nodes, or the ranks of a lone node.
func (c *Case) trafficGrowth() float64 {
	ranks := float64(len(c.job.Ranks))
	if ranks == 1 {
		return 1
	}
	// nodeRanks is how many ranks a row reaches without those links.
	nodeRanks := 1.0
	if c.job.Nodes > 1 {
		nodeRanks = ranks / float64(c.job.Nodes)
	}
	return (1 - nodeRanks/float64(c.ep)) / (1 - nodeRanks/ranks)
}

// projectionLabels say that the case is projected, and from which links.
func (c *Case) projectionLabels() []string {
	switch {
	case !c.isProjected():
		return nil
	case len(c.job.Ranks) == 1:
		return []string{results.LabelProjected, results.LabelNoLinks}
	case c.job.Nodes == 1:
		return []string{results.LabelProjected, results.LabelNodeLinks}
	}
	return []string{results.LabelProjected}
}
