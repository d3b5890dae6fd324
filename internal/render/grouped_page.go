package render

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

const shapesNote = "A speedup comes from interleaved samples, so it can differ from the ratio of two times. Under it is its 95% interval. " +
	"SQNR is against the unquantised product: Y's for fwd, and the least of Y, dA and dW for fwd_bwd."

func (grouped) articles(chosen selection) (articles []article) {
	for _, s := range studies(chosen.runs) {
		heading, note := s.question()
		a := article{Title: human.Join(" ", "Grouped GEMM on "+s.name, scaledDownTag(s.records[0])), Subtitle: s.model}
		if baselines := s.baselines(); len(baselines)+len(s.answers()) > 0 {
			a.Parts = []part{{Heading: heading + "?", Note: note, Tiles: s.answers()}, {Tiles: baselines}}
		}
		if c := s.chart(); len(c.Ratios) > 0 {
			a.Parts = append(a.Parts, part{Chart: newFigure("Speedup by shape on "+s.name+". The tables below give its figures.", c)})
		}
		for i, records := range partition.By(s.records, family) {
			p := part{Heading: human.Join(", ", "Shapes", family(records[0])), Table: shapeGrid(records)}
			if i == 0 {
				p.Note = shapesNote
			}
			a.Parts = append(a.Parts, p)
		}
		articles = append(articles, chosen.introduce(a, s.runDevice))
	}
	return articles
}

func shapeGrid(records []record.Record) *grid {
	g := &grid{Columns: []column{{Name: "M,N,K,G"}, {Name: "Recipe"}}}
	for _, pass := range passes {
		for _, name := range []string{"bf16 " + pass, "Scaled " + pass, "Speedup", "SQNR"} {
			g.Columns = append(g.Columns, column{Name: name, Right: true})
		}
	}
	for _, shape := range partition.By(records, shapeKey) {
		for i, c := range contenders(shape) {
			g.addContender(c, i > 0)
		}
	}
	return g
}

func (g *grid) addContender(c contender, continues bool) {
	records := c.present()
	r := records[0]
	cells := []cell{{}, {Text: contenderName(r), Under: human.Join("; ", c.eachPass(pathText)...), Tags: allLabels(records), Narrow: true}}
	if !continues {
		cells[0] = cell{Text: r.GroupedShape(), Tone: strong, Under: origin(r), Narrow: true}
	}
	for _, r := range c {
		cells = append(cells, passFigures(r)...)
	}
	g.addCells(continues, cells)

	remark := cell{Text: human.Join("; ", c.eachPass(failureText)...), Tone: caution, Warnings: c.eachPass(warningText), Prose: true, Span: len(g.Columns) - 1}
	if slices.ContainsFunc(records, func(r record.Record) bool { return !isOK(r) && r.Status != record.Skipped }) {
		remark.Tone = bad
	}
	if remark.Text != "" || len(remark.Warnings) > 0 {
		g.Rows = append(g.Rows, gridRow{true, []cell{{}, remark}})
	}
}

func passFigures(r record.Record) []cell {
	own := cell{Text: marked(r, shown(r, record.TimeUS, human.Microseconds)), Under: shown(r, record.GFLOPs, flopRate)}
	sqnr := cell{Text: shown(r, record.SQNR, decibels)}
	if !isOK(r) || isBF16(r) {
		return []cell{own, {}, {Under: around("", shown(r, record.SpeedupOverVendor, speedupText), " "+vendor)}, sqnr}
	}
	own.Remark = castShare(r)
	return []cell{
		{Text: shown(r, record.BF16TimeUS, human.Microseconds), Under: r.Details[record.DetailAgainst]}, own,
		{Text: shown(r, record.Speedup, speedupText), Tone: strong, Under: intervalText(r), Remark: levelText(r)},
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
	drawn := filter(s.records, func(r record.Record) bool {
		speedup, _ := metric(r, record.Speedup)
		return !isBF16(r) && chart.Plottable(speedup) && slices.Contains(c.Panels, r.Case)
	})
	for i, recipe := range partition.By(drawn, recipeName) {
		label := human.Join(" ", recipeName(recipe[0]), tagged(allLabels(recipe)))
		c.Series = append(c.Series, chart.Key{Label: human.Printable(label), Ink: chart.Series(i), Shape: recipeShapes[i%len(recipeShapes)]})
	}
	recipes := distinct(drawn, recipeName)
	for row, shape := range partition.By(drawn, shapeKey) {
		if row == mostShapes {
			c.Title += ": the first " + human.Plural(mostShapes, "shape")
			break
		}
		first := shape[0]
		c.Rows = append(c.Rows, human.Printable(human.Join("  ", first.Params.Text(record.ParamModel), projection(first), first.GroupedShape())))
		for _, r := range shape {
			point := chart.Ratio{Row: row, Panel: slices.Index(c.Panels, r.Case), Series: slices.Index(recipes, recipeName(r)), Value: r.Metrics[record.Speedup]}
			if low, high, _ := speedupInterval(r); chart.Plottable(low) && chart.Plottable(high) {
				point.Low, point.High = low, high
			}
			c.Ratios = append(c.Ratios, point)
		}
	}
	return c
}
