package render

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

// mostRows keeps the page quick. collective.csv has every row.
const mostRows = 1000

const mostRanksListed = 256

func (collective) articles(runs []record.Run) (articles []article) {
	for _, j := range jobs(runs) {
		agreement, _ := j.closing()
		a := article{Title: j.title, Subtitle: human.Join(" ", agreement, around("", j.library(), "."))}
		if manyPairs(j.records) {
			a.Parts = pairParts(j)
			articles = append(articles, a)
			continue
		}
		for _, records := range partition.By(j.records, func(r record.Record) string { return r.Case }) {
			a.Parts = append(a.Parts, operationPart(job{records: records}))
		}
		if ranks := j.members(); len(ranks) > 0 {
			table := &grid{Columns: columnsOf(ranks)}
			listed := slowestRanks(ranks, mostRanksListed)
			for _, rank := range listed {
				table.addCells(false, rankCells(rank)[:len(table.Columns)])
			}
			p := part{Heading: "Ranks", Table: table, Folded: len(ranks) > mostRanksShown}
			if len(table.Columns) == len(rankColumns) {
				p.Note = "Each rank's own time is for the last call. Every rank waits for the slowest, so that does not show which it is; the rates in pairs do."
			}
			p.Note = human.Join(" ", p.Note, unlessZero(len(ranks)-len(listed),
				fmt.Sprintf("These are the %d of %d that are slowest in pairs; %s has them all.", len(listed), len(ranks), record.JournalFile)))
			a.Parts = append(a.Parts, p)
		}
		articles = append(articles, a)
	}
	return articles
}

func operationPart(j job) part {
	p := part{Heading: j.records[0].Case, Table: &grid{}}
	sweeps := j.sweeps()
	if len(sweeps) > chart.SeriesInks {
		p.Note = fmt.Sprintf("The figures and charts are of the first %d of %d sweeps.", chart.SeriesInks, len(sweeps))
		sweeps = sweeps[:chart.SeriesInks]
	}
	for _, s := range sweeps {
		figure, notes := s.headline()
		p.Tiles = append(p.Tiles, tile{Name: s.name(), Value: figure, Notes: notes, Tags: s[0].Labels})
	}
	p.SmallCharts = sizeCharts(sweeps)

	for _, name := range []string{"size, B", "count", "type", "op", "root", "time, µs", "algbw, GB/s", "busbw, GB/s", "wrong", "in place, µs", "algbw", "busbw", "wrong"} {
		p.Table.Columns = append(p.Table.Columns, column{Name: name, Right: true})
	}
	for rest := j.records; len(rest) > 0; {
		if len(p.Table.Rows) == mostRows {
			p.Note = human.Join(" ", p.Note, fmt.Sprintf("The table stops at %d rows; collective.csv has them all.", mostRows))
			break
		}
		sized, taken := firstPair(rest)
		rest = rest[taken:]
		addPair(p.Table, sized)
	}
	return p
}

func addPair(g *grid, p pair) {
	var cells []cell
	for _, text := range p.names() {
		cells = append(cells, cell{Text: text})
	}
	cells[0].Under = human.Join(" ", around("group ", p.either().Params.Text("group"), ""), p.either().Details[record.DetailHosts])
	for _, r := range p {
		for i, text := range placementFigures(r) {
			if i == 0 {
				text = marked(r, text)
			}
			cells = append(cells, cell{Text: text})
		}
	}
	g.addCells(false, cells)
	if reasons := p.reasons(); len(reasons) > 0 {
		g.Rows = append(g.Rows, gridRow{true, []cell{{Text: strings.Join(reasons, "; "), Tone: bad, Prose: true, Span: len(g.Columns)}}})
	}
}

// sizeCharts show both placements of a lone sweep, and otherwise each sweep out of place.
func sizeCharts(sweeps []callSweep) []figure {
	bandwidth := chart.Sweep{Title: "Bus bandwidth", XLabel: "message size", Unit: "B/s", OverBytes: true}
	latency := chart.Sweep{Title: "Time of one call, and the fit", XLabel: "message size", Unit: "s", OverBytes: true, Logarithmic: true}
	add := func(label string, records []record.Record) {
		key := chart.Key{Label: human.Printable(label), Ink: chart.Series(len(bandwidth.Lines))}
		rates, times := chart.Line{Key: key}, chart.Line{Key: key}
		for _, r := range records {
			if rate, seconds := r.Metrics[record.BusBW]*1e9, r.Metrics[record.TimeUS]/1e6; chart.Plottable(rate) && chart.Plottable(seconds) {
				rates.Samples = append(rates.Samples, chart.Sample{X: messageBytes(r), Y: rate})
				times.Samples = append(times.Samples, chart.Sample{X: messageBytes(r), Y: seconds})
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
		add(label, s.usual())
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
	return []figure{*newFigure(name+": bus bandwidth against message size", bandwidth), *newFigure(name+": time against message size", latency)}
}
