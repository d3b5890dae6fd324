package links

import (
	"cmp"
	"slices"
)

// A SlowLink is an entry in the list of the slowest links.
type SlowLink struct {
	Link
	Step *Step
	// RelativeSpeed is the link's speed as a fraction of its point's median.
	RelativeSpeed float64
}

// Slowest lists up to limit links that were furthest under their test's median, each with its worst result, and without retests. A
// blamed part gets only one entry, or it would fill the list.
func (f *Fleet) Slowest(limit int, blame *Blame) (slowest []SlowLink) {
	for _, point := range f.Screened {
		median := point.Spread().Median
		for _, step := range point.Steps {
			for _, l := range step.Links {
				speed := point.RelativeSpeed(l.Value, median)
				tooFast := len(slowest) == limit && speed >= slowest[limit-1].RelativeSpeed
				if !l.Measured() || tooFast {
					continue
				}
				suspect := blame.SuspectOf(l)
				listed := slices.IndexFunc(slowest, func(other SlowLink) bool {
					sameEnds := other.From == l.From && other.To == l.To
					return sameEnds || suspect >= 0 && blame.SuspectOf(other.Link) == suspect
				})
				entry := SlowLink{Link: l, Step: step, RelativeSpeed: speed}
				if listed < 0 {
					slowest = append(slowest, entry)
				} else if speed < slowest[listed].RelativeSpeed {
					slowest[listed] = entry
				}
				slices.SortStableFunc(slowest, func(a, b SlowLink) int { return cmp.Compare(a.RelativeSpeed, b.RelativeSpeed) })
				slowest = slowest[:min(len(slowest), limit)]
			}
		}
	}
	return slowest
}
