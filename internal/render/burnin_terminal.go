package render

import (
	"cmp"
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

var burnTerminalColumns = []column{
	{Name: "where", width: 20}, {Name: "case", width: 13}, {Name: "rate", width: 13, Right: true}, {Name: "checked", width: 8, Right: true},
	{Name: "clock", width: 8, Right: true}, {Name: "power", width: 6, Right: true}, {Name: "peak", width: 6, Right: true},
}

// tabulate shows of the windows only a load's first wrong one, which is news that should not wait for the end.
func (burnIn) tabulate(t *Table, records []record.Record) int {
	r := records[0]
	entry := row{heading: "Burn-in", columns: burnTerminalColumns, names: []cell{{Text: placeName(r.At)}, {Text: loadName(r)}}}
	switch r.Case {
	case record.Window:
		told := fmt.Sprint(record.Window, r.At, r.Load())
		if r.Status != record.OK && !(t.section == entry.heading && t.skips[told]) {
			entry.names[1].Text = r.Load() + " so far"
			t.addRow(r, entry)
			t.skips[told] = true
		}
		return 1
	case record.Settle:
		entry.columns, entry.figures = append(entry.columns[:2:2], column{}), []cell{{Text: restText(r)}}
		t.headings(r.At, row{heading: entry.heading, columns: burnTerminalColumns})
	default:
		entry.figures, entry.notes = burnFigures(r), []string{human.Join(" ", burnNotes(r), labelTags(r))}
	}
	return t.addRow(r, entry)
}

func (burnIn) summarise(t *terminal, in Input) {
	for _, run := range in.Runs {
		for _, devices := range burntByModel(run) {
			t.heading("Burn-in of " + groupTitle(devices) + in.suffix(run))
			for _, load := range []string{record.BurnGEMM, record.BurnMemory} {
				headline := loadTile(devices, load)
				t.paragraph(fmt.Sprintf("  %-8s", load), plain, human.Join("; ", append([]string{headline.Value}, headline.Notes...)...)+around(" ", tagged(headline.Tags), ""))
			}
			t.paragraph("  ", quiet, unwatched(devices))
		}
	}
}

func groupTitle(devices []*burnt) string {
	if len(devices) == 1 {
		return placeName(devices[0].at) + ": " + devices[0].model
	}
	return fmt.Sprintf("%d × %s", len(devices), devices[0].model)
}

// loadTile is a load's median rate over the devices, and how many of them it speaks for.
func loadTile(devices []*burnt, load string) tile {
	records := measuredLoads(devices, load)
	headline := tile{Name: load, Value: "no figure", Tags: allLabels(records)}
	if len(records) == 0 {
		return headline
	}
	headline.Value = loadRateText(records[len(records)/2])
	var checked float64
	for _, r := range records {
		checked += r.Metrics[record.Iterations]
	}
	if len(records) > 1 {
		slowest, fastest := records[0], records[len(records)-1]
		headline.Notes = []string{fmt.Sprintf("the median, from %s (%s) to %s", loadRateText(slowest), placeName(slowest.At), loadRateText(fastest))}
	}
	noun := cmp.Or(map[string]string{record.BurnGEMM: "product"}[load], "pattern")
	headline.Notes = append(headline.Notes, human.Plural(int64(checked), noun)+" right to the bit")
	if missing := len(devices) - len(records); missing > 0 {
		headline.Notes = append(headline.Notes, "not counting "+human.Plural(missing, "device")+" with no figure")
	}
	return headline
}
