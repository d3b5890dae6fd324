package render

import (
	"cmp"
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/render/links"
)

// fabric is the section of the fabric suite.
type fabric struct{}

// A fleet is one run's fabric.
type fleet struct {
	*links.Fleet
	// suffix tells it from the other runs, if there are any.
	suffix string
}

func fleets(in Input) (all []fleet) {
	for _, run := range in.Runs {
		if f := in.links(run); !f.Empty() {
			all = append(all, fleet{Fleet: f})
		}
	}
	for i := 0; len(all) > 1 && i < len(all); i++ {
		all[i].suffix = " (" + cmp.Or(all[i].Run.Name, fmt.Sprint("run ", i+1)) + ")"
	}
	return all
}

// linkName points from the sender to the receiver, or both ways.
func (f fleet) linkName(series links.Series, l links.Link) string {
	arrow := " <-> "
	if series.OneWay() {
		arrow = " -> "
	}
	return placeName(f.Ports[l.From].Place) + arrow + placeName(f.Ports[l.To].Place)
}

// failure says why a link has no figure.
func (f fleet) failure(l links.Link) string {
	r := f.Record(l)
	if r.Status == record.OK {
		return cmp.Or(r.Impossible(), "the figure is out of range")
	}
	return cmp.Or(r.Problem(), "no reason was given")
}

// linkFigure has no unit, and enough digits to tell a near miss from its threshold.
func linkFigure(v float64) string {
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

func withUnit(s links.Series, v float64) string { return linkFigure(v) + " " + s.Unit() }

// gateCell gives the threshold, and how many links missed it.
func gateCell(series links.Series, s links.Spread) cell {
	switch {
	case s.Measured == 0:
		return cell{}
	case s.Gated == 0:
		return cell{Text: "not gated", Tone: quiet}
	}
	limit := ">=" + plainNumber(s.Threshold)
	if series.Latency() {
		limit = "<=" + plainNumber(s.Threshold)
	}
	switch {
	case s.Missed > 0 && s.Links() == 1:
		return cell{Text: limit + ", missed", Tone: bad}
	case s.Missed > 0:
		return cell{Text: fmt.Sprintf("%s, %d missed", limit, s.Missed), Tone: bad}
	case s.Gated < s.Links():
		return cell{Text: fmt.Sprintf("%s, %d met", limit, s.Gated), Tone: caution}
	}
	return cell{Text: limit + ", met", Tone: good}
}

// countCell shows how many links have a figure, out of how many if some have none.
func countCell(s links.Spread) cell {
	if s.Measured < s.Links() {
		return cell{Text: fmt.Sprintf("%d/%d", s.Measured, s.Links()), Tone: caution}
	}
	return cell{Text: fmt.Sprint(s.Measured)}
}
