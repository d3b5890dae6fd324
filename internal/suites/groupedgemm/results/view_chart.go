package results

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const maxChartedShapes = 100

// recipeMarkers identify the recipes without colour.
var recipeMarkers = []chart.Shape{chart.Dot, chart.Square, chart.Ring}

// speedupChart plots speedups over bf16, with a row for each shape, a panel for each pass, and a series for each recipe.
func speedupChart(records []record.Record) chart.Ratios {
	c := chart.Ratios{
		Title:    "Speedup by shape",
		Subtitle: "Each shape is M,N,K,G. Bars are 95% intervals: one that crosses 1× shows no measurable difference.",
		XLabel:   "Time of the fastest bf16 path over the recipe's, casts included",
		Panels:   passes[:],
	}
	plotted := partition.Filter(records, func(r record.Record) bool {
		speedup, _ := view.Metric(r, Speedup)
		return isQuantised(r) && chart.Plottable(speedup) && !view.IsTooNoisy(r, Speedup) && slices.Contains(c.Panels, r.Case)
	})
	for i, recipe := range partition.By(plotted, RecipeName) {
		label := human.Join(" ", RecipeName(recipe[0]), view.Tagged(view.AllLabels(recipe)))
		marker := recipeMarkers[i%len(recipeMarkers)]
		c.Series = append(c.Series, chart.Key{Label: human.Printable(label), Ink: chart.Series(i), Shape: marker})
	}
	shapes := partition.By(plotted, shapeKey)
	if len(shapes) > maxChartedShapes {
		shapes = shapes[:maxChartedShapes]
		c.Title += ": the first " + human.Plural(maxChartedShapes, "shape")
	}
	recipes := view.Distinct(plotted, RecipeName)
	for row, shape := range shapes {
		first := shape[0]
		c.Rows = append(c.Rows, human.Printable(human.Join("  ", paramsOf(first).Model, projectionName(first), ShapeText(first))))
		for _, r := range shape {
			point := chart.Ratio{Row: row, Panel: slices.Index(c.Panels, r.Case), Series: slices.Index(recipes, RecipeName(r))}
			point.Value, _ = view.Metric(r, Speedup)
			if low, high, _ := speedupInterval(r); chart.Plottable(low) && chart.Plottable(high) {
				point.Low = low
				point.High = high
			}
			c.Ratios = append(c.Ratios, point)
		}
	}
	return c
}
