package render

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// narrows is true of a call on a part of a slow group, made to find what slows it.
func narrows(r record.Record) bool {
	return r.Suite == record.Collective && r.Round > 0 && r.Details[record.DetailHosts] != "" && !r.Imported()
}

var narrowingColumns = []column{
	{"round", 5, true}, {"groups", 6, true}, {"size", 9, true}, {"median", 10, true}, {"busbw", 10, true}, {"of median", 9, true}, {"slowest nodes", 0, false},
}

func narrowingTitle(r record.Record) string {
	return human.Join(" ", "Narrowing down a slow "+r.Case+around(" (", r.Impl, ")"), labelTags(r))
}

// narrowingRows has the slowest groups of a round, after any that gave no figure.
func narrowingRows(round []record.Record, most int) (rows [][]cell) {
	round = slices.SortedStableFunc(slices.Values(round), func(a, b record.Record) int {
		return cmp.Compare(a.Metrics[record.BusBW], b.Metrics[record.BusBW])
	})
	median := spanOf(round, record.BusBW, 1).Median
	for _, r := range round[:min(len(round), most)] {
		cells := []cell{
			{Text: fmt.Sprint(r.Round)}, {Text: fmt.Sprint(len(round))}, {Text: human.Bytes(messageBytes(r))}, {}, {}, {},
			{Text: brief(r.Details[record.DetailHosts]), Prose: true},
		}
		if median > 0 {
			cells[3].Text = byteRate(median)
		}
		if rate, known := metric(r, record.BusBW); known && median > 0 {
			cells[4], cells[5].Text = cell{Text: byteRate(rate), Tone: strong}, human.Percent(rate/median)
		} else if !isOK(r) {
			cells[4].Text, cells[4].Tone = outcome(r.Status)
			cells[6].Text += around(": ", brief(r.Reason), "")
		}
		rows = append(rows, cells)
	}
	return rows
}

// addNarrowing takes the round at the front.
func (t *Table) addNarrowing(records []record.Record) (taken int) {
	const mostGroupsShown = 4
	for taken < len(records) && narrows(records[taken]) && records[taken].Round == records[0].Round && records[taken].Impl == records[0].Impl {
		taken++
	}
	t.headings(record.Place{}, row{heading: "== " + narrowingTitle(record.Record{Case: records[0].Case, Impl: records[0].Impl}), columns: narrowingColumns})
	for _, cells := range narrowingRows(records[:taken], mostGroupsShown) {
		cells[6].Text = human.Join(" ", cells[6].Text, labelTags(records[0]))
		t.cells(narrowingColumns, cells)
	}
	return taken
}

func narrowingArticles(in Input, runs []record.Run) (articles []article) {
	const mostGroupsListed = 8
	for _, run := range runs {
		for _, records := range partition.By(filter(run.Records, narrows), func(r record.Record) string { return r.Impl }) {
			var rows [][]cell
			for _, round := range partition.By(records, func(r record.Record) int { return r.Round }) {
				rows = append(rows, narrowingRows(round, mostGroupsListed)...)
			}
			articles = append(articles, article{
				Title: narrowingTitle(records[0]) + in.suffix(run), Parts: []part{{Table: newGrid(narrowingColumns, rows)}},
				Subtitle: human.Join(" ", fmt.Sprintf("Each round ran the call on smaller groups, all at once. Up to %d of a round's slowest are listed.", mostGroupsListed),
					around("The whole group should have reached ", shown(records[0], record.LimitBusBW, byteRate), ".")),
			})
		}
	}
	return articles
}
