package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// page has, for each run, the hierarchy and then a section for each model. The rankings of large fleets come last.
func page(in view.Input) (p view.Page) {
	for _, h := range hierarchies(in) {
		plot := h.chart()
		if len(plot.Levels) > 0 && len(p.Images) < view.MaxPanels {
			p.Images = append(p.Images, plot)
		}
		if len(h.levels) > 0 {
			p.Sections = append(p.Sections, h.overviewSection(plot))
		}
		for _, g := range h.groups {
			p.Sections = append(p.Sections, g.sections(h.suffix, view.AcceptsGPUs(in.Runs))...)
		}
	}
	p.Sections = append(p.Sections, view.Selection{Groups: largeModelGroups(in)}.Sections(nil)...)
	return p
}

// sections returns the section of one model. For the acceptance of GPUs, only their pairs and devices are open.
func (g modelGroup) sections(suffix string, acceptsGPUs bool) []view.Section {
	sweeps := slices.Concat(g.workingSetBlocks(), g.accessPatternBlocks())
	whole := view.Section{
		Title:  "Distances, " + g.name() + suffix,
		Blocks: slices.Concat(sweeps, g.pairBlocks(), g.unifiedBlocks(), g.deviceBlocks()),
		Folded: acceptsGPUs,
	}
	sections := []view.Section{whole}
	if acceptsGPUs && !view.OnCPU(g.records[0]) {
		sections = []view.Section{
			{Title: whole.Title, Blocks: slices.Concat(g.pairBlocks(), g.deviceBlocks())},
			{Title: "Sweeps, " + g.name() + suffix, Blocks: slices.Concat(sweeps, g.unifiedBlocks()), Folded: true},
		}
	}
	return partition.Filter(sections, func(s view.Section) bool { return len(s.Blocks) > 0 })
}

// overviewSection leads the page, with the hierarchy's chart and its table.
func (h hierarchy) overviewSection(plot chart.Hierarchy) view.Section {
	section := view.Section{
		Title:    "The cost of distance" + h.suffix,
		Subtitle: human.Join(" ", h.wrongResultsNote(), h.headline()),
		Leads:    true,
	}
	if len(plot.Levels) > 0 {
		const description = "Latency and bandwidth at each distance. The table below gives its values."
		section.Blocks = append(section.Blocks, view.Block{Chart: view.NewChart(description, plot)})
	}
	section.Blocks = append(section.Blocks, view.Block{
		Heading: "Step by step",
		Note:    human.Join(" ", hierarchyLegend, h.unplottedNote()),
		Table:   h.pageTable(),
	})
	return section
}

// unplottedNote counts the levels that are in the table but not in the chart, or is "".
func (h hierarchy) unplottedNote() string {
	plotted := h.plottedLevels()
	missing := partition.Filter(h.levels, func(l *level) bool {
		return !slices.ContainsFunc(plotted, func(shown *level) bool { return shown == l || shown.reverse == l })
	})
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("The chart lacks %s: it needs both results, and shows only the commonest model of CPU and of GPU.",
		human.Plural(len(missing), "step"))
}

// pageTable has all groups' levels in one table, with a further column for how each was measured.
func (h hierarchy) pageTable() *view.Table {
	columns := append(slices.Clone(hierarchyColumns), view.Column{Name: "what was timed, for latency; for bandwidth"})
	for i := range columns {
		columns[i].Name = view.Capitalised(columns[i].Name)
	}
	table := &view.Table{Columns: columns}
	for _, levels := range h.levelsByGroup() {
		heading := view.Cell{Text: view.Capitalised(h.groupName(levels[0].group)), Tone: view.Strong, Prose: true, Span: len(columns)}
		table.Rows = append(table.Rows, view.Row{Cells: []view.Cell{heading}})
		for _, l := range levels {
			cells := append(l.cells(), view.Cell{Text: l.method, Under: l.rangeText(), Prose: true})
			cells[nameColumn].Narrow = true
			cells[bandwidthColumn].Under = view.WrapUnlessEmpty("", siUnlessZero(l.oneThreadBandwidth, "B/s"), " for one thread")
			table.AddRow(false, cells)
		}
	}
	return table
}

// rangeText says what the level's medians are of, and gives the least and greatest bandwidth if they differ.
func (l *level) rangeText() string {
	if l.source == "" || l.bandwidth.Low == l.bandwidth.High {
		return l.source
	}
	least := human.SI(l.bandwidth.Low, "B/s") + view.WrapUnlessEmpty(" (", l.slowest, ")")
	return l.source + ", from " + least + " to " + human.SI(l.bandwidth.High, "B/s")
}
