package render

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

const (
	mostSpreadRows = 200
	mostSlowest    = 8
	// A histogram's bars are shares of the median, from leftmostShare up. Those at its ends take whatever lies beyond.
	leftmostShare, shareStep, histogramBars = 0.4, 0.02, 41
)

func (c *cohort) title() string {
	return fmt.Sprintf("%s across %d × %s%s", suiteTitle(c.suite), len(c.devices), c.model, c.suffix)
}

func (s *scatter) name() string {
	switch r := *s.like; {
	case r.Suite == record.GroupedGEMM:
		return human.Join(" ", r.GroupedShape(), contenderName(r), r.Case)
	case r.Suite == record.Distance:
		return stepName(r) + around(", node ", r.Params.Text(record.ParamMemoryNode), "")
	case isCeiling(r):
		return human.Join(", ", ceilingName(r)+" ceiling", threadsText(r))
	default:
		return human.Join(", ", problemName(r)+" "+r.Impl, r.Params.Text("cache"), threadsText(r))
	}
}

func (s *scatter) figure(rate float64) string {
	if s.metric == record.GFLOPs {
		return flopRate(rate)
	}
	return byteRate(rate)
}

func (d *standingDevice) cell() cell {
	if d.blamed {
		return cell{Text: placeName(d.at), Tone: bad}
	}
	return cell{Text: placeName(d.at)}
}

// headline names the devices that findings blame, or failing that the slowest.
func (c *cohort) headline() string {
	devices := c.measured()
	words := func(d *standingDevice) string {
		return fmt.Sprintf("%s at %s", placeName(d.at), human.Percent(d.worst))
	}
	named := distinct(filter(devices, func(d *standingDevice) bool { return d.blamed }), words)
	text, whose := around("Named in findings, with their worst case's share of the median: ", firstFew(named), "."), "The"
	if named != nil {
		whose = "Of the rest, the"
	}
	if i := slices.IndexFunc(devices, func(d *standingDevice) bool { return !d.blamed }); i >= 0 {
		text = human.Join(" ", text, fmt.Sprintf("%s slowest is %s of the median (%s).", whose, words(devices[i]), devices[i].worstCase.name()))
	}
	missing := len(c.devices) - len(devices)
	return human.Join(" ", text, unlessZero(missing, human.Plural(missing, "device")+" gave no figure."), tagged(c.labels()))
}

func (c *cohort) labels() []string {
	var likes []record.Record
	for _, s := range c.spreads {
		likes = append(likes, *s.like)
	}
	return allLabels(likes)
}

func (c *cohort) article() article {
	var cases, slowest [][]cell
	for _, s := range c.spreads[:min(len(c.spreads), mostSpreadRows)] {
		low, high := s.readings[0], s.readings[len(s.readings)-1]
		cases = append(cases, []cell{
			{Text: s.name(), Prose: true}, {Text: fmt.Sprint(len(s.readings))}, {Text: s.figure(s.median()), Tone: strong}, {Text: s.figure(high.rate)},
			{Text: s.figure(low.rate)}, {Text: human.Percent(low.rate / s.median())}, low.device.cell(), {Drawing: s.histogram()},
		})
	}
	for i, d := range c.measured() {
		if i < mostSlowest || d.blamed && len(slowest) < mostFindings {
			slowest = append(slowest, []cell{d.cell(), {Text: human.Percent(d.mean)}, {Text: human.Percent(d.worst)}, {Text: d.worstCase.name(), Prose: true}})
		}
	}
	return article{Title: c.title(), Subtitle: c.headline(), Parts: []part{
		{Heading: "The slowest devices", Folded: !slices.ContainsFunc(c.devices, func(d *standingDevice) bool { return d.blamed }), Note: "Each rate is taken as a share of its case's median. Red is for a device that a finding names.", Table: newGrid([]column{
			{Name: "Device"}, {Name: "Mean share", Right: true}, {Name: "Worst share", Right: true}, {Name: "Worst case"},
		}, slowest)},
		{Heading: "Case by case", Folded: len(cases) > mostSlowest, Note: human.Join(" ", stopsAt(mostSpreadRows, len(c.spreads), "cases"),
			"A histogram runs from 40% to 120% of the median, with counts on a log scale. "+c.suite+".csv has every device."), Table: newGrid([]column{
			{Name: "Case"}, {Name: "Devices", Right: true}, {Name: "Median", Right: true}, {Name: "Fastest", Right: true},
			{Name: "Slowest", Right: true}, {Name: "Of median", Right: true}, {Name: "Slowest device"}, {Name: "Spread"},
		}, cases)},
	}}
}

// histogram counts on a log scale, so that one device shows beside eight thousand.
func (s *scatter) histogram() template.HTML {
	const pitch, height = 4, 20
	var counts [histogramBars]int
	var sound [histogramBars]bool
	for _, r := range s.readings {
		bar := int(min(max(math.Round((r.rate/s.median()-leftmostShare)/shareStep), 0), histogramBars-1))
		counts[bar]++
		sound[bar] = sound[bar] || !r.device.blamed
	}
	var usual, blamed strings.Builder
	for bar, count := range counts {
		path := &blamed
		if sound[bar] {
			path = &usual
		}
		if count > 0 {
			fmt.Fprintf(path, "M%d %dv-%.0f", pitch*bar+pitch/2, height, 6+(height-6)*math.Log(float64(count))/math.Log(float64(len(s.readings)+1)))
		}
	}
	return template.HTML(fmt.Sprintf(`<svg class="histogram" viewBox="0 0 %d %d" aria-hidden="true"><path d="%s"/><path class="blamed" d="%s"/></svg>`,
		pitch*histogramBars, height, &usual, &blamed))
}

func (t *terminal) spreads(cohorts []*cohort) {
	for _, c := range cohorts {
		if len(c.devices) >= fewestAlike && len(c.spreads) > 0 {
			t.heading(c.title())
			t.paragraph("  ", plain, c.headline())
		}
	}
}
