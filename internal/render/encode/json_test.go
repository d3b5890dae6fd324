package encode

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func TestJSONJoinsRunsIntoOneIndentedDocument(t *testing.T) {
	r := record.Record{Suite: "a<b>", Params: record.Params{"size": 1}, Metrics: map[string]float64{"time_us": 0.5}}
	finding := record.Finding{Summary: "<", At: []record.Place{{Host: "n01"}}, Evidence: []string{}}
	for _, runs := range [][]record.Run{nil, {{}, {Records: []record.Record{r}}, {}, {Records: []record.Record{r, r}}}} {
		document := struct {
			Schema   int              `json:"schema"`
			Records  []record.Record  `json:"records"`
			Findings []record.Finding `json:"findings"`
		}{Schema: record.Schema, Records: []record.Record{}, Findings: []record.Finding{}}
		for _, run := range runs {
			document.Records = append(document.Records, run.Records...)
			document.Findings = append(document.Findings, finding)
		}
		want, _ := json.MarshalIndent(document, "", "  ")
		var got bytes.Buffer
		err := JSON(&got, runs, document.Findings)
		if err != nil || got.String() != string(want)+"\n" {
			t.Errorf("%v; got\n%s\nwant\n%s", err, &got, want)
		}
	}
}

func TestJSONHasNoNullsAndOnlyFiniteMetrics(t *testing.T) {
	metrics := map[string]float64{"kept": 1, "dropped_inf": math.Inf(-1), "dropped_nan": math.NaN()}
	run := record.Run{Records: []record.Record{{}, {Metrics: metrics}}}
	var out strings.Builder
	if err := JSON(&out, []record.Run{run}, []record.Finding{{}}); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	if strings.Contains(text, "null") || strings.Contains(text, "dropped") || !strings.Contains(text, `"kept": 1`) {
		t.Errorf("got %s", text)
	}
	if len(metrics) != 3 {
		t.Error("the record was changed")
	}
}
