package moe

import (
	"fmt"
	"math"
	"slices"
)

// A census is what a workload's routes add up to, before any rank has run them.
type census struct {
	// reach has the most rows that each expert receives in any batch.
	reach []int
	// The imbalances are means over the batches.
	rankImbalance, expertImbalance float64
	// stored and fetched are the most rows that a rank stores into its neighbours' memory in a dispatch, and takes from there in a combine.
	stored, fetched int64
}

func (w workload) census(near func(a, b int) bool) census {
	c, r := census{reach: make([]int, w.Experts)}, w.router()
	for batch := range w.Batches {
		ofExpert, ofRank, total := make([]int, w.Experts), make([]int, w.Ranks), 0
		stored, fetched := make([]int64, w.Ranks), make([]int64, w.Ranks)
		for group := range w.DP {
			r.route(batch, group, false).each(w.TopK, func(token int, expert uint32) {
				owner := w.Owner(expert)
				ofExpert[expert]++
				ofRank[owner]++
				total++
				for rank := group * w.Siblings(); w.group(rank) == group; rank++ {
					if rank == owner || !near(rank, owner) {
						continue
					}
					if fetched[rank]++; w.Sends(rank, token) {
						stored[rank]++
					}
				}
			})
		}
		for expert, rows := range ofExpert {
			c.reach[expert] = max(c.reach[expert], rows)
		}
		share := 1 / float64(max(total, 1)) / float64(w.Batches)
		c.rankImbalance += float64(slices.Max(ofRank)) * float64(w.Ranks) * share
		c.expertImbalance += float64(slices.Max(ofExpert)) * float64(w.Experts) * share
		c.stored, c.fetched = max(c.stored, slices.Max(stored)), max(c.fetched, slices.Max(fetched))
	}
	return c
}

// overflow names the least capacity, in hundredths, that would hold the fullest expert.
func (c census) overflow(w workload) error {
	rows := slices.Max(c.reach)
	if rows <= w.Capacity {
		return nil
	}
	return fmt.Errorf("expert %d would be sent %d rows, and has room for %d; --capacity %g would do",
		slices.Index(c.reach, rows), rows, w.Capacity, math.Floor(100*float64(rows-1)/w.meanRows()+1+1e-6)/100)
}
