package render

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file words each suite's headline results, for the overview and the top of the page.

// A headlineRow is one result of a suite. One with no value has only a sentence, in notes.
type headlineRow struct {
	suite, name, value string
	// notes say what the value is compared with, and what limits its meaning.
	notes string
	tone  view.Tone
}

// headlineRows has at least one row for each suite that measured anything or tried to. Only a suite's first row has its name.
func (in Input) headlineRows(coverage *Coverage) (rows []headlineRow) {
	run := in.withoutRepaired()
	for _, suite := range in.View().SuiteNames() {
		own := judge.Map(in.Judge.Headlines(run, suite), func(h judge.Headline) headlineRow { return rowOf(run, h) })
		counts := statusCounts{record.Wrong: coverage.Cases(suite, record.Wrong), record.Error: coverage.Cases(suite, record.Error)}
		if problems := counts.problems(); problems != "" && own == nil {
			own = []headlineRow{{notes: problems, tone: view.Bad}}
		} else if counts[record.Wrong] > 0 {
			own[0].notes = human.Join("; ", own[0].notes, human.Plural(counts[record.Wrong], "wrong result"))
			own[0].tone = view.Bad
		}
		if own != nil {
			own[0].suite = suite
		}
		rows = append(rows, own...)
	}
	return rows
}

// withoutRepaired returns the run, with its retests, less what each repaired part measured before it was cleared.
func (in Input) withoutRepaired() record.Run {
	merged := in.coveredRuns()[0]
	if len(in.Repairs()) == 0 {
		return merged
	}
	merged.Records = nil
	cleared := map[record.Place]bool{}
	isCleared := func(at record.Place) bool { return cleared[at] || cleared[record.Place{Host: at.Host}] }
	for _, run := range slices.Backward(in.Runs) {
		kept := partition.Filter(run.Records, func(r record.Record) bool {
			return !isCleared(r.At) && (r.Peer == nil || !isCleared(*r.Peer))
		})
		merged.Records = append(kept, merged.Records...)
		for _, repair := range in.Repairs() {
			for _, at := range repair.Finding.At {
				cleared[at] = cleared[at] || repair.ClearedIn == run.Name
			}
		}
	}
	return merged
}

func rowOf(run record.Run, h judge.Headline) headlineRow {
	if len(h.Records) == 0 {
		return headlineRow{notes: h.Name}
	}
	median, worst := h.Median(), h.Worst()
	unit, divisor := h.Metric.Unit, 1.0
	if h.Metric == record.FLOPRateMetric && median >= 10_000 {
		unit, divisor = "TFLOP/s", 1000
	}
	number := func(value float64) string { return human.Number(value / divisor) }

	row := headlineRow{name: h.Name, value: number(median) + " " + unit}
	var standards []string
	if h.Limit.Value > 0 {
		standards = append(standards, h.Limit.Name+" "+number(h.Limit.Value))
		if h.Metric.IsWorse(worst, h.Limit.Value) {
			row.tone = view.Caution
		}
	}
	if h.Peak.Value > 0 {
		standards = append(standards, human.Percent(median/h.Peak.Value)+" of "+h.Peak.Name)
	}
	if len(h.Records) > 1 {
		standards = append(standards, fmt.Sprintf("worst of %d: %s", len(h.Records), number(worst)))
	}
	if standards == nil {
		standards = []string{"no threshold"}
	}
	row.notes = human.Join(" ", human.Join(", ", h.Setting, strings.Join(standards, ", ")), view.Tagged(tagsOf(run, h.Records[0])))
	return row
}

// tagsOf returns a record's labels, and what it ran on where the run's other GPUs would be assumed.
// A caveat under the verdict stands for the label "simulated".
func tagsOf(run record.Run, r *record.Record) (tags []string) {
	gpuModels := map[string]bool{}
	for _, node := range run.Inventory() {
		for _, gpu := range node.GPUs() {
			gpuModels[gpu.Model] = true
		}
	}
	if view.OnCPU(*r) && len(gpuModels) > 0 {
		tags = append(tags, record.CPU)
	} else if device, _ := run.Device(r.At); len(gpuModels) > 1 && gpuModels[device.Model] {
		tags = append(tags, device.Model)
	}
	return append(tags, partition.Filter(r.Labels, func(label string) bool { return label != record.LabelSimulated })...)
}

func addHeadlines(t *view.Text, in Input, coverage *Coverage) {
	rows := in.headlineRows(coverage)
	var suiteWidth, nameWidth, valueWidth int
	for _, row := range rows {
		suiteWidth = max(suiteWidth, printedWidth(row.suite))
		nameWidth = max(nameWidth, printedWidth(row.name))
		valueWidth = max(valueWidth, printedWidth(row.value))
	}
	for _, row := range rows {
		lead := fmt.Sprintf("  %-*s  ", suiteWidth, row.suite)
		if row.value != "" {
			lead += fmt.Sprintf("%-*s  %*s  ", nameWidth, row.name, valueWidth, row.value)
		}
		t.Paragraph(lead, row.tone, row.notes)
	}
}

// headlineSections has the same rows as the overview, for a run that has one.
func headlineSections(in Input, coverage *Coverage) []view.Section {
	if !in.HasOverview() {
		return nil
	}
	table := &view.Table{Columns: []view.Column{{Name: "Suite"}, {Name: "Measured"}, {Name: "Median", Right: true}, {Name: "Compared with"}}}
	for _, row := range in.headlineRows(coverage) {
		cells := []view.Cell{{Text: in.Suites.Find(row.suite).Title, Tone: view.Strong}}
		notes := view.Cell{Text: row.notes, Tone: row.tone, Prose: true}
		if row.value == "" {
			notes.Span = len(table.Columns) - 1
		} else {
			cells = append(cells, view.Cell{Text: row.name}, view.Cell{Text: row.value, Tone: view.Strong})
		}
		table.AddRow(row.suite == "", append(cells, notes))
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return []view.Section{{Title: "Summary", Blocks: []view.Block{{Table: table}}}}
}
