package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
)

// This file has the page's tables of links. A point is one test at one message size and QP count.
// Screening is the first pass, in which many pairs run at once. A retest repeats a slow link alone.

const (
	maxPointRows   = 300
	minSlowLinks   = 5
	maxSlowLinks   = 20
	maxRetestLinks = 100
	maxBlamedPorts = 40
)

// tables returns those of the page's tables of measurements that have rows.
func (f fleet) tables(blame *links.Blame) []view.Block {
	all := []view.Block{f.slowestLinksTable(blame), f.retestsTable(), f.pointsTable()}
	return partition.Filter(all, func(b view.Block) bool { return len(b.Table.Rows) > 0 })
}

func pointCell(step *links.Step) view.Cell {
	return view.Cell{Text: human.Join(" ", step.Test, step.Size()), Under: human.Join(", ", step.Settings(), step.Buffers())}
}

var arrows = strings.NewReplacer(" <-> ", " ↔ ", " -> ", " → ")

var pointColumns = []view.Column{
	{Name: "Point"},
	{Name: "Links", Right: true},
	{Name: "Min", Right: true},
	{Name: "Median", Right: true},
	{Name: "Max", Right: true},
	{Name: "Of ceiling", Right: true},
	{Name: "Threshold"},
	{Name: "Slowest link"},
}

// pointsTable has a row for each screened point.
func (f fleet) pointsTable() view.Block {
	var rows [][]view.Cell
	for _, point := range f.Screened[:min(len(f.Screened), maxPointRows)] {
		rows = append(rows, f.pointCells(point))
	}
	return view.Block{
		Heading: "Every point",
		Note:    human.Join(" ", "All rounds together, without the retests.", view.CutNote(maxPointRows, len(f.Screened), "points")),
		Table:   view.NewTable(pointColumns, rows),
	}
}

// pointCells returns a row of pointColumns.
func (f fleet) pointCells(point *links.Screening) []view.Cell {
	s := point.Spread()
	cells := []view.Cell{pointCell(point.Steps[0]), countCell(s)}
	if s.Measured == 0 {
		reason := view.Brief(f.failure(point.Steps[0].Links[0]))
		return append(cells, view.Cell{Text: "no result", Tone: view.Bad, Under: reason, Prose: true, Span: len(pointColumns) - len(cells)})
	}
	var ofCeiling view.Cell
	if s.Ceiling > 0 {
		ofCeiling = view.Cell{Text: human.Percent(s.Median / s.Ceiling), Share: min(s.Median/s.Ceiling, 1)}
	}
	return append(cells,
		view.Cell{Text: formatResult(s.Min)},
		view.Cell{Text: valueWithUnit(point.Series, s.Median), Tone: view.Strong},
		view.Cell{Text: formatResult(s.Max)},
		ofCeiling,
		thresholdCell(point.Series, s),
		view.Cell{Text: arrows.Replace(f.linkName(point.Series, s.Slowest))})
}

var linkColumns = []view.Column{
	{Name: "Link"},
	{Name: "Point"},
	{Name: "Round", Right: true},
	{Name: "Result", Right: true},
	{Name: "Of median", Right: true},
	{Name: "Threshold"},
	{Name: "Counters that rose"},
}

// linkCells returns a row of linkColumns. relativeSpeed is against the point's median, or 0 where there is none.
func (f fleet) linkCells(step *links.Step, l links.Link, relativeSpeed float64) []view.Cell {
	r := f.Record(l)
	name := view.Cell{Text: arrows.Replace(f.linkName(step.Series, l)), Warnings: r.Warnings[:min(len(r.Warnings), 1)]}
	hasLog := f.Run.Manifest != nil && !l.Skipped && !slices.Contains(r.Labels, record.LabelSimulated)
	if hasLog {
		name.Under = record.LinkLog(r.At, *r.Peer)
	}
	cells := []view.Cell{name, pointCell(step), {Text: view.UnlessZero(step.Round, fmt.Sprint(step.Round))}}
	counters := human.Join("; ",
		view.WrapUnlessEmpty(r.At.Host+": ", r.Details[record.DetailCounters], ""),
		view.WrapUnlessEmpty(r.Peer.Host+": ", r.Details[record.DetailPeerCounters], ""))
	if !l.Measured() {
		failure := resultCell(l)
		failure.Under = view.Brief(human.Join("; ", f.failure(l), counters))
		failure.Prose = true
		failure.Span = len(linkColumns) - len(cells)
		return append(cells, failure)
	}
	var ofMedian view.Cell
	if relativeSpeed > 0 {
		ofMedian = view.Cell{Text: human.Percent(relativeSpeed), Share: min(relativeSpeed, 1)}
	}
	return append(cells,
		view.Cell{Text: valueWithUnit(step.Series, l.Value), Tone: view.Strong},
		ofMedian,
		linkThresholdCell(step, l),
		view.Cell{Text: view.Brief(counters), Prose: counters != ""})
}

// slowestLinksTable lists the minSlowLinks slowest links, and more while they are below the normal range.
func (f fleet) slowestLinksTable(blame *links.Blame) view.Block {
	var rows [][]view.Cell
	for i, slow := range f.Slowest(maxSlowLinks, blame) {
		if i >= minSlowLinks && slow.RelativeSpeed >= view.DefaultNormalShare {
			break
		}
		rows = append(rows, f.linkCells(slow.Step, slow.Link, slow.RelativeSpeed))
	}
	return view.Block{
		Heading: "Slowest links",
		Table:   view.NewTable(linkColumns, rows),
		Note: "Each at its worst point before the retests, and one for each blamed part. One slow measurement is not a finding. " +
			"Any log that is named is in the run's directory.",
	}
}

// retestsTable lists the retests, each against the median of its point in screening.
func (f fleet) retestsTable() view.Block {
	var rows [][]view.Cell
	count := 0
	for _, step := range partition.Filter(f.Steps, func(s *links.Step) bool { return s.Attempt > 0 }) {
		screened := slices.IndexFunc(f.Screened, func(s *links.Screening) bool { return s.Point == step.Point })
		for _, l := range step.Links[:min(len(step.Links), maxRetestLinks-len(rows))] {
			relativeSpeed := 0.0
			if screened >= 0 && f.Screened[screened].Spread().Measured > 0 {
				relativeSpeed = step.RelativeSpeed(l.Value, f.Screened[screened].Spread().Median)
			}
			rows = append(rows, f.linkCells(step, l, relativeSpeed))
		}
		count += len(step.Links)
	}
	return view.Block{
		Heading: "Retests",
		Table:   view.NewTable(linkColumns, rows),
		Note:    human.Join(" ", "Each ran alone on its two hosts.", view.CutNote(maxRetestLinks, count, "retests")),
	}
}

// blamedPorts tabulates the ports that the findings name, with the facts that a vendor needs to find them.
func (f fleet) blamedPorts(blame *links.Blame) []view.Block {
	var places []record.Place
	for _, s := range blame.Suspects {
		places = append(places, partition.Filter(s.At, func(at record.Place) bool { return at.Device != "" })...)
	}
	var names []string
	var ports []record.Device
	for _, at := range places[:min(len(places), maxBlamedPorts)] {
		if device, known := f.Run.Device(at); known && !slices.Contains(names, view.PlaceName(at)) {
			names = append(names, view.PlaceName(at))
			ports = append(ports, device)
		}
	}
	if len(ports) == 0 {
		return nil
	}
	columns := []view.Column{{Name: "port"}}
	rows := make([][]view.Cell, len(ports))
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
	return []view.Block{{
		Heading: "Ports that the findings name",
		Note:    view.CutNote(maxBlamedPorts, len(places), "ports"),
		Table:   view.NewTable(columns, rows),
	}}
}
