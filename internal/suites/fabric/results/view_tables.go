package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
)

const (
	mostPointRows   = 300
	fewestSlowLinks = 5
	mostSlowLinks   = 20
	mostRetestLinks = 100
	mostBlamedPorts = 40
)

func (f fleet) tables(blame *links.Blame) []view.Block {
	return view.Filter([]view.Block{f.slowestLinks(blame), f.retests(), f.points()}, func(p view.Block) bool { return len(p.Table.Rows) > 0 })
}

func pointCell(step *links.Step) view.Cell {
	return view.Cell{Text: human.Join(" ", step.Test, step.Size()), Under: human.Join(", ", step.Settings(), step.Buffers())}
}

var arrows = strings.NewReplacer(" <-> ", " ↔ ", " -> ", " → ")

func (f fleet) points() view.Block {
	var rows [][]view.Cell
	for _, point := range f.Screened[:min(len(f.Screened), mostPointRows)] {
		s := point.Spread()
		row := []view.Cell{pointCell(point.Steps[0]), countCell(s)}
		if s.Measured == 0 {
			rows = append(rows, append(row, view.Cell{Text: "no figure", Tone: view.Bad, Under: view.Brief(f.failure(point.Steps[0].Links[0])), Prose: true, Span: 6}))
			continue
		}
		var ofCeiling view.Cell
		if s.Ceiling > 0 {
			ofCeiling = view.Cell{Text: human.Percent(s.Median / s.Ceiling), Share: min(s.Median/s.Ceiling, 1)}
		}
		rows = append(rows, append(row, view.Cell{Text: linkFigure(s.Min)}, view.Cell{Text: valueWithUnit(point.Series, s.Median), Tone: view.Strong}, view.Cell{Text: linkFigure(s.Max)},
			ofCeiling, gateCell(point.Series, s), view.Cell{Text: arrows.Replace(f.linkName(point.Series, s.Slowest))}))
	}
	return view.Block{Heading: "Every point", Note: human.Join(" ", "All rounds together, without the retests.", view.CutNote(mostPointRows, len(f.Screened), "points")),
		Table: view.NewTable([]view.Column{
			{Name: "Point"}, {Name: "Links", Right: true}, {Name: "Min", Right: true}, {Name: "Median", Right: true}, {Name: "Max", Right: true},
			{Name: "Of ceiling", Right: true}, {Name: "Threshold"}, {Name: "Slowest link"},
		}, rows)}
}

var linkColumns = []view.Column{
	{Name: "Link"}, {Name: "Point"}, {Name: "Round", Right: true}, {Name: "Figure", Right: true}, {Name: "Of median", Right: true},
	{Name: "Threshold"}, {Name: "Counters that rose"},
}

// linkCells leaves out a share of 0.
func (f fleet) linkCells(step *links.Step, l links.Link, share float64) []view.Cell {
	r := f.Record(l)
	name := view.Cell{Text: arrows.Replace(f.linkName(step.Series, l)), Warnings: r.Warnings[:min(len(r.Warnings), 1)]}
	if f.Run.Manifest != nil && !l.Skipped && !slices.Contains(r.Labels, record.LabelSimulated) {
		name.Under = record.LinkLog(r.At, *r.Peer)
	}
	cells := []view.Cell{name, pointCell(step), {Text: view.UnlessZero(step.Round, fmt.Sprint(step.Round))}}
	counters := human.Join("; ", view.Around(r.At.Host+": ", r.Details[record.DetailCounters], ""), view.Around(r.Peer.Host+": ", r.Details[record.DetailPeerCounters], ""))
	if !l.Measured() {
		failure := figureCell(l)
		failure.Under, failure.Prose, failure.Span = view.Brief(human.Join("; ", f.failure(l), counters)), true, len(linkColumns)-len(cells)
		return append(cells, failure)
	}
	var ofMedian view.Cell
	if share > 0 {
		ofMedian = view.Cell{Text: human.Percent(share), Share: min(share, 1)}
	}
	return append(cells, view.Cell{Text: valueWithUnit(step.Series, l.Value), Tone: view.Strong}, ofMedian, linkGate(step, l), view.Cell{Text: view.Brief(counters), Prose: counters != ""})
}

func (f fleet) slowestLinks(blame *links.Blame) view.Block {
	var rows [][]view.Cell
	for i, ranked := range f.Slowest(mostSlowLinks, blame) {
		if i >= fewestSlowLinks && ranked.Share >= view.DefaultNormalShare {
			break
		}
		rows = append(rows, f.linkCells(ranked.Step, ranked.Link, ranked.Share))
	}
	return view.Block{Heading: "Slowest links", Table: view.NewTable(linkColumns, rows),
		Note: "Each at its worst point before the retests, and one for each blamed part. One slow measurement is not a finding. " +
			"Any log that is named is in the run's directory."}
}

func (f fleet) retests() view.Block {
	var rows [][]view.Cell
	count := 0
	for _, step := range view.Filter(f.Steps, func(s *links.Step) bool { return s.Attempt > 0 }) {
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
	return view.Block{Heading: "Retests", Table: view.NewTable(linkColumns, rows),
		Note: human.Join(" ", "Each ran alone on its two hosts.", view.CutNote(mostRetestLinks, count, "retests"))}
}

// blamedPorts has what a vendor needs to find them.
func (f fleet) blamedPorts(blame *links.Blame) []view.Block {
	var places []record.Place
	for _, s := range blame.Suspects {
		places = append(places, view.Filter(s.At, func(at record.Place) bool { return at.Device != "" })...)
	}
	var names []string
	var ports []record.Device
	for _, at := range places[:min(len(places), mostBlamedPorts)] {
		if device, known := f.Run.Device(at); known && !slices.Contains(names, view.PlaceName(at)) {
			names, ports = append(names, view.PlaceName(at)), append(ports, device)
		}
	}
	if len(ports) == 0 {
		return nil
	}
	columns, rows := []view.Column{{Name: "port"}}, make([][]view.Cell, len(ports))
	for i, port := range ports {
		rows[i] = []view.Cell{{Text: names[i], Tone: view.Strong, Under: port.Model}}
	}
	for _, fact := range mapFacts {
		if slices.ContainsFunc(ports, func(d record.Device) bool { return d.Facts[fact.key] != "" }) {
			columns = append(columns, view.Column{Name: fact.title})
			for i, port := range ports {
				rows[i] = append(rows[i], view.Cell{Text: cmp.Or(port.Facts[fact.key], "-")})
			}
		}
	}
	return []view.Block{{Heading: "Ports that the findings name", Note: view.CutNote(mostBlamedPorts, len(places), "ports"), Table: view.NewTable(columns, rows)}}
}
