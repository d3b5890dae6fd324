package results

import (
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

var (
	rungColumns    = []view.Column{{Name: "step", Width: 23}, {Name: "size", Width: 9, Right: true}, {Name: "latency", Width: 8, Right: true}, {Name: "bandwidth", Width: 10, Right: true}, {Name: "one thread", Width: 10, Right: true}, {}}
	curveColumns   = []view.Column{{Name: "working set", Width: 11, Right: true}, {Name: "latency", Width: 8, Right: true}, {}}
	strideColumns  = []view.Column{{Name: "stride", Width: 11, Right: true}, {Name: "bandwidth", Width: 10, Right: true}, {Name: "slowdown", Width: 8, Right: true}, {}}
	bankColumns    = []view.Column{{Name: "ways", Width: 11, Right: true}, {Name: "bandwidth", Width: 10, Right: true}, {Name: "slowdown", Width: 8, Right: true}, {}}
	unifiedColumns = []view.Column{{Name: "kernel", Width: 6}, {Name: "size", Width: 9, Right: true}, {Name: "operands", Width: 9, Right: true}, {Name: "memory", Width: 6}, {Name: "time", Width: 9, Right: true}, {Name: "over copies", Width: 11, Right: true}, {}}
)

func listRows(t *view.Listing, records []record.Record) int {
	return t.AddRecord(records[0], distanceRow(records[0]))
}

func distanceRow(r record.Record) view.Entry {
	entry, tags := view.Entry{ByDevice: true}, view.Cell{Text: view.LabelTags(r), Tone: view.Quiet}
	rate, slowdown := view.Cell{Text: view.MarkUnsettled(r, view.MetricText(r, record.GBytes, view.ByteRate))}, view.Cell{Text: view.MetricText(r, record.Slowdown, view.Times)}
	switch {
	case r.IsRung():
		return rungRow(r)
	case r.Case == record.LatencyCurve:
		entry.Heading, entry.Columns = "Latency against working set", curveColumns
		entry.Names, entry.Values = []view.Cell{{Text: bytesParam(r, record.ParamBytes)}}, []view.Cell{{Text: view.MarkUnsettled(r, view.MetricText(r, record.LatencyNS, nanoseconds))}, tags}
	case r.Case == record.Stride:
		entry.Heading, entry.Columns = "One word in every stride", strideColumns
		entry.Names, entry.Values = []view.Cell{{Text: bytesParam(r, record.ParamStrideBytes)}}, []view.Cell{rate, slowdown, tags}
	case r.Case == record.BankConflict:
		entry.Heading, entry.Columns = "Bank conflicts in shared memory", bankColumns
		entry.Names, entry.Values = []view.Cell{{Text: r.Params.Text(record.ParamWays)}}, []view.Cell{rate, slowdown, tags}
	case r.Case == record.Unified:
		entry.Heading, entry.Columns = unifiedHeading, unifiedColumns
		entry.Names = []view.Cell{{Text: kernelOf(r)}, {Text: view.CountParam(r, record.ParamSize)}, {Text: bytesParam(r, record.ParamBytes)}, {Text: r.Params.Text(record.ParamMemory)}}
		entry.Values = []view.Cell{{Text: view.TimeCell(r).Text}, {Text: view.MetricText(r, record.SpeedupOverCopies, view.Times), Tone: view.Strong}, tags}
	case r.Case == record.Crossover:
		entry.Heading, entry.Columns = unifiedHeading, unifiedColumns
		entry.Names, entry.Values = []view.Cell{{Text: kernelOf(r)}}, []view.Cell{{Text: human.Join(" ", winnerText([]record.Record{r}), view.LabelTags(r)), Tone: view.Strong}}
	case r.Case == record.WholeDevice:
		entry.Columns, entry.Names = rungColumns, []view.Cell{{Text: caseName(r)}}
	default:
		return view.DefaultEntry(r)
	}
	if !view.IsOK(r) && entry.Names[0].Text == "" { // a sweep that could not start
		entry.Names = []view.Cell{{Text: "all"}}
	}
	return entry
}

const unifiedHeading = "Copies against mapped host memory, end to end"

func rungRow(r record.Record) view.Entry {
	name := stepName(r)
	if r.Peer != nil {
		name = "to " + r.Peer.Device
	}
	return view.Entry{
		ByDevice: true, Heading: "Distances", Columns: rungColumns,
		Names: []view.Cell{{Text: name}, {Text: bytesParam(r, record.ParamBytes)}},
		Values: []view.Cell{
			{Text: view.MetricText(r, record.LatencyNS, nanoseconds), Tone: view.Strong}, {Text: view.MarkUnsettled(r, view.MetricText(r, record.GBytes, view.ByteRate)), Tone: view.Strong},
			{Text: view.MetricText(r, record.OneThreadGBytes, view.ByteRate)}, {Text: human.Join(" ", rungSetting(r), view.LabelTags(r)), Tone: view.Quiet},
		},
		Notes: []string{rungNote(r)},
	}
}

// rungSetting is what carried the traffic.
func rungSetting(r record.Record) string {
	if r.Case == record.RemoteDRAM {
		return human.Join(", ", view.ThreadsText(r), view.Around("node ", r.Params.Text(record.ParamCPUNode), view.Around(" reads ", r.Params.Text(record.ParamMemoryNode), "")))
	}
	share := ""
	if fraction, known := view.Ratio(r, record.GBytes, record.LinkGBytes); known {
		share = human.Percent(fraction)
	}
	return human.Join(", ", view.ThreadsText(r), routeText(r), human.Join(" of ", share, r.Details[record.DetailLink]))
}

func rungNote(r record.Record) string {
	return human.Join(", ", view.Around("reported ", view.MetricText(r, record.ReportedBytes, human.Bytes), ""), view.Around("found ", view.MetricText(r, record.FoundBytes, human.Bytes), ""), rungCaveats(r))
}

func rungCaveats(r record.Record) string {
	pages := ""
	if r.Details[record.DetailPages] == "small" && (r.Case == record.DRAM || r.Case == record.RemoteDRAM) {
		pages = "small pages, so the walk pays for the TLB too"
	}
	return human.Join(", ", view.Around("card and slot can make ", view.UnlessSame(r.Details[record.DetailBestLink], r.Details[record.DetailLink]), ""), pages, view.Throttling(r))
}

func summarise(t *view.Text, in view.Input) {
	defer t.ModelGroups(largeModelGroups(in))
	for _, l := range ladders(in) {
		for _, rungs := range l.groups() {
			t.Heading("The cost of distance, " + l.groupName(rungs[0].kin) + l.suffix)
			var rows [][]view.Cell
			for _, r := range rungs {
				cells := r.cells()
				cells[0].Text = human.Join(" ", r.name, view.Tagged(r.labels))
				rows = append(rows, cells)
			}
			if t.Table(ladderColumns, rows); rungs[0].kin != betweenNodes {
				addRemarks(t, l.kin[rungs[0].kin])
			}
		}
		if len(l.rungs) > 0 {
			t.Line()
			t.Paragraph("  ", view.Quiet, ladderLegend)
		}
		t.Paragraph("  ", view.Strong, l.headline())
		t.Paragraph("  ", view.Bad, l.failures())
	}
}

func addRemarks(t *view.Text, k kin) {
	for _, doubt := range k.sizeDoubts() {
		t.Paragraph("  ", view.Caution, doubt)
	}
	for _, cost := range k.layoutCosts() {
		t.Paragraph("  ", view.Plain, cost)
	}
	for _, f := range k.crossovers() {
		t.Paragraph("  ", view.Plain, f.Name+": "+f.Value)
	}
}
