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

// mostDeviceRows keeps a fleet's page short. distance.csv has every row.
const mostDeviceRows = 32

// deviceParts are what the medians were taken from, but for the pairs, which have their matrix, and then whatever failed.
func (k kin) deviceParts() (parts []view.Block) {
	if rungs := view.Filter(k.records, func(r record.Record) bool { return r.IsRung() && r.Peer == nil && view.IsOK(r) }); len(rungs) > 0 {
		parts = append(parts, devicesPart(rungs))
	}
	if failed := view.Filter(k.records, func(r record.Record) bool { return !view.IsOK(r) && r.Status != record.Skipped }); len(failed) > 0 {
		g := &view.Table{Columns: []view.Column{{Name: "Where"}, {Name: "What"}, {Name: "Outcome"}}}
		for _, r := range failed[:min(len(failed), mostDeviceRows)] {
			g.AddRecord(r, false, []view.Cell{{Text: view.Route(r), Narrow: true}, {Text: stepName(r), Under: view.ParamList(r.Params), Tags: r.Labels, Narrow: true}}, nil)
		}
		parts = append(parts, view.Block{Heading: "What failed", Note: view.CutNote(mostDeviceRows, len(failed), "cases"), Table: g})
	}
	return parts
}

func devicesPart(rungs []record.Record) view.Block {
	p := view.Block{Heading: "Device by device", Note: "Bandwidth, with latency under it."}
	step := func(r record.Record) string {
		return view.Capitalised(stepName(r)) + view.Around(", node ", r.Params.Text(record.ParamMemoryNode), "")
	}
	usual := map[string]float64{}
	for _, like := range partition.By(rungs, step) {
		usual[step(like[0])] = view.MetricSpan(like, record.GBytes, 1).Median
	}
	devices := partition.By(rungs, func(r record.Record) record.Place { return r.At })
	if len(devices) > mostDeviceRows {
		worst := map[record.Place]float64{}
		for _, r := range rungs {
			if share := r.Metrics[record.GBytes] / usual[step(r)]; view.Finite(share) {
				worst[r.At] = min(worst[r.At], share-1)
			}
		}
		slices.SortStableFunc(devices, func(a, b []record.Record) int { return cmp.Compare(worst[a[0].At], worst[b[0].At]) })
		p.Note += fmt.Sprintf(" These are the %d of %d with the slowest steps; distance.csv has them all.", mostDeviceRows, len(devices))
		devices = devices[:mostDeviceRows]
	}
	steps, columns := view.Distinct(slices.Concat(devices...), step), []view.Column{{Name: "Where"}}
	for _, name := range steps {
		columns = append(columns, view.Column{Name: human.Printable(name), Right: true})
	}
	var rows [][]view.Cell
	for _, records := range devices {
		cells := make([]view.Cell, len(columns))
		links := view.Distinct(records, func(r record.Record) string { return r.Details[record.DetailLink] })
		cells[0] = view.Cell{Text: view.PlaceName(records[0].At), Under: human.Join(", ", links...), Tags: view.AllLabels(records), Narrow: true}
		for _, r := range records {
			cells[1+slices.Index(steps, step(r))] = view.Cell{
				Text: view.MarkUnsettled(r, view.MetricText(r, record.GBytes, view.ByteRate)), Under: view.MetricText(r, record.LatencyNS, nanoseconds), Remark: rungCaveats(r), Warnings: r.Warnings,
			}
		}
		rows = append(rows, cells)
	}
	p.Table, p.Folded = view.NewTable(columns, rows), len(rows) > view.MaxPanels
	return p
}
