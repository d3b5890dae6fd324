package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Views show the records.
var Views = view.Suite{
	Suite:    Suite,
	Rows:     view.Stateless(listRows),
	Summary:  summarise,
	Page:     page,
	Sheet:    &distanceSheet,
	CaseName: caseName,
	NodeRate: view.NodeRate{Case: record.DRAM, Metric: record.GBytes, Label: "memory", Format: view.ByteRate},
	Ranking:  &view.Ranking{Metric: rankedMetric, Name: rankedName},
}

func page(in view.Input) (p view.Page) {
	for _, l := range ladders(in) {
		if c := l.chart(); len(c.Rungs) > 0 && len(p.Images) < view.MaxPanels {
			p.Images = append(p.Images, c)
		}
		p.Sections = append(p.Sections, l.articles()...)
	}
	p.Sections = append(p.Sections, view.Selection{Groups: largeModelGroups(in)}.Sections(nil)...)
	return p
}

// largeModelGroups are those with too many devices for the table of devices to list.
func largeModelGroups(in view.Input) (groups []*view.ModelGroup) {
	for _, run := range in.Runs {
		for _, group := range in.ModelGroups(run, record.Distance) {
			if len(group.Devices) > view.MaxPanels {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

func caseName(r record.Record) string {
	if r.Case == record.WholeDevice {
		return "the distance ladder"
	}
	return stepName(r)
}

// rankedMetric compares devices by the bandwidth of each level, and not by the sweeps.
func rankedMetric(r *record.Record) string {
	if !r.IsRung() {
		return ""
	}
	return record.GBytes
}

func rankedName(r record.Record) string {
	return stepName(r) + view.Around(", node ", r.Params.Text(record.ParamMemoryNode), "")
}
