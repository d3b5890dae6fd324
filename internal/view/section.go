package view

import (
	"ridgeline/internal/partition"
	"ridgeline/internal/view/chart"
)

// A Section is a titled part of a suite's chapter of the page.
type Section struct {
	Title, Subtitle string
	Blocks          []Block
	// Leads puts its chapter before the other suites', unless the page AcceptsGPUs.
	Leads bool
	// Folded shows only the title until the reader opens it.
	Folded bool
}

// A Block shows whichever of its fields are set, in this order.
type Block struct {
	Heading, Note string
	// Folded shows only the heading until the reader opens it.
	Folded      bool
	Tiles       []Tile
	Chart       *Chart
	SmallCharts []Chart
	// WideCharts gives each of the SmallCharts more room.
	WideCharts bool
	Maps       []Chart
	Table      *Table
	Facts      []Fact
}

// A Tile is a summary card: one headline value with its name, and notes in small print.
type Tile struct {
	Name, Value string
	Notes, Tags []string
}

// A Fact is a name and its value.
type Fact struct {
	Name, Value string
	// Code marks a value that is a command to paste.
	Code bool
}

// KnownFacts drops the facts that have no value.
func KnownFacts(facts []Fact) []Fact {
	return partition.Filter(facts, func(f Fact) bool { return f.Value != "" })
}

// A Chart is either a plot or a heat map.
type Chart struct {
	// Description is the text that a screen reader reads in place of the picture.
	Description string
	Plot        chart.Chart
	Heat        *chart.HeatMap
}

// MaxPanels bounds the panels of one image. It is enough for a node's CPU and eight GPUs.
const MaxPanels = 12

// NewChart describes a plot.
func NewChart(description string, plot chart.Chart) *Chart {
	return &Chart{Description: description, Plot: plot}
}

// NewHeatMap describes a heat map.
func NewHeatMap(description string, heat chart.HeatMap) Chart {
	return Chart{Description: description, Heat: &heat}
}
