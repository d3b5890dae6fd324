package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
)

// This file sums up the fabric: its median results, its caveats and its coverage.
// A point is one test at one message size and QP count, and a series is the points that differ only in size.

const maxHeadlines = 24

// summarise prints each run's headlines, caveats and coverage at the end of the terminal report.
func summarise(t *view.Text, in view.Input) {
	all := fleets(in)
	for _, f := range all {
		headlines := append(f.headlines(), bisectionTiles(f.load())...)
		caveats := f.caveats()
		if len(headlines)+len(caveats) > 0 {
			t.Heading("Fabric" + f.suffix + view.WrapUnlessEmpty(" [", strings.Join(f.Labels, ", "), "]"))
		}
		for _, h := range headlines {
			t.Line(view.Cell{Text: "  " + h.Name + ": "}, view.Cell{Text: h.Value, Tone: view.Strong})
			t.Paragraph(view.Indent, view.Quiet, human.Join("; ", h.Notes...))
		}
		for _, caveat := range caveats {
			t.Paragraph("  ", view.Caution, caveat)
		}
		t.Heading("Coverage" + f.suffix)
		for _, fact := range f.coverageFacts() {
			t.Paragraph(fmt.Sprintf("  %-12s", fact.Name), view.Plain, fact.Value)
		}
	}
	_, leftOut := workbooks(all, nil)
	for _, note := range leftOut {
		t.Paragraph("  ", view.Quiet, note)
	}
}

// headlines returns a tile for each series, with the median at its links.Headline point.
func (f fleet) headlines() (tiles []view.Tile) {
	sweeps := f.Sweeps()
	for _, sweep := range sweeps[:min(len(sweeps), maxHeadlines)] {
		point := links.Headline(sweep)
		s := point.Spread()
		h := view.Tile{Name: point.Name(), Value: "no result", Tags: f.Record(point.Steps[0].Links[0]).Labels}
		if s.Measured > 0 {
			h.Value = valueWithUnit(point.Series, s.Median)
			h.Notes = []string{
				human.Join(", ", fmt.Sprintf("median of %d", s.Measured), againstCeiling(s)),
				view.UnlessZero(s.Measured-1, "from "+formatResult(s.Min)+" to "+formatResult(s.Max)),
				view.UnlessZero(s.Gated, "threshold ") + thresholdCell(point.Series, s).Text,
			}
		}
		if s.Measured < s.Links() {
			h.Notes = append(h.Notes, fmt.Sprintf("%d without a result", s.Links()-s.Measured))
		}
		tiles = append(tiles, h)
	}
	return tiles
}

// againstCeiling gives the median as a percentage of the ceiling, or "" where there is none.
func againstCeiling(s links.Spread) string {
	if s.Ceiling == 0 {
		return ""
	}
	return fmt.Sprintf("%s of the %s Gbit/s ceiling", human.Percent(s.Median/s.Ceiling), human.Number(s.Ceiling))
}

var labelMeanings = map[string]string{
	record.LabelSimulated:    "These results are simulated, and say nothing of any hardware.",
	record.LabelSoftwareRDMA: "RDMA ran in software, so these results are not those of an RDMA NIC.",
	record.LabelUnverified:   "Nothing checked the data of the results that are labelled unverified.",
	record.LabelTCP:          "The links were measured over TCP, so RDMA was not tested.",
	record.LabelHostMemory:   "Buffers were in host memory, so no path from a GPU to a NIC was tested.",
}

// caveats lists what a reader must know before trusting the results.
func (f fleet) caveats() []string {
	caveats := view.Distinct(f.Labels, func(label string) string { return labelMeanings[label] })
	if m := f.Run.Manifest; m != nil {
		repeats := view.WrapUnlessEmpty("This run repeats what failed in ", m.Parent, ", and says nothing of the rest.")
		caveats = append(caveats, m.Expectations.UngatedReason, repeats)
	}
	return slices.DeleteFunc(caveats, func(caveat string) bool { return caveat == "" })
}

// coverageFacts describes what the run measured, and what it did not.
func (f fleet) coverageFacts() []view.Fact {
	c := f.Coverage()
	ports := fmt.Sprintf("%d of %d measured", c.Ports, len(f.Ports)) + view.UnlessZero(c.LeftOut, fmt.Sprintf(", and %d left out", c.LeftOut))
	nodePairs := fmt.Sprintf("%d of %d possible (%s)", c.Pairs, c.PossiblePairs, coveredShare(c.Pairs, c.PossiblePairs))
	schedule := human.Join(", ",
		view.UnlessZero(c.Rounds, human.Plural(c.Rounds, "round")),
		human.Plural(len(f.Screened), "point"),
		human.Plural(c.Retests, "retest"))
	pairs := func(n int, how string) string { return view.UnlessZero(n, human.Plural(n, "pair")+" "+how) }
	directions := human.Join(", ",
		pairs(c.EachWay, "each way by itself"),
		pairs(c.OneWay, "one way only"),
		pairs(c.Sums, "with both summed, which can hide a one-way fault"))
	return view.KnownFacts([]view.Fact{
		{Name: "nodes", Value: fmt.Sprintf("%d of %d measured", len(f.Nodes)-len(c.UntestedNodes), len(f.Nodes))},
		{Name: "ports", Value: view.UnlessZero(len(f.Ports)+c.LeftOut, ports)},
		{Name: "node pairs", Value: view.UnlessZero(c.PossiblePairs, nodePairs)},
		{Name: "schedule", Value: view.UnlessZero(len(f.Steps), schedule)},
		{Name: "directions", Value: directions},
		{Name: "not tested", Value: f.untested(c)},
	})
}

// coveredShare formats part as a percentage of whole. It never rounds up to 100%.
func coveredShare(part, whole int) string {
	if share := float64(part) / float64(max(whole, 1)); part == whole || share < 0.99 {
		return human.Percent(share)
	}
	return "99%"
}

func (f fleet) untested(c links.Coverage) string {
	if c.Links == 0 {
		return "every link: none has a result"
	}
	var parts []string
	if len(c.UntestedNodes) > 0 {
		parts = append(parts, view.HostList(c.UntestedNodes))
	}
	untestedPairs := c.PossiblePairs - c.Pairs
	parts = append(parts, view.PlaceList(c.UntestedPorts), view.UnlessZero(untestedPairs, human.Plural(untestedPairs, "node pair")))
	if f.Rails > 1 && !c.AcrossRails {
		parts = append(parts, "traffic from one rail to another")
	}
	return human.Join("; ", parts...)
}
