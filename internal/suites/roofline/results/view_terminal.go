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

var ceilingColumns = []view.Column{
	{Name: "roof", Width: 25}, {Name: "measured", Width: 13, Right: true}, {Name: "theoretical", Width: 12, Right: true}, {Name: "share", Width: 5, Right: true}, {Name: "variant", Width: 0},
}

// These fill 100 columns.
var kernelColumns = []view.Column{
	{Name: "kernel", Width: 23}, {Name: "impl", Width: 8}, {Name: "time", Width: 8, Right: true}, {Name: "compute", Width: 12, Right: true}, {Name: "memory", Width: 9, Right: true},
	{Name: " % of roof", Width: 12}, {Name: "×base", Width: 5, Right: true}, {Name: "×vendor", Width: 7, Right: true},
}

func listRows(t *view.Listing, records []record.Record) int {
	return t.AddRecord(records[0], entryOf(records[0]))
}

func entryOf(r record.Record) view.Entry {
	switch {
	case isCeiling(r):
		measured, theoretical, share := ceilingFigures(r)
		return view.Entry{
			ByDevice: true, Heading: human.Join(", ", "Ceilings", view.ThreadsText(r)), Columns: ceilingColumns,
			Names: []view.Cell{{Text: ceilingName(r)}},
			Values: []view.Cell{{Text: measured, Tone: view.Strong}, {Text: theoretical}, {Text: share},
				{Text: human.Join(" ", r.Variant, view.LabelTags(r)), Tone: view.Quiet}},
			Notes: []string{view.Throttling(r)},
		}
	case r.Supplied():
		entry := kernelRow(r)
		entry.ByDevice, entry.Heading = false, "Your own kernels"
		return entry
	case r.Case == record.WholeDevice:
		return view.WholeDeviceEntry(caseName(r))
	}
	return kernelRow(r)
}

func kernelRow(r record.Record) view.Entry {
	emphasis := view.Plain
	if r.Impl == view.ImplTuned {
		emphasis = view.Strong
	}
	return view.Entry{
		ByDevice: true, Heading: human.Join(", ", "Kernels", view.ThreadsText(r)), Columns: kernelColumns,
		Names: []view.Cell{{Text: problemName(r), Tone: emphasis}, {Text: r.Impl, Tone: emphasis}},
		Values: []view.Cell{
			{Text: view.MarkUnsettled(r, view.MetricText(r, record.TimeUS, human.Microseconds))},
			{Text: view.MetricText(r, record.GFLOPs, view.FLOPRate)},
			{Text: view.MetricText(r, record.GBytes, view.ByteRate)},
			{Text: fmt.Sprintf("%4s %s", view.MetricText(r, record.RoofFraction, human.Percent), boundName(r)), Tone: emphasis},
			{Text: view.MetricText(r, record.SpeedupOverBaseline, view.Times)},
			{Text: view.MetricText(r, record.SpeedupOverVendor, view.Times)},
		},
		Notes: []string{human.Join(" ", view.LabelTags(r), r.Details[record.DetailLimit],
			view.Around("(", human.Join(", ", r.Variant, r.Params.Text("cache"), view.Throttling(r)), ")"))},
	}
}

func summarise(t *view.Text, in view.Input) {
	chosen := in.SelectDevices(record.Roofline)
	defer t.ModelGroups(chosen.Groups)
	columns := []view.Column{{Width: 14}, {Width: 13, Right: true}, {}}
	for _, m := range machines(chosen.Runs) {
		tiles, reach := m.headlines(), m.reach()
		if len(tiles) == 0 && reach == "" {
			continue
		}
		t.Heading("How fast is " + m.name + chosen.Role(m.RunDevice) + view.Around(" (", m.subtitle(), ")"))
		for _, tile := range tiles {
			notes := human.Join(" ", human.Join(", ", tile.Notes...), view.Around("[", human.Join(", ", tile.Tags...), "]"))
			t.Row(columns, []view.Cell{{Text: tile.Name}, {Text: tile.Value, Tone: view.Strong}, {Text: notes}})
		}
		t.Paragraph("  ", view.Plain, reach)
	}
}

// headlines are a device's compute peaks, each with its ridge, and its main memory's bandwidth.
func (m machine) headlines() (tiles []view.Tile) {
	headline := func(r record.Record) view.Tile {
		measured, _, share := ceilingFigures(r)
		return view.Tile{Name: ceilingName(r), Value: measured, Notes: []string{view.Around("", share, " of theoretical")}, Tags: r.Labels}
	}
	for _, group := range partition.By(view.Filter(m.roofs, isCompute), unitName) {
		t := headline(group[0])
		for _, r := range group[1:] {
			measured, _, _ := ceilingFigures(r)
			t.Notes = append(t.Notes, human.Join(" ", measured, r.Params.Text("regime")))
		}
		t.Notes = append([]string{m.ridgeText(group[0])}, t.Notes...)
		tiles = append(tiles, t)
	}
	if memory, ok := m.memoryRoof(); ok {
		t := headline(memory)
		for _, r := range m.roofs {
			if measured, _, _ := ceilingFigures(r); levelName(r) == levelName(memory) && ceilingName(r) != t.Name {
				t.Notes = append(t.Notes, human.Join(" ", r.Params.Text("traffic"), measured))
			}
		}
		tiles = append(tiles, t)
	}
	return tiles
}

// reach says in a sentence how near the tuned kernels come to their roofs.
func (m machine) reach() string {
	held := view.Filter(m.kernels, func(r record.Record) bool {
		_, ok := view.Metric(r, record.RoofFraction)
		return ok && r.Impl == view.ImplTuned
	})
	if len(held) == 0 {
		return ""
	}
	held = atMostThreads(held, func(r record.Record) string { return problemKey(r, "threads") })
	slices.SortStableFunc(held, func(a, b record.Record) int {
		return cmp.Compare(a.Metrics[record.RoofFraction], b.Metrics[record.RoofFraction])
	})
	describe := func(r record.Record) string {
		return view.MetricText(r, record.RoofFraction, human.Percent) + " (" + human.Join(" ", problemName(r), view.LabelTags(r)) + ")"
	}
	if len(held) == 1 {
		return "Share of its roof that the tuned kernel reaches: " + describe(held[0]) + "."
	}
	return "Tuned kernels reach from " + describe(held[0]) + " to " + describe(held[len(held)-1]) + " of their roofs."
}
