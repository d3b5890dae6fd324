package render

import (
	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

var (
	rungColumns    = []column{{"step", 23, false}, {"size", 9, true}, {"latency", 8, true}, {"bandwidth", 10, true}, {"one thread", 10, true}, {}}
	curveColumns   = []column{{"working set", 11, true}, {"latency", 8, true}, {}}
	strideColumns  = []column{{"stride", 11, true}, {"bandwidth", 10, true}, {"slowdown", 8, true}, {}}
	bankColumns    = []column{{"ways", 11, true}, {"bandwidth", 10, true}, {"slowdown", 8, true}, {}}
	unifiedColumns = []column{{"kernel", 6, false}, {"size", 9, true}, {"operands", 9, true}, {"memory", 6, false}, {"time", 9, true}, {"over copies", 11, true}, {}}
)

func (distance) tabulate(t *Table, records []record.Record) int {
	return t.addRow(records[0], distanceRow(records[0]))
}

func distanceRow(r record.Record) row {
	entry, tags := row{byDevice: true}, cell{Text: labelTags(r), Tone: quiet}
	rate, slowdown := cell{Text: marked(r, shown(r, record.GBytes, byteRate))}, cell{Text: shown(r, record.Slowdown, times)}
	switch {
	case r.IsRung():
		return rungRow(r)
	case r.Case == record.LatencyCurve:
		entry.heading, entry.columns = "Latency against working set", curveColumns
		entry.names, entry.figures = []cell{{Text: bytesParam(r, record.ParamBytes)}}, []cell{{Text: marked(r, shown(r, record.LatencyNS, nanoseconds))}, tags}
	case r.Case == record.Stride:
		entry.heading, entry.columns = "One word in every stride", strideColumns
		entry.names, entry.figures = []cell{{Text: bytesParam(r, record.ParamStrideBytes)}}, []cell{rate, slowdown, tags}
	case r.Case == record.BankConflict:
		entry.heading, entry.columns = "Bank conflicts in shared memory", bankColumns
		entry.names, entry.figures = []cell{{Text: r.Params.Text(record.ParamWays)}}, []cell{rate, slowdown, tags}
	case r.Case == record.Unified:
		entry.heading, entry.columns = unifiedHeading, unifiedColumns
		entry.names = []cell{{Text: kernelOf(r)}, {Text: countParam(r, record.ParamSize)}, {Text: bytesParam(r, record.ParamBytes)}, {Text: r.Params.Text(record.ParamMemory)}}
		entry.figures = []cell{{Text: timeCell(r).Text}, {Text: shown(r, record.SpeedupOverCopies, times), Tone: strong}, tags}
	case r.Case == record.Crossover:
		entry.heading, entry.columns = unifiedHeading, unifiedColumns
		entry.names, entry.figures = []cell{{Text: kernelOf(r)}}, []cell{{Text: human.Join(" ", winnerText([]record.Record{r}), labelTags(r)), Tone: strong}}
	case r.Case == record.WholeDevice:
		entry.columns, entry.names = rungColumns, []cell{{Text: caseName(r)}}
	default:
		return generic{record.Distance}.row(r)
	}
	if !isOK(r) && entry.names[0].Text == "" { // a sweep that could not start
		entry.names = []cell{{Text: "all"}}
	}
	return entry
}

const unifiedHeading = "Copies against mapped host memory, end to end"

func rungRow(r record.Record) row {
	name := stepName(r)
	if r.Peer != nil {
		name = "to " + r.Peer.Device
	}
	return row{
		byDevice: true, heading: "Distances", columns: rungColumns,
		names: []cell{{Text: name}, {Text: bytesParam(r, record.ParamBytes)}},
		figures: []cell{
			{Text: shown(r, record.LatencyNS, nanoseconds), Tone: strong}, {Text: marked(r, shown(r, record.GBytes, byteRate)), Tone: strong},
			{Text: shown(r, record.OneThreadGBytes, byteRate)}, {Text: human.Join(" ", rungSetting(r), labelTags(r)), Tone: quiet},
		},
		notes: []string{rungNote(r)},
	}
}

// rungSetting is what carried the traffic.
func rungSetting(r record.Record) string {
	if r.Case == record.RemoteDRAM {
		return human.Join(", ", threadsText(r), around("node ", r.Params.Text(record.ParamCPUNode), around(" reads ", r.Params.Text(record.ParamMemoryNode), "")))
	}
	share := ""
	if fraction, known := ratio(r, record.GBytes, record.LinkGBytes); known {
		share = human.Percent(fraction)
	}
	return human.Join(", ", threadsText(r), pairRoute(r), human.Join(" of ", share, r.Details[record.DetailLink]))
}

func rungNote(r record.Record) string {
	return human.Join(", ", around("reported ", shown(r, record.ReportedBytes, human.Bytes), ""), around("found ", shown(r, record.FoundBytes, human.Bytes), ""), rungCaveats(r))
}

func rungCaveats(r record.Record) string {
	pages := ""
	if r.Details[record.DetailPages] == "small" && (r.Case == record.DRAM || r.Case == record.RemoteDRAM) {
		pages = "small pages, so the walk pays for the TLB too"
	}
	return human.Join(", ", around("card and slot can make ", unlessSame(r.Details[record.DetailBestLink], r.Details[record.DetailLink]), ""), pages, throttling(r))
}

func (distance) summarise(t *terminal, in Input) {
	defer t.spreads(in.distanceCohorts())
	for _, l := range ladders(in) {
		for _, rungs := range l.groups() {
			t.heading("The cost of distance, " + l.groupName(rungs[0].kin) + l.suffix)
			var rows [][]cell
			for _, r := range rungs {
				cells := r.cells()
				cells[0].Text = human.Join(" ", r.name, tagged(r.labels))
				rows = append(rows, cells)
			}
			if t.fitted(ladderColumns, rows); rungs[0].kin != betweenNodes {
				t.remarksOn(l.kin[rungs[0].kin])
			}
		}
		if len(l.rungs) > 0 {
			t.write("")
			t.paragraph("  ", quiet, ladderLegend)
		}
		t.paragraph("  ", strong, l.headline())
		t.paragraph("  ", bad, l.failures())
	}
}

func (t *terminal) remarksOn(k kin) {
	for _, doubt := range k.sizeDoubts() {
		t.paragraph("  ", caution, doubt)
	}
	for _, cost := range k.layoutCosts() {
		t.paragraph("  ", plain, cost)
	}
	for _, f := range k.crossovers() {
		t.paragraph("  ", plain, f.Name+": "+f.Value)
	}
}
