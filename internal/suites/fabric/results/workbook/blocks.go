package workbook

import (
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/links"
)

// A total is a running sum, with its count.
type total struct {
	sum   float64
	count int
}

func (t *total) add(v float64) {
	t.sum += v
	t.count++
}

func (t total) mean() float64 { return t.sum / float64(t.count) }

// writeBlocks writes a block for each node, with a row for each message size, and then the block of cluster averages.
func (s sheet) writeBlocks(w *writer) {
	blame := s.fleet.Blame(s.findings)
	medians := make([][]links.PortMedian, len(s.points))
	columnTotals := make([][]total, len(s.points))
	for i, point := range s.points {
		medians[i] = s.fleet.MedianByPort(point)
		columnTotals[i] = make([]total, s.metricColumns())
	}
	row := make([]any, s.columns())
	writeBlock := func(name string, fill func(size int, cells []any)) {
		w.merge(1, w.rows+1, 1, len(s.points))
		for i, point := range s.points {
			clear(row)
			if i == 0 {
				row[0] = styled(w.name, human.Printable(name))
			}
			row[1] = point.Bytes
			fill(i, row[firstMetricColumn-1:])
			w.row(row)
		}
	}
	for _, node := range s.fleet.Nodes {
		writeBlock(node.Host, func(size int, cells []any) {
			s.fillMetrics(w, cells, node, medians[size], columnTotals[size])
			s.fillExtraColumns(w, cells[s.metricColumns():], node, medians[size], blame)
		})
	}
	writeBlock("Cluster Avg", func(size int, cells []any) {
		for i, column := range columnTotals[size] {
			if column.count > 0 {
				cells[i] = styled(w.average, twoDecimals(column.mean()))
			}
		}
	})
}

// fillMetrics sets the cells of a node and of each of its ports at one size, and adds them to their columns' totals.
func (s sheet) fillMetrics(w *writer, cells []any, node links.Node, medians []links.PortMedian, columnTotals []total) {
	set := func(column int, v float64) {
		cells[column] = twoDecimals(v)
		columnTotals[column].add(v)
	}
	for i, metric := range s.metrics {
		var nodeTotal total
		for _, port := range node.Ports {
			l := medians[port].Link
			value, known := s.fleet.Record(l).Metrics[metric]
			inRange := math.Abs(value) < 1e15
			if !l.Measured() || !known || !inRange {
				continue
			}
			column := len(s.metrics)*(1+s.fleet.Ports[port].Rail) + i
			nodeTotal.add(value)
			set(column, value)
			if l.Missed && i == s.main {
				cells[column] = styled(w.bad, cells[column])
			}
		}
		if nodeTotal.count == 0 {
			continue
		}
		if s.summed {
			set(i, nodeTotal.sum)
		} else {
			set(i, nodeTotal.mean())
		}
	}
}

// fillExtraColumns sets a node's partners, NICs and verdict. The first two are in the order of the GPUs' columns.
func (s sheet) fillExtraColumns(w *writer, cells []any, node links.Node, medians []links.PortMedian, blame *links.Blame) {
	const none = "-"
	partners := slices.Repeat([]string{none}, s.fleet.Rails)
	nics := slices.Repeat([]string{none}, s.fleet.Rails)
	for _, port := range node.Ports {
		rail := s.fleet.Ports[port].Rail
		if nic := s.fleet.Ports[port].Device; nic != "" {
			nics[rail] = nic
		}
		median := medians[port]
		if median.Tried == 0 {
			continue
		}
		partner := median.From
		if partner == port {
			partner = median.To
		}
		partners[rail] = s.fleet.Ports[partner].Host
	}
	cells[0] = joinUnlessEqual(partners)
	cells[1] = joinUnlessEqual(nics)
	text, hasProblem := s.verdict(node, medians, blame)
	cells[2] = human.Printable(text)
	if hasProblem {
		cells[2] = styled(w.bad, cells[2])
	}
}

// joinUnlessEqual lists the names, or gives just one if they are all the same.
func joinUnlessEqual(names []string) string {
	if !slices.ContainsFunc(names, func(name string) bool { return name != names[0] }) {
		names = names[:1]
	}
	return human.Printable(strings.Join(names, ", "))
}

func twoDecimals(v float64) float64 { return math.Round(v*100) / 100 }
