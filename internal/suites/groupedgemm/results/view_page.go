package results

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const shapesNote = "A speedup comes from interleaved samples, so it can differ from the ratio of two times. Under it is its 95% interval. " +
	"SQNR is against the unquantised product: Y's for fwd, and the least of Y, dA and dW for fwd_bwd."

func sections(chosen view.Selection) (articles []view.Section) {
	for _, s := range studies(chosen.Runs) {
		heading, note := s.question()
		a := view.Section{Title: human.Join(" ", "Grouped GEMM on "+s.name, scaledDownTag(s.records[0])), Subtitle: s.model}
		if baselines := s.baselines(); len(baselines)+len(s.answers()) > 0 {
			a.Blocks = []view.Block{{Heading: heading + "?", Note: note, Tiles: s.answers()}, {Tiles: baselines}}
		}
		if c := s.chart(); len(c.Ratios) > 0 {
			a.Blocks = append(a.Blocks, view.Block{Chart: view.NewChart("Speedup by shape on "+s.name+". The tables below give its figures.", c)})
		}
		for i, records := range partition.By(s.records, family) {
			p := view.Block{Heading: human.Join(", ", "Shapes", family(records[0])), Table: shapeGrid(records)}
			if i == 0 {
				p.Note = shapesNote
			}
			a.Blocks = append(a.Blocks, p)
		}
		articles = append(articles, chosen.Annotate(a, s.RunDevice))
	}
	return articles
}

func shapeGrid(records []record.Record) *view.Table {
	g := &view.Table{Columns: []view.Column{{Name: "M,N,K,G"}, {Name: "Recipe"}}}
	for _, pass := range passes {
		for _, name := range []string{"bf16 " + pass, "Scaled " + pass, "Speedup", "SQNR"} {
			g.Columns = append(g.Columns, view.Column{Name: name, Right: true})
		}
	}
	for _, shape := range partition.By(records, shapeKey) {
		for i, c := range contenders(shape) {
			addContenderRows(g, c, i > 0)
		}
	}
	return g
}

func addContenderRows(g *view.Table, c contender, continues bool) {
	records := c.present()
	r := records[0]
	cells := []view.Cell{{}, {Text: contenderName(r), Under: human.Join("; ", c.eachPass(pathText)...), Tags: view.AllLabels(records), Narrow: true}}
	if !continues {
		cells[0] = view.Cell{Text: r.GroupedShape(), Tone: view.Strong, Under: origin(r), Narrow: true}
	}
	for _, r := range c {
		cells = append(cells, passFigures(r)...)
	}
	g.AddRow(continues, cells)

	remark := view.Cell{Text: human.Join("; ", c.eachPass(view.FailureText)...), Tone: view.Caution, Warnings: c.eachPass(view.WarningText), Prose: true, Span: len(g.Columns) - 1}
	if slices.ContainsFunc(records, func(r record.Record) bool { return !view.IsOK(r) && r.Status != record.Skipped }) {
		remark.Tone = view.Bad
	}
	if remark.Text != "" || len(remark.Warnings) > 0 {
		g.Rows = append(g.Rows, view.Row{Continues: true, Cells: []view.Cell{{}, remark}})
	}
}

func passFigures(r record.Record) []view.Cell {
	own := view.Cell{Text: view.MarkUnsettled(r, view.MetricText(r, record.TimeUS, human.Microseconds)), Under: view.MetricText(r, record.GFLOPs, view.FLOPRate)}
	sqnr := view.Cell{Text: view.MetricText(r, record.SQNR, decibels)}
	if !view.IsOK(r) || IsBF16(r) {
		return []view.Cell{own, {}, {Under: view.Around("", view.MetricText(r, record.SpeedupOverVendor, speedupText), " "+view.ImplVendor)}, sqnr}
	}
	own.Remark = castShare(r)
	return []view.Cell{
		{Text: view.MetricText(r, record.BF16TimeUS, human.Microseconds), Under: r.Details[record.DetailAgainst]}, own,
		{Text: view.MetricText(r, record.Speedup, speedupText), Tone: view.Strong, Under: intervalText(r), Remark: levelText(r)},
		sqnr,
	}
}

// recipeShapes tell recipes apart where colour does not.
var recipeShapes = []chart.Shape{chart.Dot, chart.Square, chart.Ring}

func (s study) chart() chart.Ratios {
	const mostShapes = 100
	c := chart.Ratios{
		Title: "Speedup by shape", XLabel: "Time of the fastest bf16 path over the recipe's, casts included", Panels: passes[:],
		Subtitle: "Each shape is M,N,K,G. Bars are 95% intervals: one that crosses 1× shows no measurable difference.",
	}
	drawn := view.Filter(s.records, func(r record.Record) bool {
		speedup, _ := view.Metric(r, record.Speedup)
		return !IsBF16(r) && chart.Plottable(speedup) && slices.Contains(c.Panels, r.Case)
	})
	for i, recipe := range partition.By(drawn, RecipeName) {
		label := human.Join(" ", RecipeName(recipe[0]), view.Tagged(view.AllLabels(recipe)))
		c.Series = append(c.Series, chart.Key{Label: human.Printable(label), Ink: chart.Series(i), Shape: recipeShapes[i%len(recipeShapes)]})
	}
	recipes := view.Distinct(drawn, RecipeName)
	for row, shape := range partition.By(drawn, shapeKey) {
		if row == mostShapes {
			c.Title += ": the first " + human.Plural(mostShapes, "shape")
			break
		}
		first := shape[0]
		c.Rows = append(c.Rows, human.Printable(human.Join("  ", first.Params.Text(record.ParamModel), projection(first), first.GroupedShape())))
		for _, r := range shape {
			point := chart.Ratio{Row: row, Panel: slices.Index(c.Panels, r.Case), Series: slices.Index(recipes, RecipeName(r)), Value: r.Metrics[record.Speedup]}
			if low, high, _ := speedupInterval(r); chart.Plottable(low) && chart.Plottable(high) {
				point.Low, point.High = low, high
			}
			c.Ratios = append(c.Ratios, point)
		}
	}
	return c
}
