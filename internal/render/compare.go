package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/compare"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// mostChanges under a heading keeps a comparison of a million records readable.
const mostChanges = 40

var outcomeHeadings = [...]struct {
	heading, tally string
	colour         tone
}{
	compare.NowWrong:    {"Now wrong", "now wrong", bad},
	compare.Regressed:   {"Regressed", "regressed", bad},
	compare.NowErrors:   {"No longer finishes", "no longer finished", caution},
	compare.StillBroken: {"Failed in both runs", "failed in both", caution},
	compare.Unconfirmed: {"Worse, but within the noise", "within noise", caution},
	compare.Repaired:    {"Mended", "mended", good},
	compare.Improved:    {"Improved", "improved", good},
	compare.Unchanged:   {"Unchanged", "unchanged", plain},
}

// ComparisonText prints the changes, worst first, and the verdict last.
func ComparisonText(w io.Writer, style Style, c *compare.Comparison, outcome judge.Outcome) error {
	t := &terminal{w: w, style: style}
	t.paragraph("Old: ", plain, c.Old.Name)
	t.paragraph("New: ", plain, c.New.Name)
	t.list("Matched", plain, c.Matching)
	var tallies []string
	for kind, words := range outcomeHeadings {
		if changes := c.With(compare.Outcome(kind)); len(changes) > 0 {
			t.heading(fmt.Sprintf("%s (%d)", words.heading, len(changes)))
			t.changes(changes, words.colour)
			tallies = append(tallies, fmt.Sprint(len(changes), " ", words.tally))
		}
	}
	if slices.ContainsFunc(c.Changes, func(change compare.Change) bool { return change.Metric != nil }) {
		t.write("")
		t.paragraph("  ", quiet, fmt.Sprintf("A regression is worse by more than %.3g%%, with an interval that leaves out 0. "+
			"The intervals hold for all the changes at once, with 95%% confidence. Where there is none, the tolerance alone decides.", 100*c.Tolerance))
	}
	t.oneSided("Only in the old run", c.OnlyOld)
	t.oneSided("Only in the new run", c.OnlyNew)
	t.differences(c)
	for i, finding := range outcome.Others[:min(len(outcome.Others), mostChanges)] {
		if i == 0 {
			t.heading("Findings in the new run")
		}
		t.finding(finding)
	}
	t.leftOut(len(outcome.Others))
	t.list("Warnings", caution, slices.Concat(c.Old.Warnings, c.New.Warnings))
	tallies = append(tallies, unlessZero(len(c.OnlyOld), fmt.Sprint(len(c.OnlyOld), " only old")), unlessZero(len(c.OnlyNew), fmt.Sprint(len(c.OnlyNew), " only new")))
	t.write("")
	t.write(t.paint(verdictTone(outcome.Verdict), "Verdict: "+outcome.Verdict.String()) + " (" + human.Join("; ", outcome.Why, human.Join(", ", tallies...)) + ")")
	return t.err
}

func (t *terminal) list(heading string, colour tone, lines []string) {
	for i, line := range lines[:min(len(lines), mostChanges)] {
		if i == 0 {
			t.heading(heading)
		}
		t.paragraph("  ", colour, line)
	}
	t.leftOut(len(lines))
}

func (t *terminal) leftOut(of int) {
	if of > mostChanges {
		t.paragraph("  ", quiet, fmt.Sprintf("and %d more, which --json lists", of-mostChanges))
	}
}

var changeColumns = []column{{Name: "change", Right: true}, {Name: "interval"}, {Name: "old", Right: true}, {Name: "new", Right: true}, {Name: "where"}, {Name: "case"}}

func (t *terminal) changes(all []compare.Change, colour tone) {
	shown := all[:min(len(all), mostChanges)]
	if shown[0].Outcome != compare.Unchanged && shown[0].Metric == nil {
		for _, change := range shown {
			t.paragraph("  ", colour, human.Join(": ", changePlace(change), fullCaseName(change.New, nil)))
			t.paragraph(indent, plain, human.Join("; ", around("was: ", failing(change.Old), ""), around("now: ", failing(change.New), "")))
		}
		t.leftOut(len(all))
		return
	}
	var records []*record.Record
	for _, change := range shown {
		records = append(records, change.New)
	}
	common := commonParams(records)
	var rows [][]cell
	for _, change := range shown {
		row := []cell{{}, {Text: "no figure"}, {}, {}, {Text: changePlace(change)}, {Text: fullCaseName(change.New, common[change.New.Suite])}}
		if change.Metric != nil {
			row[0], row[1].Text = cell{Text: signedPercent(change.Share()), Tone: colour}, "none"
			row[2].Text, row[3].Text = inUnits(change.Metric.Name, change.Before), inUnits(change.Metric.Name, change.After)
			if low, high, known := change.Interval(); known {
				row[1].Text = signedPercent(low) + " to " + signedPercent(high)
			}
		}
		rows = append(rows, row)
	}
	t.fitted(changeColumns, rows)
	for _, suite := range slices.Sorted(maps.Keys(common)) {
		t.paragraph("  ", quiet, around("Each "+suite+" case here has ", paramList(common[suite]), "."))
	}
	t.leftOut(len(all))
}

func signedPercent(share float64) string {
	if share >= 10 {
		return "×" + human.Number(1+share)
	} else if math.Abs(share) < 0.0005 {
		return "0.0%"
	}
	return fmt.Sprintf("%+.1f%%", 100*share)
}

func inUnits(metric string, v float64) string {
	switch metric {
	case record.TimeUS, record.LatencyAvg:
		return human.Microseconds(v)
	case record.LatencyNS:
		return human.Microseconds(v / 1e3)
	case record.GBits:
		return human.Number(v) + " Gbit/s"
	case record.GFLOPs:
		return flopRate(v)
	}
	return byteRate(v)
}

// failing is "" for a record that is ok.
func failing(r *record.Record) string {
	if r.Status != record.OK {
		word, _ := outcome(r.Status)
		return human.Join(", ", word, brief(r.Problem()))
	} else if r.OnLink() {
		return r.Impossible()
	}
	return ""
}

func changePlace(change compare.Change) string {
	switch change.Scope {
	case compare.Fleet:
		return "the median link"
	case compare.Sender:
		return placeName(*change.Place) + " -> any"
	case compare.Receiver:
		return "any -> " + placeName(*change.Place)
	case compare.Port:
		return placeName(*change.Place) + " <-> any"
	}
	return cmp.Or(change.New.Details[record.DetailHosts], route(*change.New))
}

// commonParams are those that all of a suite's records share, which need saying only once.
func commonParams(records []*record.Record) map[string]record.Params {
	common, counts := map[string]record.Params{}, map[string]int{}
	for _, r := range records {
		if counts[r.Suite]++; counts[r.Suite] == 1 {
			common[r.Suite] = maps.Clone(r.Params)
		}
		maps.DeleteFunc(common[r.Suite], func(name string, _ any) bool { return common[r.Suite].Text(name) != r.Params.Text(name) })
	}
	maps.DeleteFunc(common, func(suite string, _ record.Params) bool { return counts[suite] == 1 })
	return common
}

func fullCaseName(r *record.Record, leftOut record.Params) string {
	params := without(r.Params, slices.Collect(maps.Keys(leftOut))...)
	if params["bytes"] != nil {
		delete(params, "count")
	}
	return human.Join(" ", r.Suite, r.Case, r.Impl, paramList(params), labelTags(*r))
}

// oneSided lists the failures first, since they decide the verdict.
func (t *terminal) oneSided(heading string, records []*record.Record) {
	if len(records) == 0 {
		return
	}
	t.heading(fmt.Sprintf("%s (%d)", heading, len(records)))
	shown := 0
	for _, failed := range []bool{true, false} {
		for i := 0; i < len(records) && shown < mostChanges; i++ {
			if r := records[i]; (failing(r) != "") == failed {
				t.paragraph("  ", plain, human.Join(": ", route(*r), fullCaseName(r, nil)))
				t.paragraph(indent, caution, failing(r))
				shown++
			}
		}
	}
	t.leftOut(len(records))
}

func (t *terminal) differences(c *compare.Comparison) {
	var lines []string
	for i, d := range c.Inventory {
		line := ""
		if i < mostChanges {
			where := human.Join(" ", hostList(distinct(d.At, func(at record.Place) string { return at.Host })), firstFew(distinct(d.At, func(at record.Place) string { return at.Device })))
			line = fmt.Sprintf("%s: %s -> %s%s", strings.ReplaceAll(d.Name, "_", " "), cmp.Or(d.Old, "absent"), cmp.Or(d.New, "absent"), around(", on ", where, ""))
		}
		lines = append(lines, line)
	}
	if c.Old.Manifest == nil || c.New.Manifest == nil {
		lines = append(lines, "Without a "+record.ManifestFile+" on both sides, drivers and firmware cannot be compared.")
	} else if lines == nil {
		lines = []string{"Nothing differs."}
	}
	t.list("Inventory", plain, lines)
}
