package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// Past mostPairsInFull, pairs are set side by side in place of their sweeps.
const mostPairsInFull = 3

func manyPairs(records []record.Record) bool {
	seen := map[[2]string]bool{}
	for i := 0; i < len(records) && records[i].OnPair() && len(seen) <= mostPairsInFull; i++ {
		seen[pairwise.Hosts(&records[i])] = true
	}
	return len(seen) > mostPairsInFull
}

// A pairRate is a pair's median bus bandwidth, which is 0 if a run of it broke down.
type pairRate struct {
	hosts [2]string
	rate  float64
}

// A ranking is one series, slowest first.
type ranking struct {
	title  string
	pairs  []pairRate
	median float64
}

func rankings(records []record.Record) (all []ranking) {
	for _, s := range pairwise.All(records) {
		l := ranking{title: s.Case + " in pairs of hosts" + view.Around(", ", s.Records[0].Params.Text("ranks"), " ranks")}
		l.title += view.Around(" of ", s.Records[0].Details[record.DetailModel], "")
		if s.Bytes > 0 {
			l.title += ": bus bandwidth at " + human.Bytes(float64(s.Bytes))
		}
		var measured []float64
		for _, same := range partition.By(s.Records, pairwise.Hosts) {
			p, rates := pairRate{hosts: pairwise.Hosts(same[0])}, []float64{}
			for _, r := range same {
				rates = append(rates, pairwise.Rate(r))
			}
			if !slices.Contains(rates, 0) {
				p.rate = measure.Median(rates)
				measured = append(measured, p.rate)
			}
			l.pairs = append(l.pairs, p)
		}
		if len(measured) > 0 {
			l.median = measure.Median(measured)
		}
		slices.SortStableFunc(l.pairs, func(a, b pairRate) int { return cmp.Compare(a.rate, b.rate) })
		all = append(all, l)
	}
	return all
}

var rankingColumns = []view.Column{{Name: "host"}, {Name: "with"}, {Name: "busbw", Right: true}, {Name: "of the median", Right: true}}

func (l ranking) rows(most int) (rows [][]view.Cell, note string) {
	for _, p := range l.pairs[:min(len(l.pairs), most)] {
		row := []view.Cell{{Text: p.hosts[0]}, {Text: p.hosts[1]}, {Text: "error", Tone: view.Bad}, {}}
		if p.rate > 0 {
			row[2], row[3] = view.Cell{Text: view.ByteRate(p.rate)}, view.Cell{Text: human.Percent(p.rate / l.median)}
		}
		rows = append(rows, row)
	}
	if note = human.Plural(len(l.pairs), "pair"); l.median > 0 {
		note += ", with a median of " + view.ByteRate(l.median)
	}
	return rows, note + "." + view.UnlessZero(len(l.pairs)-len(rows), fmt.Sprintf(" These are the slowest %d.", len(rows))) + " collective.csv has every size."
}

// addPairs takes all the pairs' records at the front.
func addPairs(t *view.Listing, records []record.Record) (taken int) {
	const mostPairsShown = 20
	for taken < len(records) && records[taken].OnPair() {
		taken++
	}
	t.SetCurrent("")
	for _, l := range rankings(records[:taken]) {
		rows, note := l.rows(mostPairsShown)
		t.Heading("== " + l.title)
		t.Table(rankingColumns, rows)
		t.Paragraph("  ", view.Quiet, note)
	}
	return taken
}

func pairParts(j job) (parts []view.Block) {
	const mostPairsListed = 200
	for _, l := range rankings(j.records) {
		rows, note := l.rows(mostPairsListed)
		parts = append(parts, view.Block{Heading: l.title, Note: note, Maps: l.heatMap(), Table: view.NewTable(rankingColumns, rows)})
	}
	return parts
}

// heatMap keeps the hosts of the slowest pairs, where not all fit.
func (l ranking) heatMap() []view.Chart {
	var hosts []string
	for _, p := range l.pairs {
		for _, host := range p.hosts {
			if len(hosts) < view.MaxHeatBlocks && !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	slices.SortFunc(hosts, human.Naturally)
	heat := chart.Heat{Cells: view.Matrix[chart.Cell](len(hosts), len(hosts)), Legend: view.HeatLegend(view.DefaultShadeEdges)}
	for i, host := range hosts {
		heat.Rows, heat.Cells[i][i].Shade = append(heat.Rows, chart.Heading{Text: human.Printable(host)}), chart.Void
	}
	heat.Columns = heat.Rows
	for _, p := range l.pairs {
		c := chart.Cell{Shade: chart.Broken, Tip: "error"}
		if p.rate > 0 {
			c = chart.Cell{Shade: view.ShadeOf(p.rate/l.median, view.DefaultShadeEdges), Text: human.Number(p.rate), Tip: view.ByteRate(p.rate)}
		}
		c.Tip = human.Printable(p.hosts[0]+" with "+p.hosts[1]) + ": " + c.Tip
		if a, b := slices.Index(hosts, p.hosts[0]), slices.Index(hosts, p.hosts[1]); a >= 0 && b >= 0 {
			heat.Cells[a][b], heat.Cells[b][a] = c, c
		}
	}
	return []view.Chart{view.NewHeatMap("Heat map of each host against each other", heat)}
}
