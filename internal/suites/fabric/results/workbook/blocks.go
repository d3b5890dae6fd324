package workbook

import (
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/links"
)

// A mean is also a sum.
type mean struct {
	sum   float64
	count int
}

func (m *mean) add(v float64) { m.sum, m.count = m.sum+v, m.count+1 }

func (m mean) value() float64 { return m.sum / float64(m.count) }

// writeBlocks writes each node's sizes, and then their averages.
func (s sheet) writeBlocks(w *writer) {
	blame := s.fleet.Blame(s.findings)
	typical, averages := make([][]links.Typical, len(s.points)), make([][]mean, len(s.points))
	for i, point := range s.points {
		typical[i], averages[i] = s.fleet.Typicals(point), make([]mean, s.figures())
	}
	cells := make([]any, s.columns())
	block := func(name string, fill func(size int, figures []any)) {
		w.merge(1, w.rows+1, 1, len(s.points))
		for i, point := range s.points {
			if clear(cells); i == 0 {
				cells[0] = styled(w.name, human.Printable(name))
			}
			cells[1] = point.Bytes
			fill(i, cells[firstFigureColumn-1:])
			w.row(cells)
		}
	}
	for _, node := range s.fleet.Nodes {
		block(node.Host, func(size int, figures []any) {
			s.fillFigures(w, figures, node, typical[size], averages[size])
			s.fillAdditions(w, figures[s.figures():], node, typical[size], blame)
		})
	}
	block("Cluster Avg", func(size int, figures []any) {
		for i, average := range averages[size] {
			if average.count > 0 {
				figures[i] = styled(w.average, twoDecimals(average.value()))
			}
		}
	})
}

func (s sheet) fillFigures(w *writer, cells []any, node links.Node, typical []links.Typical, averages []mean) {
	set := func(column int, v float64) {
		cells[column] = twoDecimals(v)
		averages[column].add(v)
	}
	for i, metric := range s.metrics {
		var whole mean
		for _, port := range node.Ports {
			l := typical[port].Link
			if v, known := s.fleet.Record(l).Metrics[metric]; l.Measured() && known && math.Abs(v) < 1e15 {
				column := len(s.metrics)*(1+s.fleet.Ports[port].Rail) + i
				whole.add(v)
				if set(column, v); l.Missed && i == s.main {
					cells[column] = styled(w.bad, cells[column])
				}
			}
		}
		if whole.count > 0 && s.summed {
			set(i, whole.sum)
		} else if whole.count > 0 {
			set(i, whole.value())
		}
	}
}

// fillAdditions lists partners and NICs in the order of the GPUs' columns. A partner of them all is named once.
func (s sheet) fillAdditions(w *writer, cells []any, node links.Node, typical []links.Typical, blame *links.Blame) {
	const none = "-"
	partners, nics := slices.Repeat([]string{none}, s.fleet.Rails), slices.Repeat([]string{none}, s.fleet.Rails)
	for _, port := range node.Ports {
		rail, t := s.fleet.Ports[port].Rail, typical[port]
		if nic := s.fleet.Ports[port].Device; nic != "" {
			nics[rail] = nic
		}
		if t.Tried > 0 && t.From == port {
			partners[rail] = s.fleet.Ports[t.To].Host
		} else if t.Tried > 0 {
			partners[rail] = s.fleet.Ports[t.From].Host
		}
	}
	for i, names := range [][]string{partners, nics} {
		if !slices.ContainsFunc(names, func(name string) bool { return name != names[0] }) {
			names = names[:1]
		}
		cells[i] = human.Printable(strings.Join(names, ", "))
	}
	text, troubled := s.verdict(node, typical, blame)
	if cells[2] = human.Printable(text); troubled {
		cells[2] = styled(w.bad, cells[2])
	}
}

func twoDecimals(v float64) float64 { return math.Round(v*100) / 100 }
