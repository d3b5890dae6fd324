package judge

import (
	"fmt"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/result"
)

// oddShare is the share of slow or fast figures past which they are no longer odd ones.
const oddShare = 0.05

// unsettled blames nothing, since any large fleet has some slow figures by chance.
func (f *fabric) unsettled() []result.Finding {
	if len(f.Unsettled) == 0 {
		return nil
	}
	finding := unplaced(result.Warn, "unconfirmed", human.Plural(len(f.Unsettled), "slow figure")+" between ports that are fine elsewhere had no retest",
		"Measure these links again. If they stay slow, the paths are at fault; if not, it was chance.")
	first := f.Unsettled[0]
	finding.Evidence = []string{labelled(pointName(first), f.Unsettled)}
	finding.Reproduce = f.command(first, []result.Place{first.At, *first.Peer})
	return []result.Finding{finding}
}

// noise says when the main point was too unsteady for the tolerance to mean what it says.
func (f *fabric) noise() []result.Finding {
	if len(f.Likes) == 0 || f.Likes[0].Latency() {
		return nil
	}
	main := f.Likes[0]
	finding := unplaced(result.Warn, "noisy", "the figures are unsteady, so a small fault could hide among them",
		"Stop other work on the nodes and the fabric, or give a longer --duration.")
	if main.Band > 1.25*main.Tolerance {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s: sound links scatter by %s, so a link counted as slow only %s under the median, in place of %s",
			pointName(main.Example), human.Percent(main.Scatter), human.Percent(main.Band), human.Percent(main.Tolerance)))
	}
	if dips := len(main.Dips); isMany(dips, main) {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%d of %d figures were slow and then fine on retest, as shared uplinks would cause", dips, main.Samples),
			labelled("the first of them", main.Dips[:min(dips, 5)]))
	}
	if finding.Evidence == nil {
		return nil
	}
	finding.Reproduce = f.command(main.Example, nil)
	return []result.Finding{finding}
}

func isMany(figures int, like *blame.Like) bool {
	return figures > 2 && float64(figures) > oddShare*float64(like.Samples)
}

// uneven says when most links are slow, and so are their own standard.
func (f *fabric) uneven() []result.Finding {
	if len(f.Likes) == 0 || f.Likes[0].Latency() {
		return nil
	}
	main := f.Likes[0]
	faster := main.Faster()
	if !isMany(len(faster), main) {
		return nil
	}
	finding := unplaced(result.Warn, "uneven", "most links are slower than the fastest, so a fault that they share could hide in the median",
		"Look at what the fast links have in common. If each stays within one switch, check the uplinks; if they join the same few nodes, suspect the other nodes.")
	finding.Evidence = []string{
		fmt.Sprintf("%s: %d of %d figures are around %s, against a fleet median of %s", pointName(main.Example), len(faster), main.Samples,
			withUnit(main.Example, measure.Median(figures(faster))), human.Figure(main.Median())),
		labelled("the fast links", faster),
	}
	finding.Reproduce = f.command(main.Example, nil)
	return []result.Finding{finding}
}
