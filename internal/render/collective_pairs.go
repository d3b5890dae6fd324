package render

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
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
		l := ranking{title: s.Case + " in pairs of hosts" + around(", ", s.Records[0].Params.Text("ranks"), " ranks")}
		l.title += around(" of ", s.Records[0].Details[record.DetailModel], "")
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

var rankingColumns = []column{{Name: "host"}, {Name: "with"}, {Name: "busbw", Right: true}, {Name: "of the median", Right: true}}

func (l ranking) rows(most int) (rows [][]cell, note string) {
	for _, p := range l.pairs[:min(len(l.pairs), most)] {
		row := []cell{{Text: p.hosts[0]}, {Text: p.hosts[1]}, {Text: "error", Tone: bad}, {}}
		if p.rate > 0 {
			row[2], row[3] = cell{Text: byteRate(p.rate)}, cell{Text: human.Percent(p.rate / l.median)}
		}
		rows = append(rows, row)
	}
	if note = human.Plural(len(l.pairs), "pair"); l.median > 0 {
		note += ", with a median of " + byteRate(l.median)
	}
	return rows, note + "." + unlessZero(len(l.pairs)-len(rows), fmt.Sprintf(" These are the slowest %d.", len(rows))) + " collective.csv has every size."
}

// addPairs takes all the pairs' records at the front.
func (t *Table) addPairs(records []record.Record) (taken int) {
	const mostPairsShown = 20
	for taken < len(records) && records[taken].OnPair() {
		taken++
	}
	t.at, t.section = nil, ""
	for _, l := range rankings(records[:taken]) {
		rows, note := l.rows(mostPairsShown)
		t.heading("== " + l.title)
		t.fitted(rankingColumns, rows)
		t.paragraph("  ", quiet, note)
	}
	return taken
}

func pairParts(j job) (parts []part) {
	const mostPairsListed = 200
	for _, l := range rankings(j.records) {
		rows, note := l.rows(mostPairsListed)
		parts = append(parts, part{Heading: l.title, Note: note, Maps: l.heatMap(), Table: newGrid(rankingColumns, rows)})
	}
	return parts
}

// heatMap keeps the hosts of the slowest pairs, where not all fit.
func (l ranking) heatMap() []figure {
	var hosts []string
	for _, p := range l.pairs {
		for _, host := range p.hosts {
			if len(hosts) < mostBlocks && !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	slices.SortFunc(hosts, human.Naturally)
	heat := chart.Heat{Cells: cellGrid[chart.Cell](len(hosts), len(hosts)), Legend: heatLegend(usualEdges)}
	for i, host := range hosts {
		heat.Rows, heat.Cells[i][i].Shade = append(heat.Rows, chart.Heading{Text: human.Printable(host)}), chart.Void
	}
	heat.Columns = heat.Rows
	for _, p := range l.pairs {
		c := chart.Cell{Shade: chart.Broken, Tip: "error"}
		if p.rate > 0 {
			c = chart.Cell{Shade: shadeOf(p.rate/l.median, usualEdges), Text: human.Number(p.rate), Tip: byteRate(p.rate)}
		}
		c.Tip = human.Printable(p.hosts[0]+" with "+p.hosts[1]) + ": " + c.Tip
		if a, b := slices.Index(hosts, p.hosts[0]), slices.Index(hosts, p.hosts[1]); a >= 0 && b >= 0 {
			heat.Cells[a][b], heat.Cells[b][a] = c, c
		}
	}
	return []figure{heatFigure("Heat map of each host against each other", heat)}
}
