package render

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

const kernelsNote = "Each kernel is held to the roof that matches its type and traffic. " +
	"Speed-ups come from interleaved samples, so they can differ from the ratio of two times."

func (roofline) articles(chosen selection) (articles []article) {
	runs := chosen.runs
	all, points := machines(runs), suppliedPoints(runs)
	if overlay := overlayChart(runs); !overlay.Empty() {
		articles = append(articles, article{Title: "Side by side", Parts: []part{{Chart: newFigure("Rooflines of every run, overlaid", overlay)}}})
	}
	charted := len(articles) > 0
	for _, m := range all {
		a := article{Title: m.name, Subtitle: m.subtitle(), Parts: []part{{Tiles: m.headlines()}}}
		if c := m.chart(points); !m.chart(nil).Empty() {
			a.Parts[0].Chart, charted = newFigure("Roofline of "+m.name+". The tables below give its figures.", c), true
		}
		for _, kernels := range mostThreadsFirst(m.kernels) {
			heading := human.Join(", ", "Kernels", threadsText(kernels[0]))
			a.Parts = append(a.Parts, part{Heading: heading, Table: kernelGrid(kernels)})
		}
		if len(m.kernels) > 0 {
			a.Parts[1].Note = human.Join(" ", m.reach(), kernelsNote)
			if slices.ContainsFunc(m.kernels, unsettled) {
				a.Parts[1].Note += " A time marked " + unsettledLegend
			}
		}
		if sweeps := m.sweeps(); len(sweeps) > 0 {
			a.Parts = append(a.Parts, part{Heading: "Sweeps", SmallCharts: sweeps})
		}
		for _, ceilings := range mostThreadsFirst(m.ceilings) {
			a.Parts = append(a.Parts, part{Heading: human.Join(", ", "Ceilings", threadsText(ceilings[0])), Table: ceilingGrid(ceilings)})
		}
		articles = append(articles, chosen.introduce(a, m.runDevice))
	}
	if len(points) > 0 {
		p := part{Table: kernelGrid(points)}
		if c := pointsChart(points); !charted && !c.Empty() {
			p.Chart = newFigure(c.Title, c)
		}
		articles = append(articles, article{Title: "Your own kernels", Subtitle: "Given on the command line. Ridgeline neither timed nor checked them.", Parts: []part{p}})
	}
	return articles
}

// mostThreadsFirst leads with the table that the chart shows.
func mostThreadsFirst(records []record.Record) [][]record.Record {
	groups := partition.By(records, threads)
	slices.SortFunc(groups, func(a, b []record.Record) int { return cmp.Compare(threads(b[0]), threads(a[0])) })
	return groups
}

func kernelGrid(kernels []record.Record) *grid {
	g := &grid{Columns: []column{
		{Name: "Kernel"}, {Name: "Version"}, {Name: "Time", Right: true}, {Name: "Speed", Right: true},
		{Name: "Of roof", Right: true}, {Name: "Speed-up", Right: true}, {Name: "What limits it"},
	}}
	for i, r := range kernels {
		problem := cell{Text: problemName(r), Tone: strong, Under: conditions(r), Prose: true}
		continues := i > 0 && problemKey(r) == problemKey(kernels[i-1])
		if continues {
			problem = cell{}
		}
		share, _ := metric(r, record.RoofFraction)
		g.add(r, continues, []cell{problem, {Text: r.Impl, Under: r.Variant, Tags: r.Labels}}, []cell{
			timeCell(r),
			{Text: shown(r, record.GFLOPs, flopRate), Under: shown(r, record.GBytes, byteRate)},
			{Text: human.Join(" ", shown(r, record.RoofFraction, human.Percent), boundName(r)), Share: min(max(share, 0), 1)},
			speedupCell(r),
			{Text: r.Details[record.DetailLimit], Under: smallPrint(r), Prose: true},
		})
	}
	return g
}

// margin is the wider side of a metric's interval.
func margin(r record.Record, name string) string {
	low, hasLow := ratio(r, name+"_low", name)
	high, hasHigh := ratio(r, name+"_high", name)
	if !hasLow || !hasHigh {
		return ""
	}
	return "±" + human.Percent(max(1-low, high-1))
}

func timeCell(r record.Record) cell {
	return cell{Text: marked(r, shown(r, record.TimeUS, human.Microseconds)), Under: margin(r, record.TimeUS)}
}

func speedupCell(r record.Record) cell {
	over := func(name, other string) string {
		return around("", shown(r, name, times), " "+human.Join(" ", other, margin(r, name)))
	}
	return cell{Text: over(record.SpeedupOverBaseline, baseline), Under: over(record.SpeedupOverVendor, vendor)}
}

func smallPrint(r record.Record) string {
	regime := ""
	if r.Details[record.DetailRegime] == record.Sustained {
		regime = "held to the sustained roof"
	}
	return human.Join(" · ",
		modelled(r),
		around("with transfers ", shown(r, record.TimeWithTransfersUS, human.Microseconds), ""),
		sensors(r), regime,
		shown(r, record.RelError, func(v float64) string { return fmt.Sprintf("relative error %.2g", v) }))
}

func ceilingGrid(ceilings []record.Record) *grid {
	g := &grid{Columns: []column{
		{Name: "Roof"}, {Name: "Measured", Right: true}, {Name: "Theoretical", Right: true}, {Name: "Share", Right: true}, {Name: "How it ran"},
	}}
	for _, r := range ceilings {
		measured, theoretical, share := ceilingFigures(r)
		g.add(r, false, []cell{{Text: ceilingName(r), Tags: r.Labels}}, []cell{
			{Text: measured, Tone: strong}, {Text: theoretical}, {Text: share},
			{Text: human.Join(" · ", r.Variant, margin(r, record.TimeUS), sensors(r)), Prose: true},
		})
	}
	return g
}
