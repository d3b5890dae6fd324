package results

import (
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// The columns of the terminal's listing. The last of each, with no name, takes the labels.
var (
	levelColumns = []view.Column{
		{Name: "step", Width: 23},
		{Name: "size", Width: 9, Right: true},
		{Name: "latency", Width: 8, Right: true},
		{Name: "bandwidth", Width: 10, Right: true},
		{Name: "one thread", Width: 10, Right: true},
		{},
	}
	curveColumns = []view.Column{
		{Name: "working set", Width: 11, Right: true},
		{Name: "latency", Width: 8, Right: true},
		{},
	}
	strideColumns  = slowdownColumns("stride")
	bankColumns    = slowdownColumns("ways")
	unifiedColumns = []view.Column{
		{Name: "kernel", Width: 6},
		{Name: "size", Width: 9, Right: true},
		{Name: "operands", Width: 9, Right: true},
		{Name: "memory", Width: 6},
		{Name: "time", Width: 9, Right: true},
		{Name: "over copies", Width: 11, Right: true},
		{},
	}
)

func slowdownColumns(swept string) []view.Column {
	return []view.Column{
		{Name: swept, Width: 11, Right: true},
		{Name: "bandwidth", Width: 10, Right: true},
		{Name: "slowdown", Width: 8, Right: true},
		{},
	}
}

const unifiedHeading = "Copies against mapped host memory, end to end"

// listRows gives each record a row of its own.
func listRows(listing *view.Listing, records []record.Record) int {
	return listing.AddRecord(records[0], entryOf(records[0]))
}

func entryOf(r record.Record) view.Entry {
	if isLevel(&r) {
		return levelEntry(r)
	}
	params := paramsOf(&r)
	labels := view.Cell{Text: view.LabelTags(r), Tone: view.Quiet}
	slowdownCells := []view.Cell{{Text: bandwidthText(r)}, {Text: view.MetricText(r, Slowdown, view.Times)}, labels}
	entry := view.Entry{ByDevice: true}
	switch r.Case {
	case LatencyCurve:
		entry.Heading = "Latency against working set"
		entry.Columns = curveColumns
		entry.Names = []view.Cell{{Text: bytesParamText(r, record.ParamBytes)}}
		entry.Values = []view.Cell{{Text: view.MarkUnsettled(r, latencyText(r))}, labels}
	case Stride:
		entry.Heading = "One word in every stride"
		entry.Columns = strideColumns
		entry.Names = []view.Cell{{Text: bytesParamText(r, ParamStrideBytes)}}
		entry.Values = slowdownCells
	case BankConflict:
		entry.Heading = "Bank conflicts in shared memory"
		entry.Columns = bankColumns
		entry.Names = []view.Cell{{Text: r.Params.Text(ParamWays)}}
		entry.Values = slowdownCells
	case Unified:
		entry.Heading = unifiedHeading
		entry.Columns = unifiedColumns
		entry.Names = []view.Cell{
			{Text: params.Kernel},
			{Text: view.CountParam(r, ParamSize)},
			{Text: bytesParamText(r, record.ParamBytes)},
			{Text: params.Memory},
		}
		entry.Values = []view.Cell{
			{Text: view.TimeCell(r).Text},
			{Text: view.RatioText(r, SpeedupOverCopies, view.Times), Tone: view.Strong},
			labels,
		}
		entry.Notes = append(entry.Notes, view.NoisyNote(r, SpeedupOverCopies, "speedup"))
	case Crossover:
		entry.Heading = unifiedHeading
		entry.Columns = unifiedColumns
		entry.Names = []view.Cell{{Text: params.Kernel}}
		entry.Values = []view.Cell{{Text: human.Join(" ", winnerText([]record.Record{r}), view.LabelTags(r)), Tone: view.Strong}}
	case record.WholeDevice:
		entry.Columns = levelColumns
		entry.Names = []view.Cell{{Text: caseName(r)}}
	default:
		return view.DefaultEntry(r)
	}
	// A sweep that could not start has one record for all its points.
	if !view.IsOK(r) && entry.Names[0].Text == "" {
		entry.Names = []view.Cell{{Text: "all"}}
	}
	return entry
}

func levelEntry(r record.Record) view.Entry {
	name := caseName(r)
	if r.Peer != nil {
		name = "to " + r.Peer.Device
	}
	reported := view.WrapUnlessEmpty("reported ", view.MetricText(r, ReportedBytes, human.Bytes), "")
	found := view.WrapUnlessEmpty("found ", view.MetricText(r, FoundBytes, human.Bytes), "")
	return view.Entry{
		ByDevice: true,
		Heading:  "Distances",
		Columns:  levelColumns,
		Names:    []view.Cell{{Text: name}, {Text: bytesParamText(r, record.ParamBytes)}},
		Values: []view.Cell{
			{Text: latencyText(r), Tone: view.Strong},
			{Text: bandwidthText(r), Tone: view.Strong},
			{Text: view.MetricText(r, OneThreadGBytes, view.ByteRate)},
			{Text: human.Join(" ", pathText(r), view.LabelTags(r)), Tone: view.Quiet},
		},
		Notes: []string{human.Join(", ", reported, found, caveatText(r))},
	}
}

// pathText says what carried a level's traffic: the threads and NUMA nodes, the route between GPUs, or the share of a PCIe link.
func pathText(r record.Record) string {
	if r.Case == RemoteDRAM {
		reads := view.WrapUnlessEmpty(" reads ", r.Params.Text(ParamMemoryNode), "")
		return human.Join(", ", view.ThreadsText(r), view.WrapUnlessEmpty("node ", r.Params.Text(ParamCPUNode), reads))
	}
	share := ""
	if fraction, known := view.Ratio(r, record.GBytes, LinkGBytes); known {
		share = human.Percent(fraction)
	}
	return human.Join(", ", view.ThreadsText(r), routeText(r), human.Join(" of ", share, r.Details[DetailLink]))
}
