package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/suites/fabric/results/switches"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// This file shows the fabric under load: its bisection bandwidth, its oversubscription, and what each leaf switch carried.

const (
	maxLeafRows = 32
	// maxLeafColumns is enough for 4,096 nodes in blocks.
	maxLeafColumns = 512
	// leastHostsToBisect is the fewest of which two halves say more than one link does.
	leastHostsToBisect = 4
)

// load analyses the headline point by itself. It returns nil where that says nothing of switches.
func (f fleet) load() *linkpeers.Load {
	point := links.Headline(f.Screened)
	if point == nil || point.IsLatency() || len(f.Nodes) < leastHostsToBisect {
		return nil
	}
	var records []record.Record
	for _, step := range f.Steps {
		if step.Point == point.Point {
			for _, l := range step.Links {
				records = append(records, *f.Record(l))
			}
		}
	}
	return linkpeers.AnalyseLinks(records, linkpeers.InputOf(f.Run)).Load
}

// bisectionTiles has the bisection bandwidth and the oversubscription, where the rounds show them.
func bisectionTiles(load *linkpeers.Load) []view.Tile {
	if load == nil || load.Bisection() == 0 {
		return nil
	}
	tiers := load.TierRates()
	example := load.Group.Example
	tile := view.Tile{
		Name: "bisection bandwidth", Value: human.SI(1e9*load.Bisection(), "bit/s"), Tags: example.Labels,
		Notes: []string{"the least that half of the nodes sent to the other half at once"},
	}
	if record.ParamsAs[Params](example).IsBidirectional() {
		tile.Notes = append(tile.Notes, "both directions summed")
	}
	ratio := view.Tile{Name: "oversubscription found", Value: ratioText(worstRatio(load, tiers)), Tags: example.Labels}
	for _, tier := range tiers {
		ratio.Notes = append(ratio.Notes, fmt.Sprintf("%s %s under load", withUnit(example, tier.Rate), tierName(tier.Tier)))
	}
	if tiers == nil {
		return []view.Tile{tile}
	}
	ratio.Notes = append(ratio.Notes, withUnit(example, load.UnloadedRate)+" with nothing shared")
	return []view.Tile{tile, ratio}
}

// leafSection shows what each leaf carried to and from the others.
func leafSection(load *linkpeers.Load) view.Section {
	if load == nil {
		return view.Section{}
	}
	leaves := partition.Filter(load.Leaves, func(leaf switches.GroupLoad) bool { return leaf.Share > 0 })
	if len(leaves) < 2 || load.Bisection() == 0 && leaves[0].Name == "" {
		return view.Section{}
	}
	subtitle := pointName(load.Group.Example) +
		". Each result is what a leaf's flows to and from other leaves got under load, as a share of its peers'."
	if slices.ContainsFunc(leaves, func(leaf switches.GroupLoad) bool { return leaf.Name == "" }) {
		subtitle += fmt.Sprintf(" Without --topology, %d neighbouring nodes on a rail are taken to share a leaf.", switches.BlockHosts)
	}
	return view.Section{Title: "By leaf", Subtitle: subtitle, Blocks: []view.Block{leafMaps(load, leaves), slowestLeaves(load, leaves)}}
}

// leafMaps has a row for each rail, and a column for each set of hosts.
func leafMaps(load *linkpeers.Load, leaves []switches.GroupLoad) view.Block {
	type cellID struct{ rail, hosts string }
	cells := map[cellID]chart.Cell{}
	var rails, columns []string
	slices.SortStableFunc(leaves, func(a, b switches.GroupLoad) int { return firstPosition(load, a) - firstPosition(load, b) })
	widest := widestLeaves(load, leaves)
	for _, leaf := range leaves {
		places := load.Places(leaf.Group)
		column := hostsOf(widest[places[0].Host])
		columns = append(columns, column)
		shade := view.ShadeOf(leaf.Share, view.DefaultShadeEdges)
		for _, rail := range partition.Keys(places, func(at record.Place) string { return at.Device }) {
			rails = append(rails, rail)
			tip := human.Join(", ", leaf.Name, view.Brief(hostsOf(places)), rail) + ": " + human.Percent(leaf.Share)
			if id := (cellID{rail, column}); shade >= cells[id].Shade {
				cells[id] = chart.Cell{Shade: shade, Tip: human.Printable(tip)}
			}
		}
	}
	rails = partition.Unique(rails)
	columns = partition.Unique(columns)
	if len(rails) > links.MaxRails || len(columns) > maxLeafColumns {
		return view.Block{Note: "There are too many leaves to draw."}
	}
	slices.SortFunc(rails, human.CompareNatural)
	heading := func(text string) chart.Heading {
		return chart.Heading{Text: human.Printable(fmt.Sprintf("%.24s", text))}
	}
	block := view.Block{Heading: "Leaves by rail"}
	for part := range slices.Chunk(columns, view.MaxHeatBlocks) {
		heat := chart.HeatMap{Rows: judge.Map(rails, heading), Columns: judge.Map(part, heading)}
		for _, rail := range rails {
			heat.Cells = append(heat.Cells, judge.Map(part, func(hosts string) chart.Cell { return cells[cellID{rail, hosts}] }))
		}
		if block.Maps == nil {
			heat.Legend = view.HeatLegend(view.DefaultShadeEdges)
		}
		block.Maps = append(block.Maps, view.NewHeatMap("Heat map of each leaf's uplinks", heat))
	}
	return block
}

// widestLeaves has, for each host, the ports of its leaf that has most. A leaf that lacks a port then shares a column with the other rails'.
func widestLeaves(load *linkpeers.Load, leaves []switches.GroupLoad) map[string][]record.Place {
	widest := map[string][]record.Place{}
	for _, leaf := range leaves {
		places := load.Places(leaf.Group)
		for _, at := range places {
			if len(places) > len(widest[at.Host]) {
				widest[at.Host] = places
			}
		}
	}
	return widest
}

func firstPosition(load *linkpeers.Load, leaf switches.GroupLoad) int {
	return slices.Min(judge.Map(leaf.Ports, func(port int32) int { return load.Ports[port].Position }))
}

func slowestLeaves(load *linkpeers.Load, leaves []switches.GroupLoad) view.Block {
	slices.SortStableFunc(leaves, func(a, b switches.GroupLoad) int { return cmp.Compare(a.Share, b.Share) })
	columns := []view.Column{
		{Name: "leaf"}, {Name: "nodes"}, {Name: "rails"},
		{Name: "most sent, Gbit/s", Right: true}, {Name: "uplinks cabled, Gbit/s", Right: true}, {Name: "share of peers'", Right: true},
	}
	var rows [][]view.Cell
	for _, leaf := range leaves[:min(len(leaves), maxLeafRows)] {
		places := load.Places(leaf.Group)
		var cabled string
		if known := load.Ports[leaf.Ports[0]].Leaf; known != nil && known.UplinkGBits > 0 {
			cabled = formatResult(known.UplinkGBits)
		}
		share := view.Cell{Text: human.Percent(leaf.Share)}
		if leaf.Share < 1-load.Tolerance {
			share.Tone = view.Caution
		}
		rows = append(rows, []view.Cell{
			{Text: cmp.Or(leaf.Name, "not known")}, {Text: view.Brief(hostsOf(places))}, {Text: railsOf(places)},
			{Text: formatResult(leaf.Peak)}, {Text: cabled}, share,
		})
	}
	note := view.CutNote(maxLeafRows, len(leaves), "leaves")
	return view.Block{Heading: "The slowest leaves", Note: note, Table: view.NewTable(columns, rows)}
}
