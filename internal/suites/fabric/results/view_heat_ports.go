package results

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const (
	mostNodesInDetail = 32
	nodesInAStrip     = 128
	mostStripCells    = 16384
)

// portParts show a small fleet in detail. A large one is in strips, with just its suspects in detail.
func (v heatView) portParts() (parts []view.Block) {
	if v.Rails > links.MostRails {
		return nil
	}
	const note = "A link is as slow as its worse end, so each port is shown by its best figure with any partner. Retests count unless the port is blamed."
	var detailed []int
	for i, blamed := range v.blame.Nodes {
		if blamed || len(v.Nodes) <= mostNodesInDetail {
			detailed = append(detailed, i)
		}
	}
	if len(v.Nodes) <= mostNodesInDetail {
		return []view.Block{{Heading: "Node by rail", Note: note, Maps: v.detail(detailed)}}
	}
	if len(detailed) > 0 {
		parts = append(parts, view.Block{Heading: "The suspects' ports", Note: human.Join(" ", note, view.CutNote(mostNodesInDetail, len(detailed), "nodes")),
			Maps: v.detail(detailed[:min(len(detailed), mostNodesInDetail)])})
	}
	perColumn := ceilDiv(len(v.Nodes)*v.Rails, mostStripCells)
	stripNote := "Every port, by its best figure with any partner, in its slower direction."
	if perColumn > 1 {
		stripNote += fmt.Sprintf(" A cell is the worst of %d nodes.", perColumn)
	}
	return append(parts, view.Block{Heading: "Node by rail", Note: stripNote, Maps: v.strips(perColumn)})
}

func (v heatView) standingCell(port int32, s links.Standing, way string) chart.Cell {
	name := view.Brief(view.PlaceName(v.Ports[port].Place)) + way
	switch {
	case s.Figures > 0:
		tip := fmt.Sprintf("%s: %s, the best of %d%s", name, valueWithUnit(v.point.Series, s.Best), s.Figures, view.UnlessZero(s.Fails, "; "+human.Plural(s.Fails, "error")))
		return chart.Cell{Shade: v.shade(s.Best), Text: v.percent(s.Best), Tip: human.Printable(tip)}
	case s.Fails > 0:
		return chart.Cell{Shade: chart.Broken, Text: "error", Tip: human.Printable(name + ": " + human.Plural(s.Fails, "error"))}
	}
	return chart.Cell{}
}

// ways name links.Sent and links.Received, where the two differ.
func (v heatView) ways() []string {
	if v.point.OneWay() {
		return []string{" out", " in"}
	}
	return []string{""}
}

func (v heatView) detail(nodes []int) []view.Chart {
	ways, headings := v.ways(), v.headings(1)
	heat := chart.Heat{Cells: view.Matrix[chart.Cell](len(nodes), v.Rails*len(ways)), Legend: v.legend()}
	for rail := range v.Rails {
		for _, way := range ways {
			heat.Columns = append(heat.Columns, chart.Heading{Text: human.Printable(v.RailName(rail)) + way})
		}
	}
	for y, node := range nodes {
		heat.Rows = append(heat.Rows, headings[node])
		for _, port := range v.Nodes[node].Ports {
			for i, way := range ways {
				heat.Cells[y][v.Ports[port].Rail*len(ways)+i] = v.standingCell(port, v.standings[port][i], way)
			}
		}
	}
	return []view.Chart{view.NewHeatMap("Heat map of each node's ports", heat)}
}

// portCell is the slower direction. A port with a figure in only one does not pass for usual.
func (v heatView) portCell(port int32) (worst chart.Cell) {
	untested := false
	for i, way := range v.ways() {
		c := v.standingCell(port, v.standings[port][i], way)
		if untested = untested || c.Shade == chart.Blank; c.Shade > worst.Shade {
			worst = c
		}
	}
	switch {
	case worst.Shade != chart.Usual:
		return worst
	case untested:
		return chart.Cell{}
	}
	return chart.Cell{Shade: chart.Usual} // a tip on each would double the page
}

func (v heatView) strips(perColumn int) (strips []view.Chart) {
	headings := v.headings(perColumn)
	cells := view.Matrix[chart.Cell](v.Rails, len(headings))
	for i, node := range v.Nodes {
		for _, port := range node.Ports {
			if c, worst := v.portCell(port), &cells[v.Ports[port].Rail][i/perColumn]; c.Shade > worst.Shade {
				*worst = c
			}
		}
	}
	var rails []chart.Heading
	for rail := range v.Rails {
		rails = append(rails, chart.Heading{Text: human.Printable(v.RailName(rail))})
	}
	length := min(len(headings), nodesInAStrip)
	for first := 0; first < len(headings); first += length {
		end := min(first+length, len(headings))
		heat := chart.Heat{Rows: rails, Columns: headings[first:end], RoomFor: length}
		for _, row := range cells {
			heat.Cells = append(heat.Cells, row[first:end])
		}
		if first == 0 {
			heat.Legend = v.legend()
		}
		strips = append(strips, view.NewHeatMap("Heat map of the ports from "+v.Nodes[first*perColumn].Host+" on", heat))
	}
	return strips
}
