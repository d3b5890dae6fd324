package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// IsNarrowing is true of a call on a part of a slow group, made to find what slows it.
func IsNarrowing(r record.Record) bool {
	return r.Suite == record.Collective && r.Round > 0 && r.Details[record.DetailHosts] != "" && !r.Imported()
}

var narrowingColumns = []view.Column{
	{Name: "round", Width: 5, Right: true}, {Name: "groups", Width: 6, Right: true}, {Name: "size", Width: 9, Right: true}, {Name: "median", Width: 10, Right: true}, {Name: "busbw", Width: 10, Right: true}, {Name: "of median", Width: 9, Right: true}, {Name: "slowest nodes", Width: 0},
}

func narrowingTitle(r record.Record) string {
	return human.Join(" ", "Narrowing down a slow "+r.Case+view.Around(" (", r.Impl, ")"), view.LabelTags(r))
}

// narrowingRows has the slowest groups of a round, after any that gave no figure.
func narrowingRows(round []record.Record, most int) (rows [][]view.Cell) {
	round = slices.SortedStableFunc(slices.Values(round), func(a, b record.Record) int {
		return cmp.Compare(a.Metrics[record.BusBW], b.Metrics[record.BusBW])
	})
	median := view.MetricSpan(round, record.BusBW, 1).Median
	for _, r := range round[:min(len(round), most)] {
		cells := []view.Cell{
			{Text: fmt.Sprint(r.Round)}, {Text: fmt.Sprint(len(round))}, {Text: human.Bytes(MessageBytes(r))}, {}, {}, {},
			{Text: view.Brief(r.Details[record.DetailHosts]), Prose: true},
		}
		if median > 0 {
			cells[3].Text = view.ByteRate(median)
		}
		if rate, known := view.Metric(r, record.BusBW); known && median > 0 {
			cells[4], cells[5].Text = view.Cell{Text: view.ByteRate(rate), Tone: view.Strong}, human.Percent(rate/median)
		} else if !view.IsOK(r) {
			cells[4].Text, cells[4].Tone = view.Outcome(r.Status)
			cells[6].Text += view.Around(": ", view.Brief(r.Reason), "")
		}
		rows = append(rows, cells)
	}
	return rows
}

// addNarrowing takes the round at the front.
func addNarrowing(t *view.Listing, records []record.Record) (taken int) {
	const mostGroupsShown = 4
	for taken < len(records) && IsNarrowing(records[taken]) && records[taken].Round == records[0].Round && records[taken].Impl == records[0].Impl {
		taken++
	}
	t.StartTable(record.Place{}, view.Entry{Heading: "== " + narrowingTitle(record.Record{Case: records[0].Case, Impl: records[0].Impl}), Columns: narrowingColumns})
	for _, cells := range narrowingRows(records[:taken], mostGroupsShown) {
		cells[6].Text = human.Join(" ", cells[6].Text, view.LabelTags(records[0]))
		t.Row(narrowingColumns, cells)
	}
	return taken
}

func narrowingArticles(in view.Input, runs []record.Run) (articles []view.Section) {
	const mostGroupsListed = 8
	for _, run := range runs {
		for _, records := range partition.By(view.Filter(run.Records, IsNarrowing), func(r record.Record) string { return r.Impl }) {
			var rows [][]view.Cell
			for _, round := range partition.By(records, func(r record.Record) int { return r.Round }) {
				rows = append(rows, narrowingRows(round, mostGroupsListed)...)
			}
			articles = append(articles, view.Section{
				Title: narrowingTitle(records[0]) + in.RunSuffix(run), Blocks: []view.Block{{Table: view.NewTable(narrowingColumns, rows)}},
				Subtitle: human.Join(" ", fmt.Sprintf("Each round ran the call on smaller groups, all at once. Up to %d of a round's slowest are listed.", mostGroupsListed),
					view.Around("The whole group should have reached ", view.MetricText(records[0], record.LimitBusBW, view.ByteRate), ".")),
			})
		}
	}
	return articles
}
