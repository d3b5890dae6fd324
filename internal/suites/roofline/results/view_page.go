package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

const kernelsNote = "Each kernel is compared with the roof that matches its type and traffic. " +
	"Speed-ups come from interleaved samples, so they can differ from the ratio of two times."

// pageSections returns the overlay of several runs, a section for each device, and one for the user's points.
func pageSections(selected view.Selection) (sections []view.Section) {
	points := userPoints(selected.Runs)
	hasChart := false
	if overlay := overlayChart(selected.Runs); !overlay.Empty() {
		block := view.Block{Chart: view.NewChart("Rooflines of every run, overlaid", overlay)}
		sections = append(sections, view.Section{Title: "Side by side", Blocks: []view.Block{block}})
		hasChart = true
	}
	for _, d := range resultsByDevice(selected.Runs) {
		overview := view.Block{Tiles: d.peakTiles()}
		if !d.chart(nil).Empty() {
			overview.Chart = view.NewChart("Roofline of "+d.name+". The tables below give its values.", d.chart(points))
			hasChart = true
		}
		blocks := []view.Block{overview}
		for _, s := range d.sideSweeps() {
			blocks = append(blocks, s.block())
		}
		section := view.Section{Title: d.name, Subtitle: d.subtitle(), Blocks: append(blocks, d.detailBlocks()...)}
		sections = append(sections, selected.Annotate(section, d.RunDevice))
	}
	if len(points) == 0 {
		return sections
	}
	block := view.Block{Table: kernelTable(points)}
	if c := userPointsChart(points); !c.Empty() && !hasChart {
		block.Chart = view.NewChart(c.Title, c)
	}
	return append(sections, view.Section{
		Title:    "Your own kernels",
		Subtitle: "Given on the command line. Ridgeline neither timed nor checked them.",
		Blocks:   []view.Block{block},
	})
}

// detailBlocks returns what follows a device's roofline: its kernels, its sweeps and its ceilings.
func (d deviceResults) detailBlocks() (blocks []view.Block) {
	for _, kernels := range byThreadCount(d.kernels) {
		heading := human.Join(", ", "Kernels", view.ThreadsText(kernels[0]))
		blocks = append(blocks, view.Block{Heading: heading, Table: kernelTable(kernels)})
	}
	if len(blocks) > 0 {
		blocks[0].Note = human.Join(" ", d.roofFractionRange(), kernelsNote)
		if slices.ContainsFunc(d.kernels, view.Unsettled) {
			blocks[0].Note += " A time marked " + view.UnsettledLegend
		}
	}
	if sweeps := d.sweepCharts(); len(sweeps) > 0 {
		blocks = append(blocks, view.Block{Heading: "Sweeps", SmallCharts: sweeps})
	}
	for _, ceilings := range byThreadCount(d.ceilings) {
		heading := human.Join(", ", "Ceilings", view.ThreadsText(ceilings[0]))
		blocks = append(blocks, view.Block{Heading: heading, Table: ceilingTable(ceilings)})
	}
	return blocks
}

// byThreadCount groups records by thread count. The largest is first, since that is the one that the chart shows.
func byThreadCount(records []record.Record) [][]record.Record {
	groups := partition.By(records, view.Threads)
	slices.SortFunc(groups, func(a, b []record.Record) int { return cmp.Compare(view.Threads(b[0]), view.Threads(a[0])) })
	return groups
}

// kernelTable has a row for each record. Only a problem's first row names it.
func kernelTable(kernels []record.Record) *view.Table {
	table := &view.Table{Columns: []view.Column{
		{Name: "Kernel"},
		{Name: "Version"},
		{Name: "Time", Right: true},
		{Name: "Speed", Right: true},
		{Name: "Of roof", Right: true},
		{Name: "Speed-up", Right: true},
		{Name: "What limits it"},
	}}
	for i, r := range kernels {
		continues := i > 0 && problemKey(r) == problemKey(kernels[i-1])
		var problemCell view.Cell
		if !continues {
			problemCell = view.Cell{Text: problemName(r), Tone: view.Strong, Under: otherParamsText(r), Prose: true}
		}
		implCell := view.Cell{Text: r.Impl, Under: r.Variant, Tags: r.Labels}
		fraction, _ := view.Metric(r, RoofFraction)
		table.AddRecord(r, continues, []view.Cell{problemCell, implCell}, []view.Cell{
			view.TimeCell(r),
			{Text: view.MetricText(r, record.GFLOPs, view.FLOPRate), Under: view.MetricText(r, record.GBytes, view.ByteRate)},
			{Text: human.Join(" ", roofFractionText(r), boundName(r)), Share: min(max(fraction, 0), 1)},
			speedupCell(r),
			{Text: r.Details[DetailLimit], Under: kernelDetailsText(r), Prose: true},
		})
	}
	return table
}

// speedupCell has a tuned kernel's speedup over the baseline, and under it that over the vendor's library.
func speedupCell(r record.Record) view.Cell {
	over := func(metric, impl string) string {
		if view.IsTooNoisy(r, metric) {
			return impl + ": " + record.TooNoisy
		}
		return view.WrapUnlessEmpty("", view.MetricText(r, metric, view.Times), " "+human.Join(" ", impl, view.Margin(r, metric)))
	}
	return view.Cell{Text: over(SpeedupOverBaseline, view.ImplBaseline), Under: over(record.SpeedupOverVendor, view.ImplVendor)}
}

// kernelDetailsText lists what is known of a kernel and has no column.
func kernelDetailsText(r record.Record) string {
	regime := ""
	if r.Details[DetailRegime] == Sustained {
		regime = "against the sustained roof"
	}
	transfers := view.WrapUnlessEmpty("with transfers ", view.MetricText(r, TimeWithTransfersUS, human.Microseconds), "")
	relError := view.MetricText(r, RelError, func(v float64) string { return fmt.Sprintf("relative error %.2g", v) })
	return human.Join(" · ", modelText(r), transfers, sensorsText(r), regime, relError)
}

func ceilingTable(ceilings []record.Record) *view.Table {
	table := &view.Table{Columns: []view.Column{
		{Name: "Roof"},
		{Name: "Measured", Right: true},
		{Name: "Theoretical", Right: true},
		{Name: "Share", Right: true},
		{Name: "How it ran"},
	}}
	for _, r := range ceilings {
		details := view.Cell{Text: human.Join(" · ", r.Variant, view.Margin(r, record.TimeUS), sensorsText(r)), Prose: true}
		table.AddRecord(r, false, []view.Cell{{Text: ceilingName(r), Tags: r.Labels}}, append(formatCeiling(r).cells(), details))
	}
	return table
}
