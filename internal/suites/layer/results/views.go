package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/view"
)

// Views show the records.
var Views = view.Suite{
	Suite:      Suite,
	Rows:       view.Stateless(listRow),
	Summary:    summarise,
	Page:       page,
	Sheet:      &sheet,
	CaseName:   describeCase,
	OutsideRun: true,
}

// columns are the terminal's and the page's. The first four name a record.
var columns = []view.Column{
	{Name: "EP", Width: 4, Right: true},
	{Name: "tokens", Width: 6, Right: true},
	{Name: "pass", Width: 7},
	{Name: "recipe", Width: 9},
	{Name: "time", Width: 9, Right: true},
	{Name: "tokens/s", Width: 8, Right: true},
	{Name: "vs bf16", Width: 7, Right: true},
	{Name: "comm", Width: 4, Right: true},
	{Name: "memory", Width: 7, Right: true},
	{Name: "floor", Width: 5, Right: true},
	{Name: "SQNR", Width: 9, Right: true},
	{Name: "cast", Width: 8, Right: true},
	{Name: "pays from", Width: 9, Right: true},
}

const legend = "Tokens and memory are for each rank. vs bf16 is level where its 95% interval includes 1. " +
	"comm is dispatch and combine's share, beside the products'. " +
	"floor is the least possible time over this one. SQNR is the worst output's in dB, without and with outliers. " +
	"The time leaves out the weights' cast, which is repaid from so many micro-batches for each cast."

// labelNotes explain the labels that change what a row means.
var labelNotes = map[string]string{
	LabelProjected:             "was not run at this EP: fewer ranks each did the work of one of its ranks, and their communication was scaled",
	LabelNoLinks:               "leaves out all communication, since one rank has no links to measure",
	LabelNodeLinks:             "takes the network between nodes to be as fast as the links within this one",
	LabelFolded:                "ran on plain FP8 tensor cores, with MXFP8's scales moved into the elements, so its speed says nothing of MX hardware",
	record.LabelSharedGPU:      "had ranks that share a GPU, so it shows correctness and not speed",
	record.LabelOversubscribed: "had ranks that share a core, so it shows correctness and not speed",
	groupedgemm.LabelEmulated:  "decodes its FP8 to multiply it, so its speed says nothing of FP8 hardware",
}

func nameCells(r record.Record) []view.Cell {
	p := paramsOf(r)
	return []view.Cell{{Text: fmt.Sprint(p.Ranks)}, {Text: fmt.Sprint(p.Tokens)}, {Text: r.Case}, {Text: p.Recipe}}
}

func valueCells(r record.Record) []view.Cell {
	m := metricsOf(r)
	decibels := func(v float64) string { return fmt.Sprintf("%.1f", v) }
	return []view.Cell{
		view.TimeCell(r),
		{Text: known(m.TokensPerSecond, human.Number), Under: view.MetricText(r, record.GFLOPs, view.FLOPRate)},
		speedupCell(r),
		{Text: known(m.CommunicationUS/(m.CommunicationUS+m.ProductsUS), human.Percent), Under: known(m.CommunicationUS, human.Microseconds)},
		{Text: known(m.MemoryBytes, memoryText)},
		{Text: known(m.FloorFraction, human.Percent), Under: known(m.FloorUS, human.Microseconds)},
		{Text: human.Join("/", known(m.SQNR, decibels), known(m.OutlierSQNR, decibels))},
		{Text: known(m.WeightCastUS, human.Microseconds)},
		{Text: paysFromText(r)},
	}
}

// known formats a positive value, and is "" for any other.
func known(value float64, format func(float64) string) string {
	if !(value > 0) || !view.Finite(value) {
		return ""
	}
	return format(value)
}

func memoryText(bytes float64) string { return human.SI(bytes, "B") }

func speedupCell(r record.Record) view.Cell {
	speedup := known(SpeedupMetric.Of(&r), view.Times)
	margin := view.Margin(r, SpeedupMetric.Name)
	if isLevelWithBF16(r) {
		return view.Cell{Text: "level", Under: human.Join(" ", speedup, margin)}
	}
	return view.Cell{Text: speedup, Under: margin}
}

func paysFromText(r record.Record) string {
	m := metricsOf(r)
	if m.PaysFrom == 0 && m.WeightCastUS > 0 && m.Speedup > 0 && !isLevelWithBF16(r) {
		return "never"
	}
	return known(m.PaysFrom, view.WholeUnits(""))
}

// explainedLabels are those of the records' labels that have a note.
func explainedLabels(records ...record.Record) []string {
	return partition.Filter(view.AllLabels(records), func(label string) bool { return labelNotes[label] != "" })
}

func labelsNote(records []record.Record) string {
	var notes []string
	for _, label := range explainedLabels(records...) {
		notes = append(notes, "["+label+"] "+labelNotes[label]+".")
	}
	return strings.Join(notes, " ")
}

// title names the layer, its routing and the class of device, which all the rows of a table share.
func title(r record.Record) string {
	p := paramsOf(r)
	return fmt.Sprintf("MoE layer %s, %s routing, on %s", p.Shape(), p.Routing, view.DeviceClass(r))
}

func listRow(listing *view.Listing, records []record.Record) (taken int) {
	r := records[0]
	if !isPass(r) {
		return listing.AddRecord(r, view.WholeDeviceEntry("MoE layer"))
	}
	return listing.AddRecord(r, view.Entry{
		Heading: "== " + title(r),
		Columns: append(slices.Clone(columns), view.Column{}),
		Names:   nameCells(r),
		Values:  append(valueCells(r), view.Cell{Text: view.Tagged(explainedLabels(r)), Tone: view.Quiet}),
	})
}

// A table is one run's records of one layer.
type table struct {
	title   string
	records []record.Record
}

func tablesOf(in view.Input) (tables []table) {
	for _, run := range in.Only(Name) {
		for _, records := range partition.By(partition.Filter(run.Records, isPass), title) {
			tables = append(tables, table{title: title(records[0]) + in.RunSuffix(run), records: records})
		}
	}
	return tables
}

func summarise(text *view.Text, in view.Input) {
	for _, t := range tablesOf(in) {
		sentences := recommendations(t.records)
		if len(sentences) == 0 {
			continue
		}
		text.Heading(t.title)
		for _, sentence := range sentences {
			text.Paragraph("  ", view.Strong, sentence)
		}
		text.Paragraph("  ", view.Caution, labelsNote(t.records))
		text.Paragraph("  ", view.Quiet, legend)
	}
}

func page(in view.Input) (p view.Page) {
	for _, t := range tablesOf(in) {
		section := view.Section{Title: t.title}
		for _, sentence := range recommendations(t.records) {
			section.Blocks = append(section.Blocks, view.Block{Note: sentence})
		}
		rows := &view.Table{Columns: columns}
		for _, r := range t.records[:min(len(t.records), view.MaxRows)] {
			names := nameCells(r)
			names[0].Under = paramsOf(r).Transport
			names[len(names)-1].Tags = explainedLabels(r)
			rows.AddRecord(r, false, names, valueCells(r))
		}
		note := human.Join(" ", legend, labelsNote(t.records), view.CutNote(view.MaxRows, len(t.records), "rows"))
		section.Blocks = append(section.Blocks, view.Block{Table: rows}, view.Block{Note: note})
		p.Sections = append(p.Sections, section)
	}
	return p
}
