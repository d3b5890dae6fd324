package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// This file has what the page's heat maps share. A point is one test at one message size and QP count,
// and the maps show the run's main point: its bandwidth at the largest size.

// A heatView draws the heat maps of one point, shading each link by its speed relative to the median.
type heatView struct {
	fleet
	point  *links.Screening
	blame  *links.Blame
	median float64
	// bests are indexed by port, and then by direction.
	bests [][2]links.PortBest
	// edges are the lowest relative speeds of the first three shades.
	edges [3]float64
}

// heatSection has the heat maps of the headline point.
func (f fleet) heatSection(blame *links.Blame, load *linkpeers.Load) view.Section {
	point := links.Headline(f.Screened)
	if point == nil {
		return view.Section{}
	}
	s := point.Spread()
	v := heatView{
		fleet:  f,
		point:  point,
		blame:  blame,
		median: s.Median,
		bests:  f.BestByPort(point, blame),
		edges:  [3]float64(view.DefaultShadeEdges),
	}
	if m := f.Run.Manifest; m != nil && m.Expectations.Tolerance > 0 && 1-m.Expectations.Tolerance > v.edges[1] {
		v.edges[0] = 1 - m.Expectations.Tolerance
	}
	subtitle := human.Join(", ", point.Name(), point.Buffers()) + view.WrapUnlessEmpty(" [", point.Labels, "]") + "."
	if load != nil && load.Congested {
		v.median = load.UnloadedRate
		subtitle += " Links slow each other under load, so each result is a share of a link's rate with nothing shared, " +
			valueWithUnit(point.Series, load.UnloadedRate) + "."
	} else if s.Measured > 0 {
		subtitle += " Each result is a speed as a share of the median, " + valueWithUnit(point.Series, s.Median) +
			view.WrapUnlessEmpty(", which is ", againstCeiling(s), "") + "."
	}
	if slices.ContainsFunc(v.headings(1), func(h chart.Heading) bool { return h.Marked }) {
		subtitle += " Names in red are in the findings, or have no result."
	}
	return view.Section{Title: "Heat maps", Subtitle: subtitle, Blocks: append(v.nodeByRail(), v.nodeByNode())}
}

func (v heatView) relativeSpeed(value float64) float64 { return v.point.RelativeSpeed(value, v.median) }

func (v heatView) shade(value float64) chart.Shade {
	return view.ShadeOf(v.relativeSpeed(value), v.edges[:])
}

// percent formats a result's relative speed. It rounds down, so that the text agrees with the shade.
func (v heatView) percent(value float64) string {
	return fmt.Sprintf("%d%%", int(min(100*v.relativeSpeed(value)+1e-9, 1e6)))
}

func (v heatView) legend() []chart.Swatch { return view.HeatLegend(v.edges[:]) }

// headings returns a heading for each group of perCell nodes. It names the first node, unless one is blamed or has no result:
// then it names and marks that one, which its neighbours would hide.
func (v heatView) headings(perCell int) (headings []chart.Heading) {
	for first := 0; first < len(v.Nodes); first += perCell {
		var marked []string
		for i := first; i < min(first+perCell, len(v.Nodes)); i++ {
			if v.blame.Nodes[i] || !slices.ContainsFunc(v.Nodes[i].Ports, v.hasResult) {
				marked = append(marked, v.Nodes[i].Host)
			}
		}
		h := chart.Heading{Text: v.Nodes[first].Host}
		if len(marked) > 0 {
			h = chart.Heading{Text: marked[0] + view.UnlessZero(len(marked)-1, fmt.Sprintf(" +%d", len(marked)-1)), Marked: true}
		}
		h.Text = human.Printable(h.Text)
		headings = append(headings, h)
	}
	return headings
}

func (v heatView) hasResult(port int32) bool {
	return v.bests[port][links.Sent].Measured+v.bests[port][links.Received].Measured > 0
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
