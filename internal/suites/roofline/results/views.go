package results

import (
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Views show the records.
var Views = view.Suite{
	Suite:    Suite,
	Rows:     view.Stateless(listRows),
	Summary:  summarise,
	Page:     page,
	Sheet:    &rooflineSheet,
	NodeRate: view.NodeRate{Case: "gemm", Metric: record.GFLOPs, Label: "best gemm", Format: view.FLOPRate},
	Ranking:  &view.Ranking{Metric: rankedMetric, Name: rankedName},
}

func page(in view.Input) view.Page {
	chosen := in.SelectDevices(record.Roofline, record.GroupedGEMM)
	return view.Page{Sections: chosen.Sections(sections(chosen)), Images: rooflinePanels(chosen.Runs)}
}

func caseName(r record.Record) string { return view.DefaultCaseName(r) }

// rankedMetric compares devices by bandwidth, but for a GEMM and for what moves no bytes.
func rankedMetric(r *record.Record) string {
	if r.Case != "gemm" && r.Metrics[record.GBytes] > 0 {
		return record.GBytes
	}
	return record.GFLOPs
}

func rankedName(r record.Record) string {
	if isCeiling(r) {
		return human.Join(", ", ceilingName(r)+" ceiling", view.ThreadsText(r))
	}
	return human.Join(", ", problemName(r)+" "+r.Impl, r.Params.Text("cache"), view.ThreadsText(r))
}
