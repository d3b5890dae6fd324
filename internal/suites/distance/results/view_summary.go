package results

import "ridgeline/internal/view"

// summarise writes the terminal's summary: each run's hierarchy, and then the rankings of large fleets.
func summarise(t *view.Text, in view.Input) {
	for _, h := range hierarchies(in) {
		for _, levels := range h.levelsByGroup() {
			group := levels[0].group
			t.Heading("The cost of distance, " + h.groupName(group) + h.suffix)
			t.Table(hierarchyColumns, summaryRows(levels))
			if group != betweenNodes {
				summariseSweeps(t, h.groups[group])
			}
		}
		if len(h.levels) > 0 {
			t.Line()
			t.Paragraph("  ", view.Quiet, hierarchyLegend)
		}
		t.Paragraph("  ", view.Strong, h.headline())
		t.Paragraph("  ", view.Bad, h.wrongResultsNote())
	}
	t.ModelGroups(largeModelGroups(in))
}

// summaryRows puts each level's labels in its name, since the terminal does not show a cell's tags.
func summaryRows(levels []*level) (rows [][]view.Cell) {
	for _, l := range levels {
		cells := l.cells()
		cells[nameColumn].Text = l.taggedName()
		rows = append(rows, cells)
	}
	return rows
}

// summariseSweeps writes a sentence for what each of a model's sweeps showed.
func summariseSweeps(t *view.Text, g modelGroup) {
	for _, warning := range g.cacheSizeWarnings() {
		t.Paragraph("  ", view.Caution, warning)
	}
	for _, note := range g.worstSlowdownNotes() {
		t.Paragraph("  ", view.Plain, note)
	}
	for _, fact := range g.crossoverFacts() {
		t.Paragraph("  ", view.Plain, fact.Name+": "+fact.Value)
	}
}
