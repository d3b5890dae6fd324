package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

const kernelsNote = "Each kernel is held to the roof that matches its type and traffic. " +
	"Speed-ups come from interleaved samples, so they can differ from the ratio of two times."

func sections(chosen view.Selection) (articles []view.Section) {
	runs := chosen.Runs
	all, points := machines(runs), suppliedPoints(runs)
	if overlay := overlayChart(runs); !overlay.Empty() {
		articles = append(articles, view.Section{Title: "Side by side", Blocks: []view.Block{{Chart: view.NewChart("Rooflines of every run, overlaid", overlay)}}})
	}
	charted := len(articles) > 0
	for _, m := range all {
		a := view.Section{Title: m.name, Subtitle: m.subtitle(), Blocks: []view.Block{{Tiles: m.headlines()}}}
		if c := m.chart(points); !m.chart(nil).Empty() {
			a.Blocks[0].Chart, charted = view.NewChart("Roofline of "+m.name+". The tables below give its figures.", c), true
		}
		for _, kernels := range mostThreadsFirst(m.kernels) {
			heading := human.Join(", ", "Kernels", view.ThreadsText(kernels[0]))
			a.Blocks = append(a.Blocks, view.Block{Heading: heading, Table: kernelGrid(kernels)})
		}
		if len(m.kernels) > 0 {
			a.Blocks[1].Note = human.Join(" ", m.reach(), kernelsNote)
			if slices.ContainsFunc(m.kernels, view.Unsettled) {
				a.Blocks[1].Note += " A time marked " + view.UnsettledLegend
			}
		}
		if sweeps := m.sweeps(); len(sweeps) > 0 {
			a.Blocks = append(a.Blocks, view.Block{Heading: "Sweeps", SmallCharts: sweeps})
		}
		for _, ceilings := range mostThreadsFirst(m.ceilings) {
			a.Blocks = append(a.Blocks, view.Block{Heading: human.Join(", ", "Ceilings", view.ThreadsText(ceilings[0])), Table: ceilingGrid(ceilings)})
		}
		articles = append(articles, chosen.Annotate(a, m.RunDevice))
	}
	if len(points) > 0 {
		p := view.Block{Table: kernelGrid(points)}
		if c := pointsChart(points); !charted && !c.Empty() {
			p.Chart = view.NewChart(c.Title, c)
		}
		articles = append(articles, view.Section{Title: "Your own kernels", Subtitle: "Given on the command line. Ridgeline neither timed nor checked them.", Blocks: []view.Block{p}})
	}
	return articles
}

// mostThreadsFirst leads with the table that the chart shows.
func mostThreadsFirst(records []record.Record) [][]record.Record {
	groups := partition.By(records, view.Threads)
	slices.SortFunc(groups, func(a, b []record.Record) int { return cmp.Compare(view.Threads(b[0]), view.Threads(a[0])) })
	return groups
}

func kernelGrid(kernels []record.Record) *view.Table {
	g := &view.Table{Columns: []view.Column{
		{Name: "Kernel"}, {Name: "Version"}, {Name: "Time", Right: true}, {Name: "Speed", Right: true},
		{Name: "Of roof", Right: true}, {Name: "Speed-up", Right: true}, {Name: "What limits it"},
	}}
	for i, r := range kernels {
		problem := view.Cell{Text: problemName(r), Tone: view.Strong, Under: conditions(r), Prose: true}
		continues := i > 0 && problemKey(r) == problemKey(kernels[i-1])
		if continues {
			problem = view.Cell{}
		}
		share, _ := view.Metric(r, record.RoofFraction)
		g.AddRecord(r, continues, []view.Cell{problem, {Text: r.Impl, Under: r.Variant, Tags: r.Labels}}, []view.Cell{
			view.TimeCell(r),
			{Text: view.MetricText(r, record.GFLOPs, view.FLOPRate), Under: view.MetricText(r, record.GBytes, view.ByteRate)},
			{Text: human.Join(" ", view.MetricText(r, record.RoofFraction, human.Percent), boundName(r)), Share: min(max(share, 0), 1)},
			speedupCell(r),
			{Text: r.Details[record.DetailLimit], Under: smallPrint(r), Prose: true},
		})
	}
	return g
}

func speedupCell(r record.Record) view.Cell {
	over := func(name, other string) string {
		return view.Around("", view.MetricText(r, name, view.Times), " "+human.Join(" ", other, view.Margin(r, name)))
	}
	return view.Cell{Text: over(record.SpeedupOverBaseline, view.ImplBaseline), Under: over(record.SpeedupOverVendor, view.ImplVendor)}
}

func smallPrint(r record.Record) string {
	regime := ""
	if r.Details[record.DetailRegime] == record.Sustained {
		regime = "held to the sustained roof"
	}
	return human.Join(" · ",
		modelled(r),
		view.Around("with transfers ", view.MetricText(r, record.TimeWithTransfersUS, human.Microseconds), ""),
		sensors(r), regime,
		view.MetricText(r, record.RelError, func(v float64) string { return fmt.Sprintf("relative error %.2g", v) }))
}

func ceilingGrid(ceilings []record.Record) *view.Table {
	g := &view.Table{Columns: []view.Column{
		{Name: "Roof"}, {Name: "Measured", Right: true}, {Name: "Theoretical", Right: true}, {Name: "Share", Right: true}, {Name: "How it ran"},
	}}
	for _, r := range ceilings {
		measured, theoretical, share := ceilingFigures(r)
		g.AddRecord(r, false, []view.Cell{{Text: ceilingName(r), Tags: r.Labels}}, []view.Cell{
			{Text: measured, Tone: view.Strong}, {Text: theoretical}, {Text: share},
			{Text: human.Join(" · ", r.Variant, view.Margin(r, record.TimeUS), sensors(r)), Prose: true},
		})
	}
	return g
}
