package workbook

import (
	"cmp"
	"fmt"

	"github.com/xuri/excelize/v2"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
)

// A sheet is one series, at each size.
type sheet struct {
	*layout
	fleet    *links.Fleet
	points   []*links.Screening
	findings []record.Finding
	namesRun bool
}

// Rows and columns count from 1.
const (
	firstDataRow      = 4
	firstFigureColumn = 3
)

// figures counts the node's own and every GPU's.
func (s sheet) figures() int { return len(s.metrics) * (1 + s.fleet.Rails) }

func (s sheet) columns() int { return firstFigureColumn - 1 + s.figures() + len(additions) }

// A writer adds rows from the top, and keeps the first error. A string stays text, whatever it starts with.
type writer struct {
	stream *excelize.StreamWriter
	styles
	rows int
	err  error
}

func (w *writer) keep(err error) { w.err = cmp.Or(w.err, err) }

func cellName(column, row int, absolute ...bool) string {
	name, _ := excelize.CoordinatesToCellName(column, row, absolute...) // TooLarge keeps both in range
	return name
}

func (w *writer) row(cells []any, options ...excelize.RowOpts) {
	w.rows++
	w.keep(w.stream.SetRow(cellName(1, w.rows), cells, options...))
}

func (w *writer) merge(column, row, columns, rows int) {
	if columns*rows > 1 {
		w.keep(w.stream.MergeCell(cellName(column, row), cellName(column+columns-1, row+rows-1)))
	}
}

func styled(style int, value any) excelize.Cell { return excelize.Cell{StyleID: style, Value: value} }

func (s sheet) write(file *excelize.File, name string, styles styles) error {
	// The stream takes the chart with it when it is flushed.
	averages := firstDataRow + len(s.fleet.Nodes)*len(s.points)
	if err := file.AddChart(name, cellName(1, averages+len(s.points)+3), s.chart(name, averages)); err != nil {
		return err
	}
	stream, err := file.NewStreamWriter(name)
	if err != nil {
		return err
	}
	w := &writer{stream: stream, styles: styles}
	s.writeHeadings(w)
	s.writeBlocks(w)
	w.row(nil)
	w.row([]any{choice})
	return cmp.Or(w.err, stream.Flush())
}

const choice = "A GPU's figures are those of its median measurement, sent or received, in any round before the retests; of the middle two, the slower. " +
	"An empty cell was not measured, and is no part of a total or an average. fabric.csv has every measurement."

func (s sheet) writeHeadings(w *writer) {
	ours := s.columns() - len(additions) + 1
	w.keep(w.stream.SetColWidth(1, 1, 22))
	w.keep(w.stream.SetColWidth(2, ours-1, 10))
	w.keep(w.stream.SetColWidth(ours, s.columns()-1, 32))
	w.keep(w.stream.SetColWidth(s.columns(), s.columns(), 70))
	w.keep(w.stream.SetPanes(&excelize.Panes{Freeze: true, XSplit: 2, YSplit: 3, TopLeftCell: cellName(firstFigureColumn, firstDataRow), ActivePane: "bottomRight"}))
	w.row([]any{styled(w.title, s.title())}, excelize.RowOpts{Height: 48})
	w.merge(1, 1, ours-1, 1)

	var upper, lower []any
	add := func(heading string, names ...string) {
		if len(names) == 0 {
			w.merge(len(upper)+1, 2, 1, 2)
			upper, lower = append(upper, styled(w.heading, heading)), append(lower, nil)
			return
		}
		w.merge(len(upper)+1, 2, len(names), 1)
		upper = append(append(upper, styled(w.heading, heading)), make([]any, len(names)-1)...)
		for _, name := range names {
			lower = append(lower, styled(w.heading, name))
		}
	}
	add("Node IP")
	add("Msg Size")
	add(s.nodeHeading, s.names...)
	for rail := range s.fleet.Rails {
		if s.points[0].OnGPU() {
			add(fmt.Sprint("GPU ", rail), s.names...)
		} else {
			add(fmt.Sprint("Rail ", rail), s.names...)
		}
	}
	for _, heading := range additions {
		add(heading)
	}
	w.row(upper)
	w.row(lower)
}

func (s sheet) title() string {
	series := s.points[0].Series
	title := series.Name()
	switch {
	case series.DMABuf:
		title += ", DMA-BUF on"
	case series.Memory != "" || series.Labels != "":
		title += ", DMA-BUF off"
	}
	if series.Memory != "" {
		title += ", " + series.Memory + " memory"
	}
	if series.Labels != "" {
		title += " [" + series.Labels + "]"
	}
	if title += ": " + s.units; len(s.points[0].Steps) > 1 {
		title += "; each is its port's median"
	}
	if s.namesRun {
		title += " (" + s.fleet.Run.Name + ")"
	}
	return human.Printable(title)
}
