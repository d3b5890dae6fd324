package render

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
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

func (collective) tabulate(t *Table, records []record.Record) (taken int) {
	if r := records[0]; r.Case == record.WholeDevice {
		return t.addRow(r, wholeDeviceRow(r))
	}
	if narrows(records[0]) {
		return t.addNarrowing(records)
	} else if manyPairs(records) {
		return t.addPairs(records)
	}
	p, taken := firstPair(records)
	r := p.either()
	if heading := r.Case + " " + setting(r) + around(", from ", r.Details[record.DetailImportedFrom], ""); heading != t.section {
		t.at, t.section = nil, heading
		t.heading("== " + heading)
		for _, line := range []string{
			placements,
			callLine("#", "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw", "#wrong"),
			callLine("#", "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)", "(GB/s)", "(GB/s)", ""),
		} {
			t.write(t.paint(quiet, line))
		}
	}
	mark := ""
	if slices.ContainsFunc(p[:], unsettled) {
		mark = unsettledMark
	}
	line := callLine("", slices.Concat(p.names(), placementFigures(p[0]), placementFigures(p[1]))...)
	t.write(t.paint(plain, human.Join(" ", line, around("group ", r.Params.Text("group"), ""), mark)))
	for _, reason := range p.reasons() {
		t.paragraph(indent, bad, reason)
	}
	return taken
}

// Past mostRanksShown, or among other suites, only the slowest few are, to keep the verdict in view.
const mostRanksShown = 64

func (collective) summarise(t *terminal, in Input) {
	for _, j := range jobs(in.only(record.Collective)) {
		t.heading(j.title)
		t.paragraph("  ", plain, j.library())
		var ranks []record.Rank
		var sweeps []callSweep
		if !manyPairs(j.records) {
			ranks, sweeps = j.members(), j.sweeps()
		}
		columns := columnsOf(ranks)
		listed := ranks
		if len(ranks) > mostRanksShown || len(in.suites()) > 1 {
			listed = slowestRanks(ranks, mostSlowest)
		}
		for i, rank := range listed {
			if i == 0 {
				t.cells(columns, columnNames(columns))
			}
			t.cells(columns, rankCells(rank)[:len(columns)])
		}
		if more := len(ranks) - len(listed); more > 0 {
			t.paragraph("  ", quiet, fmt.Sprintf("and %d more, none of them slower in pairs", more))
		}
		for _, s := range sweeps {
			figure, notes := s.headline()
			t.write("  " + t.paint(plain, s.name()+": ") + t.paint(strong, figure))
			t.paragraph(indent, quiet, human.Join("; ", notes...))
		}
		line, colour := j.closing()
		t.paragraph("  ", colour, line)
	}
}
