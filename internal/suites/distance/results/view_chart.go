package results

import (
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// This file charts a hierarchy: the latency and bandwidth of every level from the caches to the network.
// A group is the devices of one model, and a level's parent is the nearer level that it is compared with.

// plottedGroups indexes the commonest CPU and GPU, since a second model's levels would lie on the first's. The table has them all.
func (h hierarchy) plottedGroups() (indexes []int) {
	seenClasses := map[string]bool{}
	for i, g := range h.groups {
		plottable := slices.ContainsFunc(h.levels, func(l *level) bool { return l.group == i && l.isComplete() })
		if plottable && !seenClasses[g.class()] {
			seenClasses[g.class()] = true
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// plottedLevels returns the chart's points. It leaves out copies from a GPU to the host, which would lie on top of those to the GPU.
func (h hierarchy) plottedLevels() []*level {
	groups := append(h.plottedGroups(), betweenNodes)
	return partition.Filter(h.levels, func(l *level) bool {
		isReverse := slices.ContainsFunc(h.levels, func(other *level) bool { return other.reverse == l })
		return l.isComplete() && slices.Contains(groups, l.group) && !isReverse
	})
}

// chart plots bandwidth against latency, with an arrow to each level from its parent. It may have no points.
func (h hierarchy) chart() chart.Hierarchy {
	levels := h.plottedLevels()
	c := chart.Hierarchy{
		Title:    human.Printable("Latency and bandwidth at each distance" + h.suffix),
		Subtitle: "On each step, → is how many times higher the latency is, and ↓ how many times lower the bandwidth.",
		Legend:   h.legend(levels),
	}
	if slices.ContainsFunc(levels, func(l *level) bool { return l.source != "" }) {
		c.Subtitle += " Devices and links of one kind are shown by their median, and bars reach the extremes."
	}
	for _, l := range levels {
		c.Levels = append(c.Levels, h.point(l, slices.Index(levels, l.parent)))
	}
	return c
}

// legend explains the colours and shapes that the plotted levels use.
func (h hierarchy) legend(levels []*level) (keys []chart.Key) {
	for _, group := range h.plottedGroups() {
		keys = append(keys, chart.Key{Label: human.Printable(h.groupName(group)), Ink: h.ink(group)})
	}
	if slices.ContainsFunc(levels, func(l *level) bool { return l.group == betweenNodes }) {
		keys = append(keys, chart.Key{Label: h.groupName(betweenNodes), Ink: h.ink(betweenNodes)})
	}
	if i := slices.IndexFunc(levels, func(l *level) bool { return l.oneThreadBandwidth > 0 }); i >= 0 {
		keys = append(keys, chart.Key{Label: "one thread alone", Ink: h.ink(levels[i].group), Shape: chart.Ring})
	}
	if slices.ContainsFunc(levels, func(l *level) bool { return len(l.labels) > 0 }) {
		keys = append(keys, chart.Key{Label: "has a [caveat]", Ink: chart.Muted, Shape: chart.Diamond})
	}
	return keys
}

// point draws one level. parentIndex is its parent's position in the chart, or negative if that is not plotted.
func (h hierarchy) point(l *level, parentIndex int) chart.Level {
	name, nodes, _ := strings.Cut(human.Printable(l.name), " on ") // two short lines fit where a long one does not
	point := chart.Level{
		Key:                chart.Key{Label: name, Ink: h.ink(l.group)},
		Second:             view.WrapUnlessEmpty("on ", nodes, ""),
		Seconds:            l.seconds,
		Bandwidth:          l.bandwidth,
		OneThreadBandwidth: l.oneThreadBandwidth,
		From:               parentIndex,
	}
	if parentIndex >= 0 {
		latency, perByte := l.slowdownFrom(l.parent)
		point.Step = arrowText(latency, "→", "←") + "  " + arrowText(perByte, "↓", "↑")
	}
	if l.reverse != nil {
		point.Notes = append(point.Notes, "back: "+l.reverse.latencyText()+" · "+l.reverse.bandwidthText())
	}
	if len(l.labels) > 0 {
		point.Shape = chart.Diamond
		point.Dashed = true
		point.Notes = append(point.Notes, human.Printable(view.Tagged(l.labels)))
	}
	return point
}

// ink is the colour of a group's levels.
func (h hierarchy) ink(group int) chart.Ink {
	switch {
	case group == betweenNodes:
		return chart.Series(3)
	case h.groups[group].isCPU():
		return chart.Series(0)
	}
	return chart.Series(2)
}

// arrowText writes a slowdown after the arrow for its direction on the chart, so that the ratio shown is never under 1.
func arrowText(slowdown float64, slowerArrow, fasterArrow string) string {
	if slowdown < 1 && ratioText(1/slowdown) != ratioText(1) {
		return fasterArrow + ratioText(1/slowdown)
	}
	return slowerArrow + ratioText(slowdown)
}
