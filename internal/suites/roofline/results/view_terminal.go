package results

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

var ceilingColumns = []view.Column{
	{Name: "roof", Width: 25},
	{Name: "measured", Width: 13, Right: true},
	{Name: "theoretical", Width: 12, Right: true},
	{Name: "share", Width: 5, Right: true},
	{Name: "variant"},
}

// kernelColumns fill a terminal of 100 columns.
var kernelColumns = []view.Column{
	{Name: "kernel", Width: 23},
	{Name: "impl", Width: 8},
	{Name: "time", Width: 8, Right: true},
	{Name: "compute", Width: 12, Right: true},
	{Name: "memory", Width: 9, Right: true},
	{Name: " % of roof", Width: 12},
	{Name: "×base", Width: 5, Right: true},
	{Name: "×vendor", Width: 7, Right: true},
}

// listRows prints the row of the first record, and returns how many records it took.
func listRows(listing *view.Listing, records []record.Record) int {
	return listing.AddRecord(records[0], entryOf(records[0]))
}

func entryOf(r record.Record) view.Entry {
	switch {
	case isCeiling(r):
		return ceilingEntry(r)
	case r.Supplied():
		entry := kernelEntry(r)
		entry.ByDevice = false
		entry.Heading = "Your own kernels"
		return entry
	case r.Case == record.WholeDevice:
		return view.WholeDeviceEntry(view.DefaultCaseName(r))
	}
	return kernelEntry(r)
}

func ceilingEntry(r record.Record) view.Entry {
	variant := view.Cell{Text: human.Join(" ", r.Variant, view.LabelTags(r)), Tone: view.Quiet}
	return view.Entry{
		ByDevice: true,
		Heading:  human.Join(", ", "Ceilings", view.ThreadsText(r)),
		Columns:  ceilingColumns,
		Names:    []view.Cell{{Text: ceilingName(r)}},
		Values:   append(formatCeiling(r).cells(), variant),
		Notes:    []string{view.Throttling(r)},
	}
}

func kernelEntry(r record.Record) view.Entry {
	tone := view.Plain
	if r.Impl == view.ImplTuned {
		tone = view.Strong
	}
	conditions := view.WrapUnlessEmpty("(", human.Join(", ", r.Variant, paramsOf(r).Cache, view.Throttling(r)), ")")
	return view.Entry{
		ByDevice: true,
		Heading:  human.Join(", ", "Kernels", view.ThreadsText(r)),
		Columns:  kernelColumns,
		Names:    []view.Cell{{Text: problemName(r), Tone: tone}, {Text: r.Impl, Tone: tone}},
		Values: []view.Cell{
			{Text: view.MarkUnsettled(r, view.MetricText(r, record.TimeUS, human.Microseconds))},
			{Text: view.MetricText(r, record.GFLOPs, view.FLOPRate)},
			{Text: view.MetricText(r, record.GBytes, view.ByteRate)},
			{Text: fmt.Sprintf("%4s %s", roofFractionText(r), boundName(r)), Tone: tone},
			{Text: view.RatioText(r, SpeedupOverBaseline, view.Times)},
			{Text: view.RatioText(r, record.SpeedupOverVendor, view.Times)},
		},
		Notes: []string{
			human.Join(" ", view.LabelTags(r), r.Details[DetailLimit], conditions),
			human.Join("; ", view.NoisyNote(r, SpeedupOverBaseline, "×base"), view.NoisyNote(r, record.SpeedupOverVendor, "×vendor")),
		},
	}
}
