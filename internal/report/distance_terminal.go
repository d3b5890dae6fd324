package report

import (
	"ridgeline/internal/human"
	"ridgeline/internal/result"
)

var (
	rungColumns    = []column{{"step", 23, false}, {"size", 9, true}, {"latency", 8, true}, {"bandwidth", 10, true}, {"one thread", 10, true}, {}}
	curveColumns   = []column{{"working set", 11, true}, {"latency", 8, true}, {}}
	strideColumns  = []column{{"stride", 11, true}, {"bandwidth", 10, true}, {"slowdown", 8, true}, {}}
	bankColumns    = []column{{"ways", 11, true}, {"bandwidth", 10, true}, {"slowdown", 8, true}, {}}
	unifiedColumns = []column{{"kernel", 6, false}, {"size", 9, true}, {"operands", 9, true}, {"memory", 6, false}, {"time", 9, true}, {"over copies", 11, true}, {}}
)

func (distance) tabulate(t *Table, records []result.Record) int {
	return t.addRow(records[0], distanceRow(records[0]))
}

func distanceRow(r result.Record) row {
	entry, tags := row{byDevice: true}, cell{Text: labelTags(r), Tone: quiet}
	rate, slowdown := cell{Text: marked(r, shown(r, result.GBytes, byteRate))}, cell{Text: shown(r, result.Slowdown, times)}
	switch {
	case r.IsRung():
		return rungRow(r)
	case r.Case == result.LatencyCurve:
		entry.heading, entry.columns = "Latency against working set", curveColumns
		entry.names, entry.figures = []cell{{Text: bytesParam(r, result.ParamBytes)}}, []cell{{Text: marked(r, shown(r, result.LatencyNS, nanoseconds))}, tags}
	case r.Case == result.Stride:
		entry.heading, entry.columns = "One word in every stride", strideColumns
		entry.names, entry.figures = []cell{{Text: bytesParam(r, result.ParamStrideBytes)}}, []cell{rate, slowdown, tags}
	case r.Case == result.BankConflict:
		entry.heading, entry.columns = "Bank conflicts in shared memory", bankColumns
		entry.names, entry.figures = []cell{{Text: r.Params.Text(result.ParamWays)}}, []cell{rate, slowdown, tags}
	case r.Case == result.Unified:
		entry.heading, entry.columns = unifiedHeading, unifiedColumns
		entry.names = []cell{{Text: kernelOf(r)}, {Text: countParam(r, result.ParamSize)}, {Text: bytesParam(r, result.ParamBytes)}, {Text: r.Params.Text(result.ParamMemory)}}
		entry.figures = []cell{{Text: timeCell(r).Text}, {Text: shown(r, result.SpeedupOverCopies, times), Tone: strong}, tags}
	case r.Case == result.Crossover:
		entry.heading, entry.columns = unifiedHeading, unifiedColumns
		entry.names, entry.figures = []cell{{Text: kernelOf(r)}}, []cell{{Text: human.Join(" ", winnerText([]result.Record{r}), labelTags(r)), Tone: strong}}
	case r.Case == result.WholeDevice:
		entry.columns, entry.names = rungColumns, []cell{{Text: caseName(r)}}
	default:
		return generic{result.Distance}.row(r)
	}
	if !isOK(r) && entry.names[0].Text == "" { // a sweep that could not start
		entry.names = []cell{{Text: "all"}}
	}
	return entry
}

const unifiedHeading = "Copies against mapped host memory, end to end"

func rungRow(r result.Record) row {
	name := stepName(r)
	if r.Peer != nil {
		name = "to " + r.Peer.Device
	}
	return row{
		byDevice: true, heading: "Distances", columns: rungColumns,
		names: []cell{{Text: name}, {Text: bytesParam(r, result.ParamBytes)}},
		figures: []cell{
			{Text: shown(r, result.LatencyNS, nanoseconds), Tone: strong}, {Text: marked(r, shown(r, result.GBytes, byteRate)), Tone: strong},
			{Text: shown(r, result.OneThreadGBytes, byteRate)}, {Text: human.Join(" ", rungSetting(r), labelTags(r)), Tone: quiet},
		},
		notes: []string{rungNote(r)},
	}
}

// rungSetting is what carried the traffic.
func rungSetting(r result.Record) string {
	if r.Case == result.RemoteDRAM {
		return human.Join(", ", threadsText(r), around("node ", r.Params.Text(result.ParamCPUNode), around(" reads ", r.Params.Text(result.ParamMemoryNode), "")))
	}
	share := ""
	if fraction, known := ratio(r, result.GBytes, result.LinkGBytes); known {
		share = human.Percent(fraction)
	}
	return human.Join(", ", threadsText(r), pairRoute(r), human.Join(" of ", share, r.Details[result.DetailLink]))
}

func rungNote(r result.Record) string {
	return human.Join(", ", around("reported ", shown(r, result.ReportedBytes, human.Bytes), ""), around("found ", shown(r, result.FoundBytes, human.Bytes), ""), rungCaveats(r))
}

func rungCaveats(r result.Record) string {
	pages := ""
	if r.Details[result.DetailPages] == "small" && (r.Case == result.DRAM || r.Case == result.RemoteDRAM) {
		pages = "small pages, so the walk pays for the TLB too"
	}
	return human.Join(", ", around("card and slot can make ", unlessSame(r.Details[result.DetailBestLink], r.Details[result.DetailLink]), ""), pages, throttling(r))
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
