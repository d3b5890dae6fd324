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
	mostMatrices = 4
	// mostGPUsInAMatrix is more than any node has.
	mostGPUsInAMatrix = 64
)

// pairParts have a matrix for each node, or for those with the worst pairs.
func (k kin) pairParts() []view.Block {
	pairs := view.Filter(k.records, func(r record.Record) bool { return r.Case == record.DeviceToDevice && r.Peer != nil })
	if len(pairs) == 0 {
		return nil
	}
	usual := map[string]float64{}
	for _, like := range partition.By(pairs, routeText) {
		usual[routeText(like[0])] = view.MetricSpan(like, record.GBytes, 1).Median
	}
	// share is 0 for a pair with no figure.
	share := func(r record.Record) float64 {
		if rate, ok := view.Metric(r, record.GBytes); ok && chart.Plottable(rate) {
			return rate / usual[routeText(r)]
		}
		return 0
	}
	worst := map[string]float64{}
	for _, r := range pairs {
		worst[r.At.Host] = min(worst[r.At.Host], share(r)-1)
	}
	nodes := partition.By(pairs, func(r record.Record) string { return r.At.Host })
	p := view.Block{Heading: "GPU to GPU", Note: "One way, in GB/s, shaded by the share of the median of pairs that are joined alike."}
	if len(nodes) > mostMatrices {
		slices.SortStableFunc(nodes, func(a, b []record.Record) int { return cmp.Compare(worst[a[0].At.Host], worst[b[0].At.Host]) })
		p.Note += fmt.Sprintf(" These are the %d of %d nodes with the worst pairs.", mostMatrices, len(nodes))
		nodes = nodes[:mostMatrices]
	}
	for i, node := range nodes {
		h := pairMatrix(node, share)
		if i == 0 {
			h.Legend = view.HeatLegend(view.DefaultShadeEdges)
		}
		p.Maps = append(p.Maps, view.NewHeatMap("Bandwidth between the GPUs of "+node[0].At.Host, h))
	}
	return []view.Block{p}
}

func pairMatrix(pairs []record.Record, share func(record.Record) float64) chart.Heat {
	var gpus []string
	for _, r := range pairs {
		gpus = append(gpus, r.At.Device, r.Peer.Device)
	}
	slices.SortFunc(gpus, human.Naturally)
	gpus = slices.Compact(gpus)
	gpus = gpus[:min(len(gpus), mostGPUsInAMatrix)]
	h := chart.Heat{RowTitle: "from", Cells: view.Matrix[chart.Cell](len(gpus), len(gpus))}
	for i, gpu := range gpus {
		h.Rows, h.Cells[i][i].Shade = append(h.Rows, chart.Heading{Text: human.Printable(gpu)}), chart.Void
	}
	h.Columns, h.ColumnTitle = h.Rows, human.Printable(human.Join(" ", "to, in", pairs[0].At.Host, view.Tagged(view.AllLabels(pairs))))
	for _, r := range pairs {
		from, to := slices.Index(gpus, r.At.Device), slices.Index(gpus, r.Peer.Device)
		if from < 0 || to < 0 {
			continue
		}
		tip := human.Join(", ", view.MetricText(r, record.GBytes, view.ByteRate), view.MetricText(r, record.LatencyNS, nanoseconds), routeText(r), view.Brief(view.FailureText(r)))
		c := chart.Cell{Tip: human.Printable(view.Route(r) + ": " + tip)}
		if share(r) > 0 {
			c.Shade, c.Text = view.ShadeOf(share(r), view.DefaultShadeEdges), view.MetricText(r, record.GBytes, human.Number)
		} else if !view.IsOK(r) && r.Status != record.Skipped {
			c.Shade, c.Text = chart.Broken, human.Printable(string(r.Status))
		}
		h.Cells[from][to] = c
	}
	return h
}
