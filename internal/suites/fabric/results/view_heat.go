package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// A heatView shades one point's links by their share of its median.
type heatView struct {
	fleet
	point  *links.Screening
	blame  *links.Blame
	median float64
	// standings are by port.
	standings [][2]links.Standing
	// edges are the least shares of chart.Usual, Low and Lower.
	edges [3]float64
}

func (f fleet) heatArticle(blame *links.Blame) view.Section {
	point := links.Headline(f.Screened)
	if point == nil {
		return view.Section{}
	}
	s := point.Spread()
	v := heatView{f, point, blame, s.Median, f.Standings(point, blame), [3]float64(view.DefaultShadeEdges)}
	if m := f.Run.Manifest; m != nil && m.Expectations.Tolerance > 0 && 1-m.Expectations.Tolerance > v.edges[1] {
		v.edges[0] = 1 - m.Expectations.Tolerance
	}
	subtitle := human.Join(", ", point.Name(), point.Buffers()) + view.Around(" [", point.Labels, "]") + "."
	if s.Measured > 0 {
		subtitle += " Each figure is a speed as a share of the median, " + valueWithUnit(point.Series, s.Median) + view.Around(", which is ", againstCeiling(s), "") + "."
	}
	if slices.ContainsFunc(v.headings(1), func(h chart.Heading) bool { return h.Marked }) {
		subtitle += " Names in red are in the findings, or have no figure."
	}
	return view.Section{Title: "Heat maps", Subtitle: subtitle, Blocks: append(v.portParts(), v.nodeByNode())}
}

func (v heatView) share(value float64) float64 { return v.point.Share(value, v.median) }

func (v heatView) shade(value float64) chart.Shade { return view.ShadeOf(v.share(value), v.edges[:]) }

// percent rounds down, so that a figure agrees with its shade.
func (v heatView) percent(value float64) string {
	return fmt.Sprintf("%d%%", int(min(100*v.share(value)+1e-9, 1e6)))
}

func (v heatView) legend() []chart.Swatch { return view.HeatLegend(v.edges[:]) }

// headings name each run of so many nodes by its first, or by one that is blamed or has no figure, which its neighbours would hide.
func (v heatView) headings(perBlock int) (headings []chart.Heading) {
	for first := 0; first < len(v.Nodes); first += perBlock {
		var marked []string
		for i := first; i < min(first+perBlock, len(v.Nodes)); i++ {
			if v.blame.Nodes[i] || !slices.ContainsFunc(v.Nodes[i].Ports, v.hasFigure) {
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

func (v heatView) hasFigure(port int32) bool {
	return v.standings[port][links.Sent].Figures+v.standings[port][links.Received].Figures > 0
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
