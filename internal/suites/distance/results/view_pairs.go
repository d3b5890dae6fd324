package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const (
	// maxMatrices is the most nodes whose matrix is shown.
	maxMatrices = 4
	// maxGPUsInMatrix is more than any node has.
	maxGPUsInMatrix = 64
)

// pairBlocks show the bandwidth between GPUs, as a matrix for each node, or for those with the worst pairs.
func (g modelGroup) pairBlocks() []view.Block {
	pairs := partition.Filter(g.records, func(r record.Record) bool { return r.Case == DeviceToDevice && r.Peer != nil })
	if len(pairs) == 0 {
		return nil
	}
	medians := medianBandwidths(pairs, routeText)
	// share is a pair's bandwidth over the median of its route, or 0 if it has no result.
	share := func(r record.Record) float64 {
		if rate, ok := view.Metric(r, record.GBytes); ok && chart.Plottable(rate) {
			return rate / medians[routeText(r)]
		}
		return 0
	}
	worst := map[string]float64{}
	for _, r := range pairs {
		worst[r.At.Host] = min(worst[r.At.Host], share(r)-1)
	}
	nodes := partition.By(pairs, func(r record.Record) string { return r.At.Host })
	block := view.Block{Heading: "GPU to GPU", Note: "One way, in GB/s, shaded by the share of the median of pairs with the same kind of link."}
	if len(nodes) > maxMatrices {
		slices.SortStableFunc(nodes, func(a, b []record.Record) int { return cmp.Compare(worst[a[0].At.Host], worst[b[0].At.Host]) })
		block.Note += fmt.Sprintf(" These are the %d of %d nodes with the worst pairs.", maxMatrices, len(nodes))
		nodes = nodes[:maxMatrices]
	}
	for i, node := range nodes {
		h := pairMatrix(node, share)
		if i == 0 {
			h.Legend = view.HeatLegend(view.DefaultShadeEdges)
		}
		block.Maps = append(block.Maps, view.NewHeatMap("Bandwidth between the GPUs of "+node[0].At.Host, h))
	}
	return []view.Block{block}
}

// pairMatrix takes one node's pairs. Each sender has a row, and each receiver a column.
func pairMatrix(pairs []record.Record, share func(record.Record) float64) chart.HeatMap {
	var gpus []string
	for _, r := range pairs {
		gpus = append(gpus, r.At.Device, r.Peer.Device)
	}
	slices.SortFunc(gpus, human.CompareNatural)
	gpus = slices.Compact(gpus)
	gpus = gpus[:min(len(gpus), maxGPUsInMatrix)]
	h := chart.HeatMap{RowTitle: "from", Cells: view.Matrix[chart.Cell](len(gpus), len(gpus))}
	for i, gpu := range gpus {
		h.Rows = append(h.Rows, chart.Heading{Text: human.Printable(gpu)})
		h.Cells[i][i].Shade = chart.NotApplicable
	}
	h.Columns = h.Rows
	h.ColumnTitle = human.Printable(human.Join(" ", "to, in", pairs[0].At.Host, view.Tagged(view.AllLabels(pairs))))
	for _, r := range pairs {
		from := slices.Index(gpus, r.At.Device)
		to := slices.Index(gpus, r.Peer.Device)
		if from >= 0 && to >= 0 {
			h.Cells[from][to] = pairCell(r, share(r))
		}
	}
	return h
}

// pairCell shows a pair's bandwidth, shaded by its share of the median, or else how it failed.
func pairCell(r record.Record, share float64) chart.Cell {
	tip := human.Join(", ", view.MetricText(r, record.GBytes, view.ByteRate), latencyText(r), routeText(r), view.Brief(view.FailureText(r)))
	cell := chart.Cell{Tip: human.Printable(view.Route(r) + ": " + tip)}
	switch {
	case share > 0:
		cell.Shade = view.ShadeOf(share, view.DefaultShadeEdges)
		cell.Text = view.MetricText(r, record.GBytes, human.Number)
	case hasFailed(r):
		cell.Shade = chart.Failed
		cell.Text = human.Printable(string(r.Status))
	}
	return cell
}
