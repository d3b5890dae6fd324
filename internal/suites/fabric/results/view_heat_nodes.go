package results

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// A block is the links from some nodes to some others.
type block struct {
	counts                  [chart.Broken + 1]int
	worst, worstBlamed      links.Link
	worstShade, blamedShade chart.Shade
}

func (v heatView) nodeByNode() view.Block {
	perBlock := ceilDiv(len(v.Nodes), view.MaxHeatBlocks)
	headings := v.headings(perBlock)
	blocks, oneWay := view.Matrix[block](len(headings), len(headings)), v.point.OneWay()
	for l := range v.point.Links {
		if from, to := v.Ports[l.From].Node/perBlock, v.Ports[l.To].Node/perBlock; !l.Skipped {
			if v.add(&blocks[from][to], l); !oneWay && from != to {
				v.add(&blocks[to][from], l)
			}
		}
	}
	heat := chart.Heat{Rows: headings, Columns: headings, Cells: view.Matrix[chart.Cell](len(headings), len(headings)), Legend: v.legend()}
	for y, row := range blocks {
		for x, b := range row {
			if heat.Cells[y][x] = v.blockCell(b, perBlock > 1); x == y && perBlock == 1 && b.worstShade == chart.Blank {
				heat.Cells[y][x].Shade = chart.Void
			}
		}
	}
	note := "A cell is the worst rail between two nodes, in any round before the retests."
	if perBlock > 1 {
		note = fmt.Sprintf("A cell is %d nodes by %[1]d, and is coloured if any pair of them was tested. It shows its worst link that a finding names, "+
			"or else its median link.", perBlock)
		heat.Legend = append(heat.Legend, chart.Swatch{Cell: chart.Cell{Shade: chart.Usual, Speck: chart.Lower}, Label: "its worst link, which no finding names"})
	}
	if oneWay {
		heat.RowTitle, heat.ColumnTitle = "sender", "receiver"
	} else {
		note += " A figure is of both directions, so it appears on both sides of the diagonal."
	}
	return view.Block{Heading: "Node by node", Note: note, Maps: []view.Chart{view.NewHeatMap("Heat map of each node against each other", heat)}}
}

func (v heatView) add(b *block, l links.Link) {
	shade := chart.Broken
	if l.Measured() {
		shade = v.shade(l.Value)
	}
	worse := func(other links.Link, otherShade chart.Shade) bool {
		return shade > otherShade || shade == otherShade && v.point.SlowestFirst(l.Value, other.Value) < 0
	}
	if b.counts[shade]++; worse(b.worst, b.worstShade) {
		b.worst, b.worstShade = l, shade
	}
	if v.blame.Link(l) >= 0 && worse(b.worstBlamed, b.blamedShade) {
		b.worstBlamed, b.blamedShade = l, shade
	}
}

// blockCell does not give a block of many pairs its worst link's shade: among hundreds, one has nearly always dipped by chance.
func (v heatView) blockCell(b block, manyPairs bool) chart.Cell {
	if b.worstShade == chart.Blank {
		return chart.Cell{}
	}
	c := chart.Cell{Shade: b.worstShade, Text: "error", Tip: v.linkTip(b.worst)}
	if b.worst.Measured() {
		c.Text = v.percent(b.worst.Value)
	}
	if !manyPairs {
		return c
	}
	c.Shade, c.Text = max(b.medianShade(), b.blamedShade), ""
	if b.worstShade > c.Shade {
		c.Speck = b.worstShade
	}
	if b.blamedShade > chart.Usual && b.worstBlamed != b.worst {
		c.Tip += "\n" + v.linkTip(b.worstBlamed)
	}
	return c
}

func (b block) medianShade() chart.Shade {
	total := 0
	for _, count := range b.counts {
		total += count
	}
	shade := chart.Broken
	for seen := b.counts[shade]; 2*seen < total; seen += b.counts[shade] {
		shade--
	}
	return shade
}

func (v heatView) linkTip(l links.Link) string {
	outcome := "error"
	if l.Measured() {
		outcome = valueWithUnit(v.point.Series, l.Value) + ", " + v.percent(l.Value)
	}
	return human.Printable(view.Brief(v.linkName(v.point.Series, l)) + ": " + outcome)
}
