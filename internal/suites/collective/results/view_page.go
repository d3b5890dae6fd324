package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const mostRanksListed = 256

func sections(runs []record.Run) (articles []view.Section) {
	for _, j := range jobs(runs) {
		agreement, _ := j.closing()
		a := view.Section{Title: j.title, Subtitle: human.Join(" ", agreement, view.Around("", j.library(), "."))}
		if manyPairs(j.records) {
			a.Blocks = pairParts(j)
			articles = append(articles, a)
			continue
		}
		for _, records := range partition.By(j.records, func(r record.Record) string { return r.Case }) {
			a.Blocks = append(a.Blocks, operationPart(job{records: records}))
		}
		if ranks := j.members(); len(ranks) > 0 {
			table := &view.Table{Columns: columnsOf(ranks)}
			listed := slowestRanks(ranks, mostRanksListed)
			for _, rank := range listed {
				table.AddRow(false, rankCells(rank)[:len(table.Columns)])
			}
			p := view.Block{Heading: "Ranks", Table: table, Folded: len(ranks) > mostRanksShown}
			if len(table.Columns) == len(rankColumns) {
				p.Note = "Each rank's own time is for the last call. Every rank waits for the slowest, so that does not show which it is; the rates in pairs do."
			}
			p.Note = human.Join(" ", p.Note, view.UnlessZero(len(ranks)-len(listed),
				fmt.Sprintf("These are the %d of %d that are slowest in pairs; %s has them all.", len(listed), len(ranks), record.JournalFile)))
			a.Blocks = append(a.Blocks, p)
		}
		articles = append(articles, a)
	}
	return articles
}

func operationPart(j job) view.Block {
	p := view.Block{Heading: j.records[0].Case, Table: &view.Table{}}
	sweeps := j.sweeps()
	if len(sweeps) > chart.SeriesInks {
		p.Note = fmt.Sprintf("The figures and charts are of the first %d of %d sweeps.", chart.SeriesInks, len(sweeps))
		sweeps = sweeps[:chart.SeriesInks]
	}
	for _, s := range sweeps {
		figure, notes := s.headline()
		p.Tiles = append(p.Tiles, view.Tile{Name: s.name(), Value: figure, Notes: notes, Tags: s[0].Labels})
	}
	p.SmallCharts = sizeCharts(sweeps)

	for _, name := range []string{"size, B", "count", "type", "op", "root", "time, µs", "algbw, GB/s", "busbw, GB/s", "wrong", "in place, µs", "algbw", "busbw", "wrong"} {
		p.Table.Columns = append(p.Table.Columns, view.Column{Name: name, Right: true})
	}
	for rest := j.records; len(rest) > 0; {
		if len(p.Table.Rows) == view.MaxRows {
			p.Note = human.Join(" ", p.Note, fmt.Sprintf("The table stops at %d rows; collective.csv has them all.", view.MaxRows))
			break
		}
		sized, taken := firstPair(rest)
		rest = rest[taken:]
		addPair(p.Table, sized)
	}
	return p
}

func addPair(g *view.Table, p pair) {
	var cells []view.Cell
	for _, text := range p.names() {
		cells = append(cells, view.Cell{Text: text})
	}
	cells[0].Under = human.Join(" ", view.Around("group ", p.either().Params.Text("group"), ""), p.either().Details[record.DetailHosts])
	for _, r := range p {
		for i, text := range placementFigures(r) {
			if i == 0 {
				text = view.MarkUnsettled(r, text)
			}
			cells = append(cells, view.Cell{Text: text})
		}
	}
	g.AddRow(false, cells)
	if reasons := p.reasons(); len(reasons) > 0 {
		g.Rows = append(g.Rows, view.Row{Continues: true, Cells: []view.Cell{{Text: strings.Join(reasons, "; "), Tone: view.Bad, Prose: true, Span: len(g.Columns)}}})
	}
}

// sizeCharts show both placements of a lone sweep, and otherwise each sweep out of place.
func sizeCharts(sweeps []Sweep) []view.Chart {
	bandwidth := chart.Sweep{Title: "Bus bandwidth", XLabel: "message size", Unit: "B/s", OverBytes: true}
	latency := chart.Sweep{Title: "Time of one call, and the fit", XLabel: "message size", Unit: "s", OverBytes: true, Logarithmic: true}
	add := func(label string, records []record.Record) {
		key := chart.Key{Label: human.Printable(label), Ink: chart.Series(len(bandwidth.Lines))}
		rates, times := chart.Line{Key: key}, chart.Line{Key: key}
		for _, r := range records {
			if rate, seconds := r.Metrics[record.BusBW]*1e9, r.Metrics[record.TimeUS]/1e6; chart.Plottable(rate) && chart.Plottable(seconds) {
				rates.Samples = append(rates.Samples, chart.Sample{X: MessageBytes(r), Y: rate})
				times.Samples = append(times.Samples, chart.Sample{X: MessageBytes(r), Y: seconds})
			}
		}
		if len(rates.Samples) > 1 {
			bandwidth.Lines, latency.Lines = append(bandwidth.Lines, rates), append(latency.Lines, times)
		}
	}
	for _, s := range sweeps {
		label, drawn := strings.TrimSpace(strings.TrimPrefix(s.name(), s[0].Case)), len(latency.Lines)
		both := len(sweeps) == 1 && len(s.carried(false)) > 0
		if both {
			label = "out of place"
		}
		add(label, s.Usual())
		if fit, ok := s.fit(); ok && len(latency.Lines) > drawn {
			latency.Lines[drawn].Model = fit.Seconds
		}
		if both {
			add("in place", s.carried(true))
		}
	}
	if len(bandwidth.Lines) == 0 {
		return nil
	}
	if !slices.ContainsFunc(latency.Lines, func(l chart.Line) bool { return l.Model != nil }) {
		latency.Title = "Time of one call"
	}
	name := sweeps[0][0].Case
	return []view.Chart{*view.NewChart(name+": bus bandwidth against message size", bandwidth), *view.NewChart(name+": time against message size", latency)}
}
