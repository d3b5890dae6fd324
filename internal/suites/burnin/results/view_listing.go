package results

import (
	"cmp"
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

var burnTerminalColumns = []view.Column{
	{Name: "where", Width: 20}, {Name: "case", Width: 13}, {Name: "rate", Width: 13, Right: true}, {Name: "checked", Width: 8, Right: true},
	{Name: "clock", Width: 8, Right: true}, {Name: "power", Width: 6, Right: true}, {Name: "peak", Width: 6, Right: true},
}

// listRows shows of the windows only a load's first wrong one, which is news that should not wait for the end.
func listRows(t *view.Listing, records []record.Record) int {
	r := records[0]
	entry := view.Entry{Heading: "Burn-in", Columns: burnTerminalColumns, Names: []view.Cell{{Text: view.PlaceName(r.At)}, {Text: loadName(r)}}}
	switch r.Case {
	case record.Window:
		told := fmt.Sprint(record.Window, r.At, r.Load())
		if r.Status != record.OK && !(t.Current == entry.Heading && t.Shown[told]) {
			entry.Names[1].Text = r.Load() + " so far"
			t.AddRecord(r, entry)
			t.Shown[told] = true
		}
		return 1
	case record.Settle:
		entry.Columns, entry.Values = append(entry.Columns[:2:2], view.Column{}), []view.Cell{{Text: restText(r)}}
		t.StartTable(r.At, view.Entry{Heading: entry.Heading, Columns: burnTerminalColumns})
	default:
		entry.Values, entry.Notes = burnFigures(r), []string{human.Join(" ", burnNotes(r), view.LabelTags(r))}
	}
	return t.AddRecord(r, entry)
}

func summarise(t *view.Text, in view.Input) {
	for _, run := range in.Runs {
		for _, devices := range burntByModel(run) {
			t.Heading("Burn-in of " + groupTitle(devices) + in.RunSuffix(run))
			for _, load := range []string{record.BurnGEMM, record.BurnMemory} {
				headline := loadTile(devices, load)
				t.Paragraph(fmt.Sprintf("  %-8s", load), view.Plain, human.Join("; ", append([]string{headline.Value}, headline.Notes...)...)+view.Around(" ", view.Tagged(headline.Tags), ""))
			}
			t.Paragraph("  ", view.Quiet, unwatched(devices))
		}
	}
}

func groupTitle(devices []*burnt) string {
	if len(devices) == 1 {
		return view.PlaceName(devices[0].at) + ": " + devices[0].model
	}
	return fmt.Sprintf("%d × %s", len(devices), devices[0].model)
}

// loadTile is a load's median rate over the devices, and how many of them it speaks for.
func loadTile(devices []*burnt, load string) view.Tile {
	records := measuredLoads(devices, load)
	headline := view.Tile{Name: load, Value: "no figure", Tags: view.AllLabels(records)}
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
		headline.Notes = []string{fmt.Sprintf("the median, from %s (%s) to %s", loadRateText(slowest), view.PlaceName(slowest.At), loadRateText(fastest))}
	}
	noun := cmp.Or(map[string]string{record.BurnGEMM: "product"}[load], "pattern")
	headline.Notes = append(headline.Notes, human.Plural(int64(checked), noun)+" right to the bit")
	if missing := len(devices) - len(records); missing > 0 {
		headline.Notes = append(headline.Notes, "not counting "+human.Plural(missing, "device")+" with no figure")
	}
	return headline
}
