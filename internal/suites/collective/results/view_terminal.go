package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// The columns are nccl-tests' own, and hold bare numbers, so that scripts written for its output can cut ours.
const (
	callRow    = "%1s%11s %13s %9s %7s %6s %9s %7s %7s %6s %9s %7s %7s %6s"
	placements = "#                                                            out-of-place                       in-place"
)

func callLine(lead string, cells ...string) string {
	values := []any{lead}
	for _, text := range cells {
		values = append(values, text)
	}
	return strings.TrimRight(fmt.Sprintf(callRow, values...), " ")
}

func listRows(t *view.Listing, records []record.Record) (taken int) {
	if r := records[0]; r.Case == record.WholeDevice {
		return t.AddRecord(r, view.WholeDeviceEntry(caseName(r)))
	}
	if IsNarrowing(records[0]) {
		return addNarrowing(t, records)
	} else if manyPairs(records) {
		return addPairs(t, records)
	}
	p, taken := firstPair(records)
	r := p.either()
	if heading := r.Case + " " + Setting(r) + view.Around(", from ", r.Details[record.DetailImportedFrom], ""); heading != t.Current {
		t.SetCurrent(heading)
		t.Heading("== " + heading)
		for _, line := range []string{
			placements,
			callLine("#", "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw", "#wrong"),
			callLine("#", "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)", "(GB/s)", "(GB/s)", ""),
		} {
			t.Line(view.Cell{Text: line, Tone: view.Quiet})
		}
	}
	mark := ""
	if slices.ContainsFunc(p[:], view.Unsettled) {
		mark = view.UnsettledMark
	}
	line := callLine("", slices.Concat(p.names(), placementFigures(p[0]), placementFigures(p[1]))...)
	t.Line(view.Cell{Text: human.Join(" ", line, view.Around("group ", r.Params.Text("group"), ""), mark)})
	for _, reason := range p.reasons() {
		t.Paragraph(view.Indent, view.Bad, reason)
	}
	return taken
}

// Past mostRanksShown, or among other suites, only the slowest few are, to keep the verdict in view.
const mostRanksShown = 64

func summarise(t *view.Text, in view.Input) {
	for _, j := range jobs(in.Only(record.Collective)) {
		t.Heading(j.title)
		t.Paragraph("  ", view.Plain, j.library())
		var ranks []record.Rank
		var sweeps []Sweep
		if !manyPairs(j.records) {
			ranks, sweeps = j.members(), j.sweeps()
		}
		columns := columnsOf(ranks)
		listed := ranks
		if len(ranks) > mostRanksShown || len(in.SuiteNames()) > 1 {
			listed = slowestRanks(ranks, view.MaxSlowest)
		}
		for i, rank := range listed {
			if i == 0 {
				t.Row(columns, view.ColumnNames(columns))
			}
			t.Row(columns, rankCells(rank)[:len(columns)])
		}
		if more := len(ranks) - len(listed); more > 0 {
			t.Paragraph("  ", view.Quiet, fmt.Sprintf("and %d more, none of them slower in pairs", more))
		}
		for _, s := range sweeps {
			figure, notes := s.headline()
			t.Line(view.Cell{Text: "  " + s.name() + ": "}, view.Cell{Text: figure, Tone: view.Strong})
			t.Paragraph(view.Indent, view.Quiet, human.Join("; ", notes...))
		}
		line, colour := j.closing()
		t.Paragraph("  ", colour, line)
	}
}
