package results

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const timesLegend = "A time is the slowest rank's, ± its standard deviation. Under it are a rank's logical bytes, and those over the time."

// maxCharts bounds a deployment's charts, of which each shape of layer has one.
const maxCharts = 12

// deploymentSections has a section of the page for each deployment.
func deploymentSections(runs []record.Run) (sections []view.Section) {
	for _, d := range deploymentsOf(runs) {
		timesNote := human.Join(" ", timesLegend, view.CutNote(view.MaxRows, len(d.configs), "rows"))
		blocks := []view.Block{
			{Note: d.configs[0].settingsNote(), Tiles: d.tiles(), SmallCharts: d.charts(), WideCharts: true},
			{Heading: "Every configuration", Note: timesNote, Table: d.timesTable()},
		}
		if columns, rows, legend := d.detailTable(); len(rows) > 0 {
			table := view.NewTable(columns, rows[:min(len(rows), view.MaxRows)])
			blocks = append(blocks, view.Block{Heading: "Tails, traffic and balance", Note: legend, Table: table})
		}
		subtitle := human.Join(" ", d.failuresNote(), d.headline(), d.labelsNote())
		sections = append(sections, view.Section{Title: d.title, Subtitle: subtitle, Blocks: blocks})
	}
	return sections
}

// tiles has the time of each call of the largest config, and its speedup.
func (d deployment) tiles() (tiles []view.Tile) {
	c := d.largest()
	for _, r := range partition.Filter(c, isTimed) {
		tiles = append(tiles, view.Tile{
			Name:  callTitle(callName(r)),
			Value: view.TimeCell(r).Text,
			Notes: []string{c.size(), bytesAndRate(r)},
			Tags:  r.Labels,
		})
	}
	if s, known := c.speedup(); known {
		tiles = append(tiles, view.Tile{
			Name:  "Dispatch over dense",
			Value: s.String(),
			Notes: []string{"speedup over " + s.baselineDescription(), s.interval()},
			Tags:  view.AllLabels(c),
		})
	}
	return tiles
}

// bytesAndRate formats a call's logical bytes and bandwidth, as far as they are known.
func bytesAndRate(r record.Record) (text string) {
	if bytes, known := logicalBytes(r); known {
		text = view.PlainNumber(bytes) + " B"
	}
	if rate, known := callRate(r); known {
		text = human.Join(", ", text, view.ByteRate(rate))
	}
	return text
}

// charts plots latency against tokens, for each shape of layer that was timed at several counts of tokens.
func (d deployment) charts() (charts []view.Chart) {
	byShape := partition.By(d.configs, config.layerShape)
	for _, configs := range byShape[:min(len(byShape), maxCharts)] {
		first := configs[0]
		title := human.Join(" ", "Latency of "+first.layerShape()+",", first.parallelism(" ", ", "), view.Tagged(d.labels()))
		plot := chart.Sweep{Title: human.Printable(title), XLabel: "tokens per rank", Unit: "s", Logarithmic: true, Large: true}
		for i, call := range first.callNames() {
			line := chart.Line{Key: chart.Key{Label: human.Printable(callTitle(call)), Ink: chart.Series(i)}}
			line.Samples = latencySamples(configs, call)
			if call != dispatchCall && call != combineCall {
				line.Shape = chart.Dash
			}
			if len(line.Samples) > 0 {
				plot.Lines = append(plot.Lines, line)
			}
		}
		if slices.ContainsFunc(plot.Lines, func(line chart.Line) bool { return len(line.Samples) > 1 }) {
			charts = append(charts, *view.NewChart(title+" against tokens", plot))
		}
	}
	return charts
}

// latencySamples returns one call's seconds against the tokens, for the configs where both can be plotted.
func latencySamples(configs []config, call string) (samples []chart.Sample) {
	for _, c := range configs {
		us, timed := callTime(c.call(call))
		tokens := c.params().Tokens
		if timed && chart.Plottable(us/1e6) && tokens > 0 {
			samples = append(samples, chart.Sample{X: float64(tokens), Y: us / 1e6})
		}
	}
	return samples
}

// timesTable has a row for each config and a column for each call. Under a row are the reasons for its missing results.
// The reason for a skip is given only once.
func (d deployment) timesTable() *view.Table {
	calls := d.configs[0].callNames()
	table := &view.Table{Columns: shapeColumns()}
	for _, call := range calls {
		table.Columns = append(table.Columns, view.Column{Name: callTitle(call), Right: true})
	}
	shown := map[string]bool{}
	for _, c := range d.configs[:min(len(d.configs), view.MaxRows)] {
		cells := c.shapeCells()
		for _, call := range calls {
			cells = append(cells, callCell(c.call(call)))
		}
		table.AddRow(false, cells)
		for _, r := range c {
			note, tone := statusNote(r)
			repeatedSkip := r.Status == record.Skipped && shown[note]
			if note == "" || repeatedSkip {
				continue
			}
			shown[note] = true
			cell := view.Cell{Text: note, Tone: tone, Prose: true, Span: len(table.Columns)}
			table.Rows = append(table.Rows, view.Row{Continues: true, Cells: []view.Cell{cell}})
		}
	}
	return table
}

// callCell shows a call's time and deviation, or how it failed.
func callCell(r record.Record) view.Cell {
	cell := view.Cell{Text: view.NotApplicable, Under: bytesAndRate(r), Warnings: r.Warnings}
	if isTimed(r) {
		cell.Text = view.TimeCell(r).Text + view.WrapUnlessEmpty(" ± ", view.MetricText(r, record.TimeStdevUS, human.Microseconds), "")
	} else if callFailed(r) {
		cell.Text, cell.Tone = view.Outcome(r.Status)
	}
	return cell
}
