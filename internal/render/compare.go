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
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file prints the result of `ridgeline compare` on the terminal.

// maxChanges bounds the entries under a heading, to keep a comparison of a million records readable.
const maxChanges = 40

// outcomeStyles have each outcome's heading, its word in the verdict's tally, and its tone.
var outcomeStyles = [...]struct {
	heading, tally string
	tone           view.Tone
}{
	compare.NowWrong:     {heading: "Now wrong", tally: "now wrong", tone: view.Bad},
	compare.Regressed:    {heading: "Regressed", tally: "regressed", tone: view.Bad},
	compare.NowErrors:    {heading: "No longer finishes", tally: "no longer finished", tone: view.Caution},
	compare.StillBroken:  {heading: "Failed in both runs", tally: "failed in both", tone: view.Caution},
	compare.TooNoisy:     {heading: "Worse, but too noisy to tell", tally: "too noisy to tell", tone: view.Caution},
	compare.Unconfirmed:  {heading: "Worse, but within the noise", tally: "within noise", tone: view.Caution},
	compare.Repaired:     {heading: "Repaired", tally: "repaired", tone: view.Good},
	compare.Improved:     {heading: "Improved", tally: "improved", tone: view.Good},
	compare.Inconclusive: {heading: "No regression seen, but too noisy to tell", tally: "inconclusive", tone: view.Plain},
	compare.Tolerated:    {heading: "Changed, within the tolerance", tally: "within the tolerance", tone: view.Plain},
	compare.Unchanged:    {heading: "Unchanged", tally: "unchanged", tone: view.Plain},
}

const regressionLegend = "A regression is worse by more than %.3g%%, with an interval that excludes 0. " +
	"The intervals include the drift between runs, and hold for all the changes at once, with 95%% confidence."

const noiseRemedy = "More runs measure the drift, and narrow the intervals: ridgeline compare OLD1 OLD2 OLD3 --vs NEW1 NEW2 NEW3"

// ComparisonText prints the changes, worst first, and the verdict last.
func ComparisonText(w io.Writer, style Style, c *compare.Comparison, outcome judge.Outcome) error {
	t := &view.Text{}
	t.Paragraph("Old: ", view.Plain, c.Old.Name())
	t.Paragraph("New: ", view.Plain, c.New.Name())
	addList(t, "Matched", view.Plain, c.Matching)
	var tallies []string
	for kind, s := range outcomeStyles {
		if changes := c.With(compare.Outcome(kind)); len(changes) > 0 {
			t.Heading(fmt.Sprintf("%s (%d)", s.heading, len(changes)))
			addChanges(t, changes, s.tone)
			tallies = append(tallies, fmt.Sprint(len(changes), " ", s.tally))
		}
	}
	if slices.ContainsFunc(c.Changes, func(change compare.Change) bool { return change.Metric != nil }) {
		t.Line()
		t.Paragraph("  ", view.Quiet, fmt.Sprintf(regressionLegend, 100*c.Tolerance))
	}
	if len(c.With(compare.TooNoisy)) > 0 {
		t.Paragraph("  ", view.Caution, noiseRemedy)
	}
	addUnmatched(t, "Only in the old run", c.OnlyOld)
	addUnmatched(t, "Only in the new run", c.OnlyNew)
	addList(t, "Inventory", view.Plain, inventoryChanges(c))
	addNewFindings(t, mergedForDisplay(outcome.Others))
	addList(t, "Warnings", view.Caution, slices.Concat(c.Old.Warnings(), c.New.Warnings()))
	tallies = append(tallies,
		view.UnlessZero(len(c.OnlyOld), fmt.Sprint(len(c.OnlyOld), " only old")),
		view.UnlessZero(len(c.OnlyNew), fmt.Sprint(len(c.OnlyNew), " only new")))
	t.Line()
	t.Line(
		view.Cell{Text: "Verdict: " + outcome.Verdict.String(), Tone: verdictTone(outcome.Verdict)},
		view.Cell{Text: " (" + human.Join("; ", outcome.Why, human.Join(", ", tallies...)) + ")"},
	)
	return drawText(w, style, t)
}

// firstChanges cuts a list to what one heading shows.
func firstChanges[T any](all []T) []T { return all[:min(len(all), maxChanges)] }

// addCutNote follows a list of `total` entries, if it was cut.
func addCutNote(t *view.Text, total int) {
	if total > maxChanges {
		t.Paragraph("  ", view.Quiet, fmt.Sprintf("and %d more, which --json lists", total-maxChanges))
	}
}

func addList(t *view.Text, heading string, tone view.Tone, lines []string) {
	if len(lines) == 0 {
		return
	}
	t.Heading(heading)
	for _, line := range firstChanges(lines) {
		t.Paragraph("  ", tone, line)
	}
	addCutNote(t, len(lines))
}

func addNewFindings(t *view.Text, findings []record.Finding) {
	if len(findings) == 0 {
		return
	}
	t.Heading("Findings in the new run")
	for _, f := range firstChanges(findings) {
		addFinding(t, f)
	}
	addCutNote(t, len(findings))
}

// addChanges lists the changes of one outcome: by reason where a status changed, and otherwise in a table.
func addChanges(t *view.Text, changes []compare.Change, tone view.Tone) {
	if first := changes[0]; first.Outcome != compare.Unchanged && first.Metric == nil {
		addStatusChanges(t, firstChanges(changes), tone)
	} else {
		addMetricChanges(t, firstChanges(changes), tone)
	}
	addCutNote(t, len(changes))
}

func addStatusChanges(t *view.Text, changes []compare.Change, tone view.Tone) {
	for _, change := range changes {
		before := view.WrapUnlessEmpty("was: ", problemOf(change.Old), "")
		after := view.WrapUnlessEmpty("now: ", problemOf(change.New), "")
		t.Paragraph("  ", tone, human.Join(": ", changePlace(change), fullCaseName(change.New, nil)))
		t.Paragraph(view.Indent, view.Plain, human.Join("; ", before, after))
	}
}

var changeColumns = []view.Column{
	{Name: "change", Right: true}, {Name: "interval"}, {Name: "old", Right: true}, {Name: "new", Right: true}, {Name: "where"}, {Name: "case"},
}

func addMetricChanges(t *view.Text, changes []compare.Change, tone view.Tone) {
	common := commonParams(changes)
	var rows [][]view.Cell
	for _, change := range changes {
		names := []view.Cell{{Text: changePlace(change)}, {Text: fullCaseName(change.New, common[change.New.Suite])}}
		rows = append(rows, append(changeCells(change, tone), names...))
	}
	t.Table(changeColumns, rows)
	for _, suite := range slices.Sorted(maps.Keys(common)) {
		t.Paragraph("  ", view.Quiet, view.WrapUnlessEmpty("Each "+suite+" case here has ", view.ParamList(common[suite]), "."))
	}
}

// changeCells are the first four of the changeColumns.
func changeCells(change compare.Change, tone view.Tone) []view.Cell {
	if change.Metric == nil {
		return []view.Cell{{}, {Text: "no result"}, {}, {}}
	}
	interval := "none"
	if low, high, known := change.Interval(); known {
		interval = signedPercent(low) + " to " + signedPercent(high)
	}
	if change.IsTooNoisy() && change.Outcome != compare.Unchanged {
		interval = record.TooNoisy
	}
	return []view.Cell{
		{Text: signedPercent(change.Share()), Tone: tone},
		{Text: interval},
		{Text: inUnits(change.Metric.Name, change.Before)},
		{Text: inUnits(change.Metric.Name, change.After)},
	}
}

func signedPercent(share float64) string {
	switch {
	case share >= 10:
		return "×" + human.Number(1+share)
	case math.Abs(share) < 0.0005:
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
		return view.FLOPRate(v)
	}
	return view.ByteRate(v)
}

// problemOf says why a record has no usable result, or is "".
func problemOf(r *record.Record) string {
	if r.Status != record.OK {
		word, _ := view.Outcome(r.Status)
		return human.Join(", ", word, view.Brief(r.Problem()))
	}
	if r.OnLink() {
		return r.Impossible()
	}
	return ""
}

func changePlace(change compare.Change) string {
	switch change.Scope {
	case compare.Fleet:
		return "the median link"
	case compare.Sender:
		return view.PlaceName(*change.Place) + " -> any"
	case compare.Receiver:
		return "any -> " + view.PlaceName(*change.Place)
	case compare.Port:
		return view.PlaceName(*change.Place) + " <-> any"
	}
	return cmp.Or(change.New.Details[record.DetailHosts], view.Route(*change.New))
}

// commonParams has, for each suite with several changes, the params that they all share. Those are shown only once.
func commonParams(changes []compare.Change) map[string]record.Params {
	common := map[string]record.Params{}
	for _, same := range partition.By(changes, func(c compare.Change) string { return c.New.Suite }) {
		if len(same) == 1 {
			continue
		}
		params := maps.Clone(same[0].New.Params)
		for _, change := range same {
			maps.DeleteFunc(params, func(name string, _ any) bool { return params.Text(name) != change.New.Params.Text(name) })
		}
		common[same[0].New.Suite] = params
	}
	return common
}

// fullCaseName gives all that identifies a case, but for the params to omit.
func fullCaseName(r *record.Record, omit record.Params) string {
	params := view.Without(r.Params, slices.Collect(maps.Keys(omit))...)
	if params["bytes"] != nil {
		delete(params, "count")
	}
	return human.Join(" ", r.Suite, r.Case, r.Impl, view.ParamList(params), view.LabelTags(*r))
}

// addUnmatched lists the records that only one run has. The failures come first, since they decide the verdict.
func addUnmatched(t *view.Text, heading string, records []*record.Record) {
	if len(records) == 0 {
		return
	}
	t.Heading(fmt.Sprintf("%s (%d)", heading, len(records)))
	failed := partition.Filter(records, func(r *record.Record) bool { return problemOf(r) != "" })
	passed := partition.Filter(records, func(r *record.Record) bool { return problemOf(r) == "" })
	for _, r := range firstChanges(slices.Concat(failed, passed)) {
		t.Paragraph("  ", view.Plain, human.Join(": ", view.Route(*r), fullCaseName(r, nil)))
		t.Paragraph(view.Indent, view.Caution, problemOf(r))
	}
	addCutNote(t, len(records))
}

// inventoryChanges has a line for each difference. Those past maxChanges are only counted, so they are left blank.
func inventoryChanges(c *compare.Comparison) []string {
	lines := make([]string, len(c.Inventory))
	for i, d := range firstChanges(c.Inventory) {
		hosts := view.Distinct(d.At, func(at record.Place) string { return at.Host })
		devices := view.Distinct(d.At, func(at record.Place) string { return at.Device })
		where := view.WrapUnlessEmpty(", on ", human.Join(" ", view.HostList(hosts), view.FirstFew(devices)), "")
		name := strings.ReplaceAll(d.Name, "_", " ")
		lines[i] = fmt.Sprintf("%s: %s -> %s%s", name, cmp.Or(d.Old, "absent"), cmp.Or(d.New, "absent"), where)
	}
	if c.Old.Last().Manifest == nil || c.New.Last().Manifest == nil {
		return append(lines, "Without a "+record.ManifestFile+" on both sides, drivers and firmware cannot be compared.")
	}
	if len(lines) == 0 {
		return []string{"Nothing differs."}
	}
	return lines
}
