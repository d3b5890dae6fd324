package render

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file lists the gaps of a report. A gap is all the cases that were skipped, or did not finish, for one reason.

// The bounds keep the report of a fleet that is broken throughout to a sensible size.
const (
	// maxGapRows bounds the reasons that are listed for a run.
	// Links and other cases each get that many, so neither crowds the other out.
	maxGapRows = 20
	// MaxSuiteGaps bounds the reasons of each status in each suite, in an export.
	MaxSuiteGaps = 100
	// maxGapExamples bounds the cases that an export names for one reason.
	maxGapExamples = 20
	// maxNamedRecords is how many of a gap's records are named before the rest are only counted.
	maxNamedRecords = 20_000
)

const otherReasons = "for other reasons, which " + record.JournalFile + " gives"

// leftOutReason gives one row to all the nodes that a group left out. Their findings say what each failed.
const leftOutReason = "left out of the group (failed earlier)"

// A gapKey is shared by the records of one gap.
type gapKey struct {
	class  gapClass
	reason string
	// overflow marks the gap that takes all further records of a class, once the class has reached its limit of reasons.
	overflow bool
}

// A gapClass is a kind of record that has its own limit on the number of gaps.
type gapClass struct {
	suite  string
	status record.Status
	onLink bool
}

// A gap is the records that have no result for one reason.
type gap struct {
	gapKey
	records []*record.Record
}

// groupGaps groups records by reason, in the order of each reason's first record. A class gets up to limit reasons.
func groupGaps(records []*record.Record, limit int, classOf func(*record.Record) gapClass, reasonOf func(*record.Record) string) []*gap {
	var gaps []*gap
	byKey := map[gapKey]*gap{}
	reasons := map[gapClass]int{}
	for _, r := range records {
		key := gapKey{class: gapClass{suite: classOf(r).suite, status: classOf(r).status}, reason: reasonOf(r)}
		if byKey[key] == nil && reasons[classOf(r)] >= limit {
			key.reason = otherReasons
			key.overflow = true
		}
		if byKey[key] == nil {
			byKey[key] = &gap{gapKey: key}
			gaps = append(gaps, byKey[key])
			reasons[classOf(r)]++
		}
		byKey[key].records = append(byKey[key].records, r)
	}
	return gaps
}

// A SuiteGap is the cases of one suite that have no result for one reason, over all the runs.
type SuiteGap struct {
	Suite, Reason string
	Status        record.Status
	Cases         int
	// Examples name the first few cases and their places.
	Examples []string
}

// SuiteGaps lists what was skipped or did not finish, for the exports.
func (c *Coverage) SuiteGaps() (gaps []SuiteGap) {
	var missing []*record.Record
	for _, run := range c.runs {
		missing = append(missing, run.missing...)
	}
	missing = slices.DeleteFunc(missing, func(r *record.Record) bool { return r.Status != record.Skipped && r.Status != record.Error })
	classOf := func(r *record.Record) gapClass { return gapClass{suite: r.Suite, status: r.CountedStatus()} }
	reasonOf := func(r *record.Record) string { return cmp.Or(r.Reason, "no reason was given") }
	for _, g := range groupGaps(missing, MaxSuiteGaps, classOf, reasonOf) {
		gaps = append(gaps, SuiteGap{
			Suite:    g.class.suite,
			Reason:   g.reason,
			Status:   g.class.status,
			Cases:    len(g.records),
			Examples: g.examples(),
		})
	}
	return gaps
}

func (g *gap) examples() []string {
	var examples view.NameSet
	for _, r := range g.records {
		place := cmp.Or(r.At.String(), "an unnamed host")
		if r.Peer != nil {
			place = r.At.String() + " -> " + r.Peer.String()
		}
		examples.Add(r.Case + " on " + place)
		if len(examples.Names) == maxGapExamples {
			break
		}
	}
	return examples.Names
}

// A gapRow is one entry under "Not tested".
type gapRow struct{ what, why, remedy string }

// gapRows lists each run's gaps for the terminal and the page, where suites that share a reason share a row.
func gapRows(in Input, coverage *Coverage) (rows []gapRow) {
	classOf := func(r *record.Record) gapClass { return gapClass{onLink: r.OnLink()} }
	reasonOf := func(r *record.Record) string {
		if r.WasFoundBad() {
			return leftOutReason
		}
		return string(r.Status) + ": " + r.Reason
	}
	several := view.SeveralRuns(in.Runs)
	for _, c := range coverage.runs {
		where := ""
		if several {
			where = view.WrapUnlessEmpty(", in ", c.run.Name, "")
		}
		others := 0
		for _, g := range groupGaps(c.missing, maxGapRows, classOf, reasonOf) {
			if g.overflow {
				others += len(g.records)
				continue
			}
			first := g.records[0]
			why := view.Brief(first.Problem())
			if g.reason == leftOutReason {
				why = leftOutReason
			}
			rows = append(rows, gapRow{
				what:   g.describe(in.Suites) + where,
				why:    why,
				remedy: first.Details[record.DetailRemedy],
			})
		}
		if others > 0 {
			rows = append(rows, gapRow{what: human.Plural(others, "more case") + where, why: otherReasons})
		}
	}
	return rows
}

// describe names the first few of a gap's places and cases.
func (g *gap) describe(suites view.Suites) string {
	var places, cases view.NameSet
	count := len(g.records)
	for _, r := range g.records[:min(count, maxNamedRecords)] {
		places.Add(view.Route(*r))
		cases.Add(suites.CaseName(*r))
	}
	what := view.FirstFew(places.Names)
	if count > maxNamedRecords && len(places.Names) > view.Few {
		what = strings.Join(places.Names[:view.Few], ", ") + " and others"
	}
	what = human.Join(": ", what, view.FirstFew(cases.Names))
	if count > 1 {
		what += " (" + human.Plural(count, "case") + ")"
	}
	if g.records[0].CountedStatus() != record.Skipped {
		what += ", did not finish"
	}
	return what
}

func addGaps(t *view.Text, rows []gapRow) {
	if len(rows) == 0 {
		return
	}
	t.Heading("Not tested")
	for _, row := range rows {
		t.Paragraph("  ", view.Caution, row.what)
		t.Paragraph("      ", view.Plain, row.why)
		t.Paragraph("      remedy: ", view.Plain, row.remedy)
	}
}

func gapsSection(rows []gapRow) view.Section {
	table := &view.Table{Columns: []view.Column{{Name: "What"}, {Name: "Why"}}}
	for _, row := range rows {
		cells := []view.Cell{{Text: row.what, Prose: true}, {Text: row.why, Under: row.remedy, Prose: true}}
		table.Rows = append(table.Rows, view.Row{Cells: cells})
	}
	return view.Section{Title: "Not tested", Subtitle: "This report says nothing about these.", Blocks: []view.Block{{Table: table}}}
}
