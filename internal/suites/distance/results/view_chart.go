package results

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// charted indexes the commonest CPU and GPU, since a second model's ladder would lie on the first's. The table has them all.
func (l ladder) charted() (indexes []int) {
	seen := map[string]bool{}
	for i, k := range l.kin {
		if !seen[k.side()] && slices.ContainsFunc(l.rungs, func(r *rung) bool { return r.kin == i && r.whole() }) {
			seen[k.side()], indexes = true, append(indexes, i)
		}
	}
	return indexes
}

// plotted leaves out the way back from a GPU, which would lie on top of the way there.
func (l ladder) plotted() []*rung {
	kin := append(l.charted(), betweenNodes)
	return view.Filter(l.rungs, func(r *rung) bool {
		return r.whole() && slices.Contains(kin, r.kin) && !slices.ContainsFunc(l.rungs, func(out *rung) bool { return out.back == r })
	})
}

func (l ladder) chart() chart.Ladder {
	c := chart.Ladder{
		Title:    human.Printable("Latency and bandwidth at each distance" + l.suffix),
		Subtitle: "On each step, → is how many times longer the wait is, and ↓ how many times less the bandwidth.",
	}
	rungs := l.plotted()
	has := func(test func(*rung) bool) bool { return slices.ContainsFunc(rungs, test) }
	for _, i := range l.charted() {
		c.Legend = append(c.Legend, chart.Key{Label: human.Printable(l.groupName(i)), Ink: l.ink(i)})
	}
	if has(func(r *rung) bool { return r.kin == betweenNodes }) {
		c.Legend = append(c.Legend, chart.Key{Label: l.groupName(betweenNodes), Ink: l.ink(betweenNodes)})
	}
	if i := slices.IndexFunc(rungs, func(r *rung) bool { return r.alone > 0 }); i >= 0 {
		c.Legend = append(c.Legend, chart.Key{Label: "one thread alone", Ink: l.ink(rungs[i].kin), Shape: chart.Ring})
	}
	if has(func(r *rung) bool { return len(r.labels) > 0 }) {
		c.Legend = append(c.Legend, chart.Key{Label: "has a [caveat]", Ink: chart.Muted, Shape: chart.Diamond})
	}
	if has(func(r *rung) bool { return r.among != "" }) {
		c.Subtitle += " Like devices and links are shown by their median, and bars reach the extremes."
	}
	for _, r := range rungs {
		name, nodes, _ := strings.Cut(human.Printable(r.name), " on ") // two short lines fit where a long one does not
		drawn := chart.Rung{
			Key: chart.Key{Label: name, Ink: l.ink(r.kin)}, Seconds: r.seconds, Bandwidth: r.bandwidth, Alone: r.alone, From: slices.Index(rungs, r.from),
		}
		if drawn.From >= 0 {
			latency, perByte := r.dearer()
			drawn.Step = directed(latency, "→", "←") + "  " + directed(perByte, "↓", "↑")
		}
		if nodes != "" {
			drawn.Second = "on " + nodes
		}
		if r.back != nil {
			drawn.Notes = append(drawn.Notes, "back: "+r.back.latencyText()+" · "+r.back.bandwidthText())
		}
		if len(r.labels) > 0 {
			drawn.Shape, drawn.Dashed, drawn.Notes = chart.Diamond, true, append(drawn.Notes, human.Printable(view.Tagged(r.labels)))
		}
		c.Rungs = append(c.Rungs, drawn)
	}
	return c
}

func (l ladder) ink(kin int) chart.Ink {
	switch {
	case kin == betweenNodes:
		return chart.Series(3)
	case l.kin[kin].isCPU():
		return chart.Series(0)
	}
	return chart.Series(2)
}

// directed points the way that a step goes on the chart, so that its factor is never under 1.
func directed(factor float64, dearer, cheaper string) string {
	if factor < 1 && roughly(1/factor) != roughly(1) {
		return cheaper + roughly(1/factor)
	}
	return dearer + roughly(factor)
}

// roughly has two digits under 100, and three above.
func roughly(factor float64) string {
	switch {
	case factor < 0.95 || factor >= 1e9:
		return view.Times(factor)
	case factor < 9.95:
		return fmt.Sprintf("%.1f×", factor)
	}
	unit := max(math.Pow10(int(math.Log10(factor))-2), 1)
	return fmt.Sprintf("%.0f×", math.Round(factor/unit)*unit)
}
