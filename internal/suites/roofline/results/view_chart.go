package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const unsettledChartLegend = "A figure marked " + view.UnsettledMark + " did not settle."

// rooflinePanels are the panels of the exported chart.
func rooflinePanels(runs []record.Run) (panels []chart.Chart) {
	points := suppliedPoints(runs)
	if overlay := overlayChart(runs); !overlay.Empty() {
		panels = append(panels, overlay)
	}
	all := chartable(runs)
	for i, m := range all {
		c := m.chart(points)
		if len(panels) == view.MaxPanels-1 && i < len(all)-1 {
			c.Subtitle += fmt.Sprintf(" (report.html charts %s)", human.Plural(len(all)-1-i, "more device"))
			return append(panels, c)
		}
		panels = append(panels, c)
	}
	if c := pointsChart(points); len(panels) == 0 && !c.Empty() {
		panels = append(panels, c)
	}
	return panels
}

func chartable(runs []record.Run) []machine {
	return view.Filter(machines(runs), func(m machine) bool { return len(m.roofs) > 0 || slices.ContainsFunc(m.kernels, plottable) })
}

func (m machine) chart(points []record.Record) chart.Roofline {
	c := chart.Roofline{Title: "Roofline of " + human.Printable(m.name), Subtitle: human.Printable(m.subtitle())}
	if slices.ContainsFunc(m.roofs, view.Unsettled) {
		c.Subtitle = human.Join(". ", c.Subtitle, unsettledChartLegend)
	}
	addRoofs(&c, m.roofs, chart.Text)
	m.addRidges(&c, m.mainRoofs(), chart.Text)
	problems := m.problems()
	kernels := view.Distinct(problems, func(p problem) string { return p[0].Case })
	for _, family := range partition.By(problems, func(p problem) string { return familyName(p[0]) }) {
		for i, label := range m.familyLabels(family) {
			c.Problems = append(c.Problems, family[i].plot(label, chart.Series(slices.Index(kernels, family[i][0].Case))))
		}
	}
	addPoints(&c, points)
	for i, kernel := range kernels {
		c.Legend = append(c.Legend, chart.Key{Label: human.Printable(kernel), Ink: chart.Series(i)})
	}
	m.addGrouped(&c, len(kernels))
	return c
}

// overlayChart sets several runs side by side, with less of each so that it stays legible.
func overlayChart(runs []record.Run) (c chart.Roofline) {
	all := chartable(runs)
	if !view.SeveralRuns(runs) || len(all) < 2 {
		return c
	}
	c.Title, c.Subtitle = "Rooflines side by side", "Each device's main roofs, and the fastest case of each kernel (cold, if it has one)"
	if len(all) > chart.SeriesInks {
		c.Subtitle += fmt.Sprintf(" (the first %d of %d devices)", chart.SeriesInks, len(all))
		all = all[:chart.SeriesInks]
	}
	if slices.ContainsFunc(all, func(m machine) bool { return slices.ContainsFunc(m.roofs, view.Unsettled) }) {
		c.Subtitle += ". " + unsettledChartLegend
	}
	var keys []chart.Key
	for i, m := range all {
		// A letter tells devices apart where colour does not.
		ink, letter := chart.Series(i), fmt.Sprintf("%c: ", 'A'+i)
		var own chart.Roofline
		roofs := m.mainRoofs()
		m.addRidges(&own, roofs[:min(len(roofs), 1)], ink)
		if memory, ok := m.memoryRoof(); ok {
			roofs = append(roofs, memory)
		}
		addRoofs(&own, roofs, ink)
		for _, roof := range own.Compute {
			roof.Label = letter + roof.Label
			c.Compute = append(c.Compute, roof)
		}
		for _, roof := range own.Bandwidth {
			roof.Label = letter + roof.Label
			c.Bandwidth = append(c.Bandwidth, roof)
		}
		for _, ridge := range own.Ridges {
			ridge.Label = letter + "ridge " + human.Number(ridge.Intensity)
			c.Ridges = append(c.Ridges, ridge)
		}
		for _, kernel := range partition.By(m.problems(), func(p problem) string { return p[0].Case }) {
			// Cache roofs are not drawn here, so a case that ran from cache would float above its roof.
			if cold := view.Filter(kernel, func(p problem) bool { return p[0].Params.Text("cache") == "cold" }); len(cold) > 0 {
				kernel = cold
			}
			best := slices.MaxFunc(kernel, func(a, b problem) int { return cmp.Compare(a.speed(), b.speed()) })
			c.Problems = append(c.Problems, best.plot(letter+problemName(best[0]), ink))
		}
		keys = append(keys, chart.Key{Label: human.Printable(letter + human.Join(", ", m.name, m.model)), Ink: ink})
	}
	addPoints(&c, suppliedPoints(runs))
	c.Legend = append(c.Legend, keys...)
	return c
}

func pointsChart(points []record.Record) chart.Roofline {
	c := chart.Roofline{Title: "Your own kernels", Subtitle: "No roofs were measured"}
	addPoints(&c, points)
	return c
}

// mainRoofs are the first compute roof measured (f32 FMA), and the highest if that is another.
func (m machine) mainRoofs() []record.Record {
	compute := view.Filter(m.roofs, isCompute)
	if len(compute) == 0 {
		return nil
	}
	if top := slices.MaxFunc(compute, byRate); ceilingRate(top) > 1.5*ceilingRate(compute[0]) {
		return []record.Record{compute[0], top}
	}
	return compute[:1]
}

func byRate(a, b record.Record) int { return cmp.Compare(ceilingRate(a), ceilingRate(b)) }

func topRate(roofs []record.Record) float64 {
	if len(roofs) == 0 {
		return 0
	}
	return ceilingRate(slices.MaxFunc(roofs, byRate))
}

func roofLabel(name string, r record.Record) string {
	measured, _, _ := ceilingFigures(r)
	return human.Printable(human.Join(" ", name, measured))
}

// addRoofs gives a level's read, write and copy roofs one label, since they lie too close for three.
func addRoofs(c *chart.Roofline, roofs []record.Record, ink chart.Ink) {
	compute, bandwidth := view.Filter(roofs, isCompute), view.Filter(roofs, func(r record.Record) bool { return !isCompute(r) })
	for _, r := range compute {
		label := human.Join(" ", roofLabel(ceilingName(r), r), human.Printable(view.LabelTags(r)))
		c.Compute = append(c.Compute, chart.Roof{Label: label, Rate: ceilingRate(r), Meets: topRate(bandwidth), Ink: ink, Minor: sustained(r)})
	}
	for _, level := range partition.By(bandwidth, levelName) {
		slices.SortStableFunc(level, func(a, b record.Record) int { return byRate(b, a) })
		levelInk, first := ink, len(c.Bandwidth)
		if level[0].Params.Text("level") != dram {
			levelInk = chart.Muted
		}
		var rates []string
		for _, r := range level {
			minor := len(level) > 1 && r.Params.Text("traffic") != "read" // ridges lie on the read roof
			rates = append(rates, roofLabel(r.Params.Text("traffic"), r))
			c.Bandwidth = append(c.Bandwidth, chart.Roof{Rate: ceilingRate(r), Meets: topRate(compute), Ink: levelInk, Minor: minor})
		}
		c.Bandwidth[first].Label = human.Printable(human.Join(" ", levelName(level[0]), shareUnit(rates), allTags(level)))
	}
}

// shareUnit lists figures, naming a unit only where the next figure has another.
func shareUnit(figures []string) string {
	for i := range figures[1:] {
		cut := strings.LastIndex(figures[i], " ")
		if strings.HasSuffix(figures[i+1], figures[i][cut:]) {
			figures[i] = figures[i][:cut]
		}
	}
	return strings.Join(figures, ", ")
}

func allTags(records []record.Record) string {
	return strings.Join(view.Distinct(records, view.LabelTags), " ")
}

func (m machine) addRidges(c *chart.Roofline, compute []record.Record, ink chart.Ink) {
	for _, r := range compute {
		if ridge, ok := m.ridge(r); ok {
			label := human.Printable(unitName(r)) + " ridge " + human.Number(ridge)
			c.Ridges = append(c.Ridges, chart.Ridge{Label: label, Intensity: ridge, Rate: ceilingRate(r), Ink: ink})
		}
	}
}
