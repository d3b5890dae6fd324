package render

import (
	"fmt"
	"html/template"
	"math"
	"strings"

	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// chartSVG draws a chart for use inside the page.
func chartSVG(c view.Chart) template.HTML {
	if c.Heat != nil {
		return template.HTML(c.Heat.Inline())
	}
	return template.HTML(chart.Inline(c.Plot))
}

// histogramSVG draws counts on a log scale, so that one device shows beside eight thousand. A bar of only blamed devices is set off.
func histogramSVG(bins []view.Bin) template.HTML {
	const (
		pitch     = 4
		height    = 20
		minHeight = 6
	)
	total := 0
	for _, bin := range bins {
		total += bin.Count
	}
	var normal, blamed strings.Builder
	for i, bin := range bins {
		if bin.Count == 0 {
			continue
		}
		bars := &normal
		if bin.Blamed == bin.Count {
			bars = &blamed
		}
		length := minHeight + (height-minHeight)*math.Log(float64(bin.Count))/math.Log(float64(total+1))
		fmt.Fprintf(bars, "M%d %dv-%.0f", pitch*i+pitch/2, height, length)
	}
	const svg = `<svg class="histogram" viewBox="0 0 %d %d" aria-hidden="true"><path d="%s"/><path class="blamed" d="%s"/></svg>`
	return template.HTML(fmt.Sprintf(svg, pitch*len(bins), height, &normal, &blamed))
}
