package results

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// This file draws the heat map of ports. A rail is the same port on every node, and a suspect is a part that a finding names.

const (
	maxNodesInDetail = 32
	nodesPerStrip    = 128
	maxStripCells    = 16384
)

// nodeByRail draws each node's ports. A small fleet is shown in detail, and a large one in strips, with just its suspects in detail.
func (v heatView) nodeByRail() (blocks []view.Block) {
	if v.Rails > links.MaxRails {
		return nil
	}
	const note = "A link is as slow as its worse end, so each port is shown by its best result with any partner. " +
		"Retests count unless the port is blamed."
	isSmall := len(v.Nodes) <= maxNodesInDetail
	var detailed []int
	for i, blamed := range v.blame.Nodes {
		if blamed || isSmall {
			detailed = append(detailed, i)
		}
	}
	if isSmall {
		return []view.Block{{Heading: "Node by rail", Note: note, Maps: v.detailMap(detailed)}}
	}
	if len(detailed) > 0 {
		blocks = append(blocks, view.Block{
			Heading: "The suspects' ports",
			Note:    human.Join(" ", note, view.CutNote(maxNodesInDetail, len(detailed), "nodes")),
			Maps:    v.detailMap(detailed[:min(len(detailed), maxNodesInDetail)]),
		})
	}
	perColumn := ceilDiv(len(v.Nodes)*v.Rails, maxStripCells)
	stripNote := "Every port, by its best result with any partner, in its slower direction."
	if perColumn > 1 {
		stripNote += fmt.Sprintf(" A cell is the worst of %d nodes.", perColumn)
	}
	return append(blocks, view.Block{Heading: "Node by rail", Note: stripNote, Maps: v.strips(perColumn)})
}

// directionCell draws a port's best result in one direction, which suffix names.
func (v heatView) directionCell(port int32, best links.PortBest, suffix string) chart.Cell {
	name := view.Brief(view.PlaceName(v.Ports[port].Place)) + suffix
	switch {
	case best.Measured > 0:
		failures := view.UnlessZero(best.Failed, "; "+human.Plural(best.Failed, "error"))
		tip := fmt.Sprintf("%s: %s, the best of %d%s", name, valueWithUnit(v.point.Series, best.Best), best.Measured, failures)
		return chart.Cell{Shade: v.shade(best.Best), Text: v.percent(best.Best), Tip: human.Printable(tip)}
	case best.Failed > 0:
		return chart.Cell{Shade: chart.Failed, Text: "error", Tip: human.Printable(name + ": " + human.Plural(best.Failed, "error"))}
	}
	return chart.Cell{}
}

// directionSuffixes name links.Sent and links.Received. There is a single empty one where the two are the same.
func (v heatView) directionSuffixes() []string {
	if v.point.OneWay() {
		return []string{" out", " in"}
	}
	return []string{""}
}

// detailMap has a row for each of these nodes, and a column for each rail and direction.
func (v heatView) detailMap(nodes []int) []view.Chart {
	suffixes := v.directionSuffixes()
	headings := v.headings(1)
	heat := chart.HeatMap{Cells: view.Matrix[chart.Cell](len(nodes), v.Rails*len(suffixes)), Legend: v.legend()}
	for rail := range v.Rails {
		for _, suffix := range suffixes {
			heat.Columns = append(heat.Columns, chart.Heading{Text: human.Printable(v.RailName(rail)) + suffix})
		}
	}
	for y, node := range nodes {
		heat.Rows = append(heat.Rows, headings[node])
		for _, port := range v.Nodes[node].Ports {
			for direction, suffix := range suffixes {
				x := v.Ports[port].Rail*len(suffixes) + direction
				heat.Cells[y][x] = v.directionCell(port, v.bests[port][direction], suffix)
			}
		}
	}
	return []view.Chart{view.NewHeatMap("Heat map of each node's ports", heat)}
}

// portCell draws a port by its slower direction. One that is normal in one direction and untested in the other is blank.
func (v heatView) portCell(port int32) (worst chart.Cell) {
	untested := false
	for direction, suffix := range v.directionSuffixes() {
		c := v.directionCell(port, v.bests[port][direction], suffix)
		untested = untested || c.Shade == chart.Blank
		if c.Shade > worst.Shade {
			worst = c
		}
	}
	switch {
	case worst.Shade != chart.Normal:
		return worst
	case untested:
		return chart.Cell{}
	}
	return chart.Cell{Shade: chart.Normal} // a tip on each would double the page
}

// strips draws every port, with a row for each rail and a column for each perColumn nodes, wrapped into several maps.
func (v heatView) strips(perColumn int) (strips []view.Chart) {
	headings := v.headings(perColumn)
	cells := view.Matrix[chart.Cell](v.Rails, len(headings))
	for i, node := range v.Nodes {
		for _, port := range node.Ports {
			worst := &cells[v.Ports[port].Rail][i/perColumn]
			if c := v.portCell(port); c.Shade > worst.Shade {
				*worst = c
			}
		}
	}
	var rails []chart.Heading
	for rail := range v.Rails {
		rails = append(rails, chart.Heading{Text: human.Printable(v.RailName(rail))})
	}
	length := min(len(headings), nodesPerStrip)
	for first := 0; first < len(headings); first += length {
		end := min(first+length, len(headings))
		heat := chart.HeatMap{Rows: rails, Columns: headings[first:end], RoomFor: length}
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
