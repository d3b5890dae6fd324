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

const mostHeadlines = 24

func summarise(t *view.Text, in view.Input) {
	all := fleets(in)
	for _, f := range all {
		headlines, remarks := f.headlines(), f.remarks()
		if len(headlines)+len(remarks) > 0 {
			t.Heading("Fabric" + f.suffix + view.Around(" [", strings.Join(f.Labels, ", "), "]"))
		}
		for _, h := range headlines {
			t.Line(view.Cell{Text: "  " + h.Name + ": "}, view.Cell{Text: h.Value, Tone: view.Strong})
			t.Paragraph(view.Indent, view.Quiet, human.Join("; ", h.Notes...))
		}
		for _, remark := range remarks {
			t.Paragraph("  ", view.Caution, remark)
		}
		t.Heading("Coverage" + f.suffix)
		for _, fact := range f.coverage(f.Coverage()) {
			t.Paragraph(fmt.Sprintf("  %-12s", fact.Name), view.Plain, fact.Value)
		}
	}
	_, leftOut := workbooks(all, nil)
	for _, note := range leftOut {
		t.Paragraph("  ", view.Quiet, note)
	}
}

// headlines has one point of each series.
func (f fleet) headlines() (tiles []view.Tile) {
	sweeps := f.Sweeps()
	for _, sweep := range sweeps[:min(len(sweeps), mostHeadlines)] {
		point := links.Headline(sweep)
		s := point.Spread()
		h := view.Tile{Name: point.Name(), Value: "no figure", Tags: f.Record(point.Steps[0].Links[0]).Labels}
		if s.Measured > 0 {
			h.Value = valueWithUnit(point.Series, s.Median)
			h.Notes = []string{
				human.Join(", ", fmt.Sprintf("median of %d", s.Measured), againstCeiling(s)),
				view.UnlessZero(s.Measured-1, "from "+linkFigure(s.Min)+" to "+linkFigure(s.Max)),
				view.UnlessZero(s.Gated, "threshold ") + gateCell(point.Series, s).Text,
			}
		}
		if s.Measured < s.Links() {
			h.Notes = append(h.Notes, fmt.Sprintf("%d without a figure", s.Links()-s.Measured))
		}
		tiles = append(tiles, h)
	}
	return tiles
}

func againstCeiling(s links.Spread) string {
	if s.Ceiling == 0 {
		return ""
	}
	return fmt.Sprintf("%s of the %s Gbit/s ceiling", human.Percent(s.Median/s.Ceiling), human.Number(s.Ceiling))
}

var labelMeanings = map[string]string{
	record.LabelSimulated:    "These figures are simulated, and say nothing of any hardware.",
	record.LabelSoftwareRDMA: "RDMA ran in software, so these figures are not those of an RDMA NIC.",
	record.LabelTCP:          "The links were measured over TCP, so RDMA was not tested.",
	record.LabelHostMemory:   "Buffers were in host memory, so no path from a GPU to a NIC was tested.",
}

// remarks are what the figures must not be read without.
func (f fleet) remarks() []string {
	remarks := view.Distinct(f.Labels, func(label string) string { return labelMeanings[label] })
	if m := f.Run.Manifest; m != nil {
		remarks = append(remarks, m.Expectations.Ungated, view.Around("This run repeats what failed in ", m.Parent, ", and says nothing of the rest."))
	}
	return slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" })
}

func (f fleet) coverage(c links.Coverage) []view.Fact {
	pairs := func(n int, how string) string { return view.UnlessZero(n, human.Plural(n, "pair")+" "+how) }
	return view.KnownFacts([]view.Fact{
		{Name: "nodes", Value: fmt.Sprintf("%d of %d measured", len(f.Nodes)-len(c.UntestedNodes), len(f.Nodes))},
		{Name: "ports", Value: view.UnlessZero(len(f.Ports)+c.LeftOut,
			fmt.Sprintf("%d of %d measured", c.Ports, len(f.Ports))+view.UnlessZero(c.LeftOut, fmt.Sprintf(", and %d left out", c.LeftOut)))},
		{Name: "node pairs", Value: view.UnlessZero(c.PossiblePairs,
			fmt.Sprintf("%d of %d possible (%s)", c.Pairs, c.PossiblePairs, coveredShare(c.Pairs, c.PossiblePairs)))},
		{Name: "schedule", Value: view.UnlessZero(len(f.Steps), human.Join(", ",
			view.UnlessZero(c.Rounds, human.Plural(c.Rounds, "round")), human.Plural(len(f.Screened), "point"), human.Plural(c.Retests, "retest")))},
		{Name: "directions", Value: human.Join(", ",
			pairs(c.EachWay, "each way by itself"), pairs(c.OneWay, "one way only"), pairs(c.Sums, "with both summed, which can hide a one-way fault"))},
		{Name: "not tested", Value: f.untested(c)},
	})
}

// coveredShare never rounds up to the whole.
func coveredShare(part, whole int) string {
	if share := float64(part) / float64(max(whole, 1)); part == whole || share < 0.99 {
		return human.Percent(share)
	}
	return "99%"
}

func (f fleet) untested(c links.Coverage) string {
	if c.Links == 0 {
		return "every link: none has a figure"
	}
	var parts []string
	if len(c.UntestedNodes) > 0 {
		parts = append(parts, view.HostList(c.UntestedNodes))
	}
	parts = append(parts, view.PlaceList(c.UntestedPorts), view.UnlessZero(c.PossiblePairs-c.Pairs, human.Plural(c.PossiblePairs-c.Pairs, "node pair")))
	if f.Rails > 1 && !c.AcrossRails {
		parts = append(parts, "traffic from one rail to another")
	}
	return human.Join("; ", parts...)
}
