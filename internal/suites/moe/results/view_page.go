package results

import (
	"cmp"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const (
	exchangeNote = "A time is the slowest rank's, ± its standard deviation. Under it are a rank's logical bytes, and those over the time."
	mostLayers   = 12
)

func sections(runs []record.Run) (articles []view.Section) {
	for _, d := range deployments(runs) {
		a := view.Section{Title: d.title, Subtitle: human.Join(" ", d.failures(), d.headline(), d.labelsNote()), Blocks: []view.Block{
			{Note: d.rows[0].circumstances(), Tiles: d.tiles(), SmallCharts: d.charts(), WideCharts: true},
			{Heading: "Every configuration", Table: d.grid(),
				Note: human.Join(" ", exchangeNote, view.CutNote(view.MaxRows, len(d.rows), "rows"))},
		}}
		if columns, rows, legend := d.extras(); len(rows) > 0 {
			a.Blocks = append(a.Blocks, view.Block{Heading: "Tails, traffic and balance", Note: legend, Table: view.NewTable(columns, rows[:min(len(rows), view.MaxRows)])})
		}
		articles = append(articles, a)
	}
	return articles
}

func (d deployment) tiles() (tiles []view.Tile) {
	e := d.largest()
	for _, r := range e {
		if _, timed := callTime(r); timed {
			tiles = append(tiles, view.Tile{Name: callTitle(callName(r)), Value: view.TimeCell(r).Text, Notes: []string{e.size(), carried(r)}, Tags: r.Labels})
		}
	}
	if l, known := e.lead(); known {
		tiles = append(tiles, view.Tile{Name: "Dispatch over dense", Value: l.String(), Notes: []string{"as fast as " + l.over(), l.interval()}, Tags: view.AllLabels(e)})
	}
	return tiles
}

// callTitle is for where there is no reference's layout to keep.
func callTitle(name string) string {
	return cmp.Or(map[string]string{torchCall: "Dense, NCCL (Torch)", nvshmemCall: "Dense, NVSHMEM", ourDenseCall: "Dense, ours"}[name], name)
}

func carried(r record.Record) (text string) {
	if bytes, known := logicalBytes(r); known {
		text = view.PlainNumber(bytes) + " B"
	}
	if rate, known := callRate(r); known {
		text = human.Join(", ", text, view.ByteRate(rate))
	}
	return text
}

func (d deployment) charts() (figures []view.Chart) {
	layers := partition.By(d.rows, exchange.layer)
	for _, rows := range layers[:min(len(layers), mostLayers)] {
		title := human.Join(" ", "Latency of "+rows[0].layer()+",", rows[0].parallelism(" ", ", "), view.Tagged(d.labels()))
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
			figures = append(figures, *view.NewChart(title+" against tokens", c))
		}
	}
	return figures
}

func (d deployment) grid() *view.Table {
	calls := d.rows[0].calls()
	columns := []view.Column{{Name: "E, E/tok, dim"}, {Name: "tok", Right: true}}
	for _, call := range calls {
		columns = append(columns, view.Column{Name: callTitle(call), Right: true})
	}
	g, said := &view.Table{Columns: columns}, map[string]bool{}
	for _, e := range d.rows[:min(len(d.rows), view.MaxRows)] {
		cells := e.names()
		for _, call := range calls {
			cells = append(cells, callCell(e.call(call)))
		}
		g.AddRow(false, cells)
		for _, r := range e {
			if text, colour := trouble(r); text != "" && (r.Status != record.Skipped || !said[text]) {
				said[text] = true
				g.Rows = append(g.Rows, view.Row{Continues: true, Cells: []view.Cell{{Text: text, Tone: colour, Prose: true, Span: len(columns)}}})
			}
		}
	}
	return g
}

func callCell(r record.Record) view.Cell {
	c := view.Cell{Text: view.NotApplicable, Under: carried(r), Warnings: r.Warnings}
	if _, timed := callTime(r); timed {
		c.Text = view.TimeCell(r).Text + view.Around(" ± ", view.MetricText(r, record.TimeStdevUS, human.Microseconds), "")
	} else if r.Suite != "" && !view.IsOK(r) && r.Status != record.Skipped {
		c.Text, c.Tone = view.Outcome(r.Status)
	}
	return c
}
