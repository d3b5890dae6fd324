package results

import (
	"cmp"
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
)

// A fleet is one run's fabric, as the views show it.
type fleet struct {
	*links.Fleet
	// suffix names the run in headings, where a report has several.
	suffix string
}

// fleets indexes each run that tested the fabric.
func fleets(in view.Input) (all []fleet) {
	for _, run := range in.Runs {
		if f := links.Read(run); !f.Empty() {
			all = append(all, fleet{Fleet: f})
		}
	}
	if len(all) > 1 {
		for i := range all {
			all[i].suffix = " (" + cmp.Or(all[i].Run.Name, fmt.Sprint("run ", i+1)) + ")"
		}
	}
	return all
}

// linkName joins a link's ends with an arrow, which points from the sender to the receiver, or both ways.
func (f fleet) linkName(series links.Series, l links.Link) string {
	arrow := " <-> "
	if series.OneWay() {
		arrow = " -> "
	}
	return view.PlaceName(f.Ports[l.From].Place) + arrow + view.PlaceName(f.Ports[l.To].Place)
}

// failure says why a link has no result.
func (f fleet) failure(l links.Link) string {
	r := f.Record(l)
	if r.Status == record.OK {
		return cmp.Or(r.Impossible(), "the result is out of range")
	}
	return cmp.Or(r.Problem(), "no reason was given")
}

// formatResult formats a result without its unit, with enough digits to distinguish a near miss from its threshold.
func formatResult(v float64) string {
	switch {
	case v >= 1e4:
		return fmt.Sprintf("%.0f", v)
	case v >= 100:
		return fmt.Sprintf("%.1f", v)
	case v >= 1:
		return fmt.Sprintf("%.2f", v)
	}
	return human.Number(v)
}

func valueWithUnit(s links.Series, v float64) string { return formatResult(v) + " " + s.Unit() }

// thresholdCell gives the threshold, and how many links missed it.
func thresholdCell(series links.Series, s links.Spread) view.Cell {
	switch {
	case s.Measured == 0:
		return view.Cell{}
	case s.Gated == 0:
		return view.Cell{Text: "no threshold", Tone: view.Quiet}
	}
	limit := ">=" + view.PlainNumber(s.Threshold)
	if series.IsLatency() {
		limit = "<=" + view.PlainNumber(s.Threshold)
	}
	switch {
	case s.Missed > 0 && s.Links() == 1:
		return view.Cell{Text: limit + ", missed", Tone: view.Bad}
	case s.Missed > 0:
		return view.Cell{Text: fmt.Sprintf("%s, %d missed", limit, s.Missed), Tone: view.Bad}
	case s.Gated < s.Links():
		return view.Cell{Text: fmt.Sprintf("%s, %d met", limit, s.Gated), Tone: view.Caution}
	}
	return view.Cell{Text: limit + ", met", Tone: view.Good}
}

// countCell shows how many links have a result, out of how many if some have none.
func countCell(s links.Spread) view.Cell {
	if s.Measured < s.Links() {
		return view.Cell{Text: fmt.Sprintf("%d/%d", s.Measured, s.Links()), Tone: view.Caution}
	}
	return view.Cell{Text: fmt.Sprint(s.Measured)}
}
