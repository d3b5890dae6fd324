package render

import (
	"fmt"
	"html/template"

	"ridgeline/internal/view/chart"
)

// usualEdges are the shares of the median below which a figure takes the next shade.
var usualEdges = []float64{usualShare, 0.75, 0.5}

// usualShare is the least of the median that is not set off, unless the run has its own tolerance.
const usualShare = 0.9

// mostBlocks along a side keeps a cell large enough to see.
const mostBlocks = 64

func shadeOf(share float64, edges []float64) chart.Shade {
	shade := chart.Usual
	for _, edge := range edges {
		if share < edge {
			shade++
		}
	}
	return shade
}

func heatLegend(edges []float64) []chart.Swatch {
	swatch := func(shade chart.Shade, format string, args ...any) chart.Swatch {
		return chart.Swatch{Cell: chart.Cell{Shade: shade}, Label: fmt.Sprintf(format, args...)}
	}
	usual, low, lower := 100*edges[0], 100*edges[1], 100*edges[2]
	return []chart.Swatch{
		swatch(chart.Usual, "%.3g%% or more", usual), swatch(chart.Low, "%.3g to %.3g%%", low, usual), swatch(chart.Lower, "%.3g to %.3g%%", lower, low),
		swatch(chart.Lowest, "under %.3g%%", lower), swatch(chart.Broken, "error"), swatch(chart.Blank, "not tested"),
	}
}

func heatFigure(description string, h chart.Heat) figure {
	return figure{description, template.HTML(h.Inline())}
}

func cellGrid[T any](rows, columns int) [][]T {
	cells := make([][]T, rows)
	for i := range cells {
		cells[i] = make([]T, columns)
	}
	return cells
}
