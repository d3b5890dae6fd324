package report

import (
	"encoding/json"
	"io"

	"ridgeline/internal/result"
)

// JSON writes every record and finding as one document. No list or map in it is null.
func JSON(w io.Writer, in Input) error {
	document := struct {
		Schema   int              `json:"schema"`
		Records  []result.Record  `json:"records"`
		Findings []result.Finding `json:"findings"`
	}{result.Schema, []result.Record{}, []result.Finding{}}
	for _, run := range in.Runs {
		for _, r := range run.Records {
			if r.Params == nil {
				r.Params = result.Params{}
			}
			r.Metrics = finiteMetrics(r.Metrics)
			document.Records = append(document.Records, r)
		}
	}
	for _, f := range in.Findings {
		f.At, f.Evidence = append([]result.Place{}, f.At...), append([]string{}, f.Evidence...)
		document.Findings = append(document.Findings, f)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// finiteMetrics leaves out what JSON cannot spell, such as the checksum of a matrix that holds inf.
func finiteMetrics(metrics map[string]float64) map[string]float64 {
	kept := make(map[string]float64, len(metrics))
	for name, v := range metrics {
		if finite(v) {
			kept[name] = v
		}
	}
	return kept
}
