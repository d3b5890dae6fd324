package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/render/links"
)

const (
	mostPointRows   = 300
	fewestSlowLinks = 5
	mostSlowLinks   = 20
	mostRetestLinks = 100
	mostBlamedPorts = 40
)

func (f fleet) tables(blame *links.Blame) []part {
	return filter([]part{f.slowestLinks(blame), f.retests(), f.points()}, func(p part) bool { return len(p.Table.Rows) > 0 })
}

func pointCell(step *links.Step) cell {
	return cell{Text: human.Join(" ", step.Test, step.Size()), Under: human.Join(", ", step.Settings(), step.Buffers())}
}

var arrows = strings.NewReplacer(" <-> ", " ↔ ", " -> ", " → ")

func (f fleet) points() part {
	var rows [][]cell
	for _, point := range f.Screened[:min(len(f.Screened), mostPointRows)] {
		s := point.Spread()
		row := []cell{pointCell(point.Steps[0]), countCell(s)}
		if s.Measured == 0 {
			rows = append(rows, append(row, cell{Text: "no figure", Tone: bad, Under: brief(f.failure(point.Steps[0].Links[0])), Prose: true, Span: 6}))
			continue
		}
		var ofCeiling cell
		if s.Ceiling > 0 {
			ofCeiling = cell{Text: human.Percent(s.Median / s.Ceiling), Share: min(s.Median/s.Ceiling, 1)}
		}
		rows = append(rows, append(row, cell{Text: linkFigure(s.Min)}, cell{Text: withUnit(point.Series, s.Median), Tone: strong}, cell{Text: linkFigure(s.Max)},
			ofCeiling, gateCell(point.Series, s), cell{Text: arrows.Replace(f.linkName(point.Series, s.Slowest))}))
	}
	return part{Heading: "Every point", Note: human.Join(" ", "All rounds together, without the retests.", stopsAt(mostPointRows, len(f.Screened), "points")),
		Table: newGrid([]column{
			{Name: "Point"}, {Name: "Links", Right: true}, {Name: "Min", Right: true}, {Name: "Median", Right: true}, {Name: "Max", Right: true},
			{Name: "Of ceiling", Right: true}, {Name: "Threshold"}, {Name: "Slowest link"},
		}, rows)}
}

var linkColumns = []column{
	{Name: "Link"}, {Name: "Point"}, {Name: "Round", Right: true}, {Name: "Figure", Right: true}, {Name: "Of median", Right: true},
	{Name: "Threshold"}, {Name: "Counters that rose"},
}

// linkCells leaves out a share of 0.
func (f fleet) linkCells(step *links.Step, l links.Link, share float64) []cell {
	r := f.Record(l)
	name := cell{Text: arrows.Replace(f.linkName(step.Series, l)), Warnings: r.Warnings[:min(len(r.Warnings), 1)]}
	if f.Run.Manifest != nil && !l.Skipped && !slices.Contains(r.Labels, record.LabelSimulated) {
		name.Under = record.LinkLog(r.At, *r.Peer)
	}
	cells := []cell{name, pointCell(step), {Text: unlessZero(step.Round, fmt.Sprint(step.Round))}}
	counters := human.Join("; ", around(r.At.Host+": ", r.Details[record.DetailCounters], ""), around(r.Peer.Host+": ", r.Details[record.DetailPeerCounters], ""))
	if !l.Measured() {
		failure := figureCell(l)
		failure.Under, failure.Prose, failure.Span = brief(human.Join("; ", f.failure(l), counters)), true, len(linkColumns)-len(cells)
		return append(cells, failure)
	}
	var ofMedian cell
	if share > 0 {
		ofMedian = cell{Text: human.Percent(share), Share: min(share, 1)}
	}
	return append(cells, cell{Text: withUnit(step.Series, l.Value), Tone: strong}, ofMedian, linkGate(step, l), cell{Text: brief(counters), Prose: counters != ""})
}

func (f fleet) slowestLinks(blame *links.Blame) part {
	var rows [][]cell
	for i, ranked := range f.Slowest(mostSlowLinks, blame) {
		if i >= fewestSlowLinks && ranked.Share >= usualShare {
			break
		}
		rows = append(rows, f.linkCells(ranked.Step, ranked.Link, ranked.Share))
	}
	return part{Heading: "Slowest links", Table: newGrid(linkColumns, rows),
		Note: "Each at its worst point before the retests, and one for each blamed part. One slow measurement is not a finding. " +
			"Any log that is named is in the run's directory."}
}

func (f fleet) retests() part {
	var rows [][]cell
	count := 0
	for _, step := range filter(f.Steps, func(s *links.Step) bool { return s.Attempt > 0 }) {
		like := slices.IndexFunc(f.Screened, func(s *links.Screening) bool { return s.Point == step.Point })
		for _, l := range step.Links[:min(len(step.Links), mostRetestLinks-len(rows))] {
			share := 0.0
			if like >= 0 && f.Screened[like].Spread().Measured > 0 {
				share = step.Share(l.Value, f.Screened[like].Spread().Median)
			}
			rows = append(rows, f.linkCells(step, l, share))
		}
		count += len(step.Links)
	}
	return part{Heading: "Retests", Table: newGrid(linkColumns, rows),
		Note: human.Join(" ", "Each ran alone on its two hosts.", stopsAt(mostRetestLinks, count, "retests"))}
}

// blamedPorts has what a vendor needs to find them.
func (f fleet) blamedPorts(blame *links.Blame) []part {
	var places []record.Place
	for _, s := range blame.Suspects {
		places = append(places, filter(s.At, func(at record.Place) bool { return at.Device != "" })...)
	}
	var names []string
	var ports []record.Device
	for _, at := range places[:min(len(places), mostBlamedPorts)] {
		if device, known := f.Run.Device(at); known && !slices.Contains(names, placeName(at)) {
			names, ports = append(names, placeName(at)), append(ports, device)
		}
	}
	if len(ports) == 0 {
		return nil
	}
	columns, rows := []column{{Name: "port"}}, make([][]cell, len(ports))
	for i, port := range ports {
		rows[i] = []cell{{Text: names[i], Tone: strong, Under: port.Model}}
	}
	for _, fact := range mapFacts {
		if slices.ContainsFunc(ports, func(d record.Device) bool { return d.Facts[fact.key] != "" }) {
			columns = append(columns, column{Name: fact.title})
			for i, port := range ports {
				rows[i] = append(rows[i], cell{Text: cmp.Or(port.Facts[fact.key], "-")})
			}
		}
	}
	return []part{{Heading: "Ports that the findings name", Note: stopsAt(mostBlamedPorts, len(places), "ports"), Table: newGrid(columns, rows)}}
}
