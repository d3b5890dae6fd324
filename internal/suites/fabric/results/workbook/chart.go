package workbook

import (
	"fmt"

	"github.com/xuri/excelize/v2"

	"ridgeline/internal/human"
)

// chart draws the Cluster Avg block, which starts at firstRow.
func (s sheet) chart(name string, firstRow int) *excelize.Chart {
	column := func(column int) string {
		return fmt.Sprintf("'%s'!%s:%s", name, cellName(column, firstRow, true), cellName(column, firstRow+len(s.points)-1, true))
	}
	words := func(text string) excelize.ChartTitle {
		return excelize.ChartTitle{Paragraph: []excelize.RichTextRun{{Text: human.Printable(text)}}}
	}
	series, varied, zero := s.points[0].Series, false, 0.0
	title := series.Name()
	if series.Labels != "" {
		title += " [" + series.Labels + "]"
	}
	ticks := excelize.Font{Color: "404040"} // the usual colour is that of the grid
	return &excelize.Chart{
		Type: excelize.Col, Dimension: excelize.ChartDimension{Width: 1200, Height: 720}, VaryColors: &varied,
		Title: words(title), Legend: excelize.ChartLegend{Position: "none"},
		XAxis: excelize.ChartAxis{Font: ticks, Title: words("Message size, bytes")},
		YAxis: excelize.ChartAxis{Font: ticks, Title: words(s.axis), MajorGridLines: true, Minimum: &zero},
		Series: []excelize.ChartSeries{{
			Name: fmt.Sprintf("'%s'!%s", name, cellName(firstFigureColumn+s.main, 3, true)), Categories: column(2), Values: column(firstFigureColumn + s.main),
		}},
	}
}
