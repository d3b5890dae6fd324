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
	chartTitle := func(text string) excelize.ChartTitle {
		return excelize.ChartTitle{Paragraph: []excelize.RichTextRun{{Text: human.Printable(text)}}}
	}
	series := s.points[0].Series
	title := series.Name()
	if series.Labels != "" {
		title += " [" + series.Labels + "]"
	}
	ticks := excelize.Font{Color: "404040"} // the default colour is that of the grid
	return &excelize.Chart{
		Type:       excelize.Col,
		Dimension:  excelize.ChartDimension{Width: 1200, Height: 720},
		VaryColors: new(false),
		Title:      chartTitle(title),
		Legend:     excelize.ChartLegend{Position: "none"},
		XAxis:      excelize.ChartAxis{Font: ticks, Title: chartTitle("Message size, bytes")},
		YAxis:      excelize.ChartAxis{Font: ticks, Title: chartTitle(s.axis), MajorGridLines: true, Minimum: new(0.0)},
		Series: []excelize.ChartSeries{{
			Name:       fmt.Sprintf("'%s'!%s", name, cellName(firstMetricColumn+s.main, 3, true)),
			Categories: column(2),
			Values:     column(firstMetricColumn + s.main),
		}},
	}
}
