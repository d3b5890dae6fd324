package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/view"
)

// sections are the ladder, which leads the page, and the details of each kin.
func (l ladder) articles() (articles []view.Section) {
	if len(l.rungs) > 0 {
		a := view.Section{Title: "The cost of distance" + l.suffix, Subtitle: human.Join(" ", l.failures(), l.headline()), Leads: true}
		if c := l.chart(); len(c.Rungs) > 0 {
			a.Blocks = append(a.Blocks, view.Block{Chart: view.NewChart("Latency and bandwidth at each distance. The table below gives its figures.", c)})
		}
		a.Blocks = append(a.Blocks, view.Block{Heading: "Step by step", Note: human.Join(" ", ladderLegend, l.uncharted()), Table: l.grid()})
		articles = append(articles, a)
	}
	for _, k := range l.kin {
		parts := slices.Concat(k.workingSetParts(), k.layoutParts(), k.pairParts(), k.unifiedParts(), k.deviceParts())
		if len(parts) > 0 {
			articles = append(articles, view.Section{Title: "Distances, " + k.name() + l.suffix, Blocks: parts})
		}
	}
	return articles
}

func (l ladder) uncharted() string {
	plotted := l.plotted()
	missing := view.Filter(l.rungs, func(r *rung) bool {
		return !slices.ContainsFunc(plotted, func(p *rung) bool { return p == r || p.back == r })
	})
	return view.UnlessZero(len(missing), fmt.Sprintf("The chart lacks %s: it needs both figures, and shows only the commonest model of CPU and of GPU.",
		human.Plural(len(missing), "step")))
}

func (l ladder) grid() *view.Table {
	columns := append(slices.Clone(ladderColumns), view.Column{Name: "what was timed, for latency; for bandwidth"})
	for i := range columns {
		columns[i].Name = view.Capitalised(columns[i].Name)
	}
	g := &view.Table{Columns: columns}
	for _, rungs := range l.groups() {
		g.Rows = append(g.Rows, view.Row{Cells: []view.Cell{{Text: view.Capitalised(l.groupName(rungs[0].kin)), Tone: view.Strong, Prose: true, Span: len(columns)}}})
		for _, r := range rungs {
			cells := append(r.cells(), view.Cell{Text: r.basis, Under: r.extremes(), Prose: true})
			cells[0].Narrow = true
			cells[2].Under = view.Around("", unlessAbsent(r.alone, "B/s"), " for one thread")
			g.AddRow(false, cells)
		}
	}
	return g
}

func (r *rung) extremes() string {
	if r.among == "" || r.bandwidth.Low == r.bandwidth.High {
		return r.among
	}
	return r.among + ", from " + human.SI(r.bandwidth.Low, "B/s") + view.Around(" (", r.slowest, ")") + " to " + human.SI(r.bandwidth.High, "B/s")
}
