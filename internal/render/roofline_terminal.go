package render

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

var ceilingColumns = []column{
	{"roof", 25, false}, {"measured", 13, true}, {"theoretical", 12, true}, {"share", 5, true}, {"variant", 0, false},
}

// These fill 100 columns.
var kernelColumns = []column{
	{"kernel", 23, false}, {"impl", 8, false}, {"time", 8, true}, {"compute", 12, true}, {"memory", 9, true},
	{" % of roof", 12, false}, {"×base", 5, true}, {"×vendor", 7, true},
}

func (s roofline) tabulate(t *Table, records []record.Record) int {
	return t.addRow(records[0], s.row(records[0]))
}

func (roofline) row(r record.Record) row {
	switch {
	case isCeiling(r):
		measured, theoretical, share := ceilingFigures(r)
		return row{
			byDevice: true, heading: human.Join(", ", "Ceilings", threadsText(r)), columns: ceilingColumns,
			names: []cell{{Text: ceilingName(r)}},
			figures: []cell{{Text: measured, Tone: strong}, {Text: theoretical}, {Text: share},
				{Text: human.Join(" ", r.Variant, labelTags(r)), Tone: quiet}},
			notes: []string{throttling(r)},
		}
	case r.Supplied():
		entry := kernelRow(r)
		entry.byDevice, entry.heading = false, "Your own kernels"
		return entry
	case r.Case == record.WholeDevice:
		return wholeDeviceRow(r)
	}
	return kernelRow(r)
}

func kernelRow(r record.Record) row {
	emphasis := plain
	if r.Impl == tuned {
		emphasis = strong
	}
	return row{
		byDevice: true, heading: human.Join(", ", "Kernels", threadsText(r)), columns: kernelColumns,
		names: []cell{{Text: problemName(r), Tone: emphasis}, {Text: r.Impl, Tone: emphasis}},
		figures: []cell{
			{Text: marked(r, shown(r, record.TimeUS, human.Microseconds))},
			{Text: shown(r, record.GFLOPs, flopRate)},
			{Text: shown(r, record.GBytes, byteRate)},
			{Text: fmt.Sprintf("%4s %s", shown(r, record.RoofFraction, human.Percent), boundName(r)), Tone: emphasis},
			{Text: shown(r, record.SpeedupOverBaseline, times)},
			{Text: shown(r, record.SpeedupOverVendor, times)},
		},
		notes: []string{human.Join(" ", labelTags(r), r.Details[record.DetailLimit],
			around("(", human.Join(", ", r.Variant, r.Params.Text("cache"), throttling(r)), ")"))},
	}
}

func (roofline) summarise(t *terminal, in Input) {
	chosen := in.selectDevices(record.Roofline)
	defer t.spreads(chosen.cohorts)
	columns := []column{{width: 14}, {width: 13, Right: true}, {}}
	for _, m := range machines(chosen.runs) {
		tiles, reach := m.headlines(), m.reach()
		if len(tiles) == 0 && reach == "" {
			continue
		}
		t.heading("How fast is " + m.name + chosen.role(m.runDevice) + around(" (", m.subtitle(), ")"))
		for _, tile := range tiles {
			notes := human.Join(" ", human.Join(", ", tile.Notes...), around("[", human.Join(", ", tile.Tags...), "]"))
			t.cells(columns, []cell{{Text: tile.Name}, {Text: tile.Value, Tone: strong}, {Text: notes}})
		}
		t.paragraph("  ", plain, reach)
	}
}

// headlines are a device's compute peaks, each with its ridge, and its main memory's bandwidth.
func (m machine) headlines() (tiles []tile) {
	headline := func(r record.Record) tile {
		measured, _, share := ceilingFigures(r)
		return tile{Name: ceilingName(r), Value: measured, Notes: []string{around("", share, " of theoretical")}, Tags: r.Labels}
	}
	for _, group := range partition.By(filter(m.roofs, isCompute), unitName) {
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
	held := filter(m.kernels, func(r record.Record) bool {
		_, ok := metric(r, record.RoofFraction)
		return ok && r.Impl == tuned
	})
	if len(held) == 0 {
		return ""
	}
	held = atMostThreads(held, func(r record.Record) string { return problemKey(r, "threads") })
	slices.SortStableFunc(held, func(a, b record.Record) int {
		return cmp.Compare(a.Metrics[record.RoofFraction], b.Metrics[record.RoofFraction])
	})
	describe := func(r record.Record) string {
		return shown(r, record.RoofFraction, human.Percent) + " (" + human.Join(" ", problemName(r), labelTags(r)) + ")"
	}
	if len(held) == 1 {
		return "Share of its roof that the tuned kernel reaches: " + describe(held[0]) + "."
	}
	return "Tuned kernels reach from " + describe(held[0]) + " to " + describe(held[len(held)-1]) + " of their roofs."
}
