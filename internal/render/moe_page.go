package render

import (
	"cmp"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

const (
	exchangeNote = "A time is the slowest rank's, ± its standard deviation. Under it are a rank's logical bytes, and those over the time."
	mostLayers   = 12
)

func (moe) articles(runs []record.Run) (articles []article) {
	for _, d := range deployments(runs) {
		a := article{Title: d.title, Subtitle: human.Join(" ", d.failures(), d.headline(), d.labelsNote()), Parts: []part{
			{Note: d.rows[0].circumstances(), Tiles: d.tiles(), SmallCharts: d.charts(), WideCharts: true},
			{Heading: "Every configuration", Table: d.grid(),
				Note: human.Join(" ", exchangeNote, stopsAt(mostRows, len(d.rows), "rows"))},
		}}
		if columns, rows, legend := d.extras(); len(rows) > 0 {
			a.Parts = append(a.Parts, part{Heading: "Tails, traffic and balance", Note: legend, Table: newGrid(columns, rows[:min(len(rows), mostRows)])})
		}
		articles = append(articles, a)
	}
	return articles
}

func (d deployment) tiles() (tiles []tile) {
	e := d.largest()
	for _, r := range e {
		if _, timed := callTime(r); timed {
			tiles = append(tiles, tile{Name: callTitle(callName(r)), Value: timeCell(r).Text, Notes: []string{e.size(), carried(r)}, Tags: r.Labels})
		}
	}
	if l, known := e.lead(); known {
		tiles = append(tiles, tile{Name: "Dispatch over dense", Value: l.String(), Notes: []string{"as fast as " + l.over(), l.interval()}, Tags: allLabels(e)})
	}
	return tiles
}

// callTitle is for where there is no reference's layout to keep.
func callTitle(name string) string {
	return cmp.Or(map[string]string{torchCall: "Dense, NCCL (Torch)", nvshmemCall: "Dense, NVSHMEM", ourDenseCall: "Dense, ours"}[name], name)
}

func carried(r record.Record) (text string) {
	if bytes, known := logicalBytes(r); known {
		text = plainNumber(bytes) + " B"
	}
	if rate, known := callRate(r); known {
		text = human.Join(", ", text, byteRate(rate))
	}
	return text
}

func (d deployment) charts() (figures []figure) {
	layers := partition.By(d.rows, exchange.layer)
	for _, rows := range layers[:min(len(layers), mostLayers)] {
		title := human.Join(" ", "Latency of "+rows[0].layer()+",", rows[0].parallelism(" ", ", "), tagged(d.labels()))
		c := chart.Sweep{Title: human.Printable(title), XLabel: "tokens per rank", Unit: "s", Logarithmic: true, Large: true}
		for i, call := range rows[0].calls() {
			line := chart.Line{Key: chart.Key{Label: human.Printable(callTitle(call)), Ink: chart.Series(i)}}
			if call != dispatchCall && call != combineCall {
				line.Shape = chart.Dash
			}
			for _, e := range rows {
				if us, timed := callTime(e.call(call)); timed && chart.Plottable(us/1e6) && e.tokens() > 0 {
					line.Samples = append(line.Samples, chart.Sample{X: e.tokens(), Y: us / 1e6})
				}
			}
			if len(line.Samples) > 0 {
				c.Lines = append(c.Lines, line)
			}
		}
		if slices.ContainsFunc(c.Lines, func(l chart.Line) bool { return len(l.Samples) > 1 }) {
			figures = append(figures, *newFigure(title+" against tokens", c))
		}
	}
	return figures
}

func (d deployment) grid() *grid {
	calls := d.rows[0].calls()
	columns := []column{{Name: "E, E/tok, dim"}, {Name: "tok", Right: true}}
	for _, call := range calls {
		columns = append(columns, column{Name: callTitle(call), Right: true})
	}
	g, said := &grid{Columns: columns}, map[string]bool{}
	for _, e := range d.rows[:min(len(d.rows), mostRows)] {
		cells := e.names()
		for _, call := range calls {
			cells = append(cells, callCell(e.call(call)))
		}
		g.addCells(false, cells)
		for _, r := range e {
			if text, colour := trouble(r); text != "" && (r.Status != record.Skipped || !said[text]) {
				said[text] = true
				g.Rows = append(g.Rows, gridRow{true, []cell{{Text: text, Tone: colour, Prose: true, Span: len(columns)}}})
			}
		}
	}
	return g
}

func callCell(r record.Record) cell {
	c := cell{Text: notApplicable, Under: carried(r), Warnings: r.Warnings}
	if _, timed := callTime(r); timed {
		c.Text = timeCell(r).Text + around(" ± ", shown(r, record.TimeStdevUS, human.Microseconds), "")
	} else if r.Suite != "" && !isOK(r) && r.Status != record.Skipped {
		c.Text, c.Tone = outcome(r.Status)
	}
	return c
}
