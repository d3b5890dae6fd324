package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

const (
	// Up to mostChartedHosts nodes get charts of their own, and a larger fleet one set for each model.
	mostChartedHosts = 4
	// mostListed bounds a model's table.
	mostListed = 32
)

func burnArticles(in view.Input) (articles []view.Section) {
	blamed := in.BlamedPlaces()
	for _, run := range in.Runs {
		a := view.Section{Title: "Burn-in" + in.RunSuffix(run)}
		for _, devices := range burntByModel(run) {
			if first := slices.Concat(devices[0].loads, devices[0].windows); len(first) > 0 {
				a.Subtitle = "Every device at once" + view.Around(", for ", burnLength(*first[0]), "") + ": matrix products, then from the dashed line on, memory patterns. Rates include the checking of each result."
			}
			a.Blocks = append(a.Blocks, modelParts(devices, blamed)...)
		}
		if a.Blocks != nil {
			articles = append(articles, a)
		}
	}
	return articles
}

func modelParts(devices []*burnt, blamed map[record.Place]bool) []view.Block {
	parts := []view.Block{{Heading: groupTitle(devices), Note: unwatched(devices), Tiles: []view.Tile{loadTile(devices, record.BurnGEMM), loadTile(devices, record.BurnMemory)}}}
	notable := mostNotable(devices, blamed)
	switch hosts := partition.By(devices, func(b *burnt) string { return b.at.Host }); {
	case len(devices) <= chart.SeriesInks:
		parts[0].SmallCharts, parts[0].WideCharts = burnCharts(devices, nil, ""), true
	case len(hosts) <= mostChartedHosts && !slices.ContainsFunc(hosts, func(own []*burnt) bool { return len(own) > chart.SeriesInks }):
		for _, own := range hosts {
			parts = append(parts, view.Block{SmallCharts: burnCharts(own, nil, " on "+own[0].at.Host), WideCharts: true})
		}
	default:
		parts = append(parts, view.Block{
			Heading:     "Over time",
			Note:        "The band spans all the devices. The lines are their median, and a few with findings, the slowest and the hottest. burn-in.csv has every one.",
			SmallCharts: burnCharts(notable[:chart.SeriesInks/2+1], devices, ""), WideCharts: true,
		})
	}
	listed := view.Block{Table: burnGrid(devices[:min(len(devices), mostListed)])}
	if len(devices) > mostListed {
		listed = view.Block{Heading: "Devices", Folded: true, Note: fmt.Sprintf("%d of %d devices: those with findings, the hottest, then the slowest.", mostListed, len(devices)), Table: burnGrid(notable[:mostListed])}
	}
	return append(parts, listed)
}

// mostNotable puts those with findings first, then the hottest one, and then the rest from the slowest up.
func mostNotable(devices []*burnt, blamed map[record.Place]bool) []*burnt {
	rates, peaks := map[*burnt]float64{}, map[*burnt]float64{}
	for _, b := range devices {
		for _, r := range b.loads {
			if peaks[b] = max(peaks[b], r.Metrics[record.MaxTemperatureC]); r.Case == record.BurnGEMM {
				rates[b] = loadRate(*r)
			}
		}
	}
	hottest := slices.MaxFunc(devices, func(a, b *burnt) int { return cmp.Compare(peaks[a], peaks[b]) })
	tier := func(b *burnt) int {
		return slices.Index([]bool{blamed[b.at], b == hottest && peaks[b] > 0, true}, true)
	}
	return slices.SortedStableFunc(slices.Values(devices), func(a, b *burnt) int { return cmp.Or(tier(a)-tier(b), cmp.Compare(rates[a], rates[b])) })
}

func burnGrid(devices []*burnt) *view.Table {
	g := &view.Table{Columns: []view.Column{
		{Name: "Device"}, {Name: "Load"}, {Name: "Rate", Right: true}, {Name: "Results checked", Right: true},
		{Name: "Mean clock", Right: true}, {Name: "Mean power", Right: true}, {Name: "Peak temperature", Right: true}, {Name: "Notes"},
	}}
	for _, b := range devices {
		name := view.PlaceName(b.at)
		for i, r := range b.loads {
			notes := burnNotes(*r)
			if i == len(b.loads)-1 && b.settle != nil && b.settle.Status == record.OK {
				notes = human.Join("; ", notes, "then "+restText(*b.settle), view.WarningText(*b.settle))
			}
			g.AddRecord(*r, i > 0, []view.Cell{{Text: name}, {Text: loadName(*r), Under: r.Variant, Tags: r.Labels}}, append(burnFigures(*r), view.Cell{Text: notes, Prose: true}))
			name = ""
		}
	}
	return g
}
