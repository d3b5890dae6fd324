package render

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
)

// articles are the ladder, which leads the page, and the details of each kin.
func (l ladder) articles() (articles []article) {
	if len(l.rungs) > 0 {
		a := article{Title: "The cost of distance" + l.suffix, Subtitle: human.Join(" ", l.failures(), l.headline()), Leads: true}
		if c := l.chart(); len(c.Rungs) > 0 {
			a.Parts = append(a.Parts, part{Chart: newFigure("Latency and bandwidth at each distance. The table below gives its figures.", c)})
		}
		a.Parts = append(a.Parts, part{Heading: "Step by step", Note: human.Join(" ", ladderLegend, l.uncharted()), Table: l.grid()})
		articles = append(articles, a)
	}
	for _, k := range l.kin {
		parts := slices.Concat(k.workingSetParts(), k.layoutParts(), k.pairParts(), k.unifiedParts(), k.deviceParts())
		if len(parts) > 0 {
			articles = append(articles, article{Title: "Distances, " + k.name() + l.suffix, Parts: parts})
		}
	}
	return articles
}

func (l ladder) uncharted() string {
	plotted := l.plotted()
	missing := filter(l.rungs, func(r *rung) bool {
		return !slices.ContainsFunc(plotted, func(p *rung) bool { return p == r || p.back == r })
	})
	return unlessZero(len(missing), fmt.Sprintf("The chart lacks %s: it needs both figures, and shows only the commonest model of CPU and of GPU.",
		human.Plural(len(missing), "step")))
}

func (l ladder) grid() *grid {
	columns := append(slices.Clone(ladderColumns), column{Name: "what was timed, for latency; for bandwidth"})
	for i := range columns {
		columns[i].Name = capitalised(columns[i].Name)
	}
	g := &grid{Columns: columns}
	for _, rungs := range l.groups() {
		g.Rows = append(g.Rows, gridRow{Cells: []cell{{Text: capitalised(l.groupName(rungs[0].kin)), Tone: strong, Prose: true, Span: len(columns)}}})
		for _, r := range rungs {
			cells := append(r.cells(), cell{Text: r.basis, Under: r.extremes(), Prose: true})
			cells[0].Narrow = true
			cells[2].Under = around("", unlessAbsent(r.alone, "B/s"), " for one thread")
			g.addCells(false, cells)
		}
	}
	return g
}

func (r *rung) extremes() string {
	if r.among == "" || r.bandwidth.Low == r.bandwidth.High {
		return r.among
	}
	return r.among + ", from " + human.SI(r.bandwidth.Low, "B/s") + around(" (", r.slowest, ")") + " to " + human.SI(r.bandwidth.High, "B/s")
}
