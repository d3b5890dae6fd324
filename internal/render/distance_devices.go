package render

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// mostDeviceRows keeps a fleet's page short. distance.csv has every row.
const mostDeviceRows = 32

// deviceParts are what the medians were taken from, but for the pairs, which have their matrix, and then whatever failed.
func (k kin) deviceParts() (parts []part) {
	if rungs := filter(k.records, func(r record.Record) bool { return r.IsRung() && r.Peer == nil && isOK(r) }); len(rungs) > 0 {
		parts = append(parts, devicesPart(rungs))
	}
	if failed := filter(k.records, func(r record.Record) bool { return !isOK(r) && r.Status != record.Skipped }); len(failed) > 0 {
		g := &grid{Columns: []column{{Name: "Where"}, {Name: "What"}, {Name: "Outcome"}}}
		for _, r := range failed[:min(len(failed), mostDeviceRows)] {
			g.add(r, false, []cell{{Text: route(r), Narrow: true}, {Text: stepName(r), Under: paramList(r.Params), Tags: r.Labels, Narrow: true}}, nil)
		}
		parts = append(parts, part{Heading: "What failed", Note: stopsAt(mostDeviceRows, len(failed), "cases"), Table: g})
	}
	return parts
}

func devicesPart(rungs []record.Record) part {
	p := part{Heading: "Device by device", Note: "Bandwidth, with latency under it."}
	step := func(r record.Record) string {
		return capitalised(stepName(r)) + around(", node ", r.Params.Text(record.ParamMemoryNode), "")
	}
	usual := map[string]float64{}
	for _, like := range partition.By(rungs, step) {
		usual[step(like[0])] = spanOf(like, record.GBytes, 1).Median
	}
	devices := partition.By(rungs, func(r record.Record) record.Place { return r.At })
	if len(devices) > mostDeviceRows {
		worst := map[record.Place]float64{}
		for _, r := range rungs {
			if share := r.Metrics[record.GBytes] / usual[step(r)]; finite(share) {
				worst[r.At] = min(worst[r.At], share-1)
			}
		}
		slices.SortStableFunc(devices, func(a, b []record.Record) int { return cmp.Compare(worst[a[0].At], worst[b[0].At]) })
		p.Note += fmt.Sprintf(" These are the %d of %d with the slowest steps; distance.csv has them all.", mostDeviceRows, len(devices))
		devices = devices[:mostDeviceRows]
	}
	steps, columns := distinct(slices.Concat(devices...), step), []column{{Name: "Where"}}
	for _, name := range steps {
		columns = append(columns, column{Name: human.Printable(name), Right: true})
	}
	var rows [][]cell
	for _, records := range devices {
		cells := make([]cell, len(columns))
		links := distinct(records, func(r record.Record) string { return r.Details[record.DetailLink] })
		cells[0] = cell{Text: placeName(records[0].At), Under: human.Join(", ", links...), Tags: allLabels(records), Narrow: true}
		for _, r := range records {
			cells[1+slices.Index(steps, step(r))] = cell{
				Text: marked(r, shown(r, record.GBytes, byteRate)), Under: shown(r, record.LatencyNS, nanoseconds), Remark: rungCaveats(r), Warnings: r.Warnings,
			}
		}
		rows = append(rows, cells)
	}
	p.Table, p.Folded = newGrid(columns, rows), len(rows) > mostPanels
	return p
}
