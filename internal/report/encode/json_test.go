package encode

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

	"ridgeline/internal/result"
)

func TestJSONHasTheBytesOfEncodingJSON(t *testing.T) {
	full := result.Record{
		Schema: 1, Suite: "a<b>&", Case: "é\u2028\xff", Impl: "\"\\\n\x7f", At: result.Place{Host: "n01", Device: "mlx5_0"}, Peer: &result.Place{Host: "n02"},
		Params:  result.Params{"z": 1, "y": int64(-2), "x": 0.5, "w": true, "<": "text", "list": []any{1, map[string]any{"a": nil}}, "seed": uint64(1 << 63), "none": nil},
		Metrics: map[string]float64{"zero": 0, "minus": math.Copysign(0, -1), "tiny": 9e-7, "small": 1e-6, "large": 9e20, "huge": 1e21, "third": -1.0 / 3},
		Status:  result.Error, Reason: "why", Started: time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.FixedZone("", 3600)), Round: 1, Attempt: 2, Variant: "v",
		Labels: []string{"a", "b"}, Details: map[string]string{"b": "", "a": "c"}, Warnings: []string{"w"}, Ranks: []result.Rank{{Rank: 1}}, Ends: "e",
	}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Errorf("this test, and perhaps the encoder, lacks Record.%s", field.Name)
		}
	}
	var many []result.Record
	for i := range 2*mostWorkers*chunkRecords + 1 {
		many = append(many, result.Record{Round: i, Params: result.Params{}, Metrics: map[string]float64{}})
	}
	finding := result.Finding{Summary: "<", At: []result.Place{full.At}, Evidence: []string{}}
	for _, runs := range [][]result.Run{nil, {{}, {Records: []result.Record{full}}, {}, {Records: many}}} {
		document := struct {
			Schema   int              `json:"schema"`
			Records  []result.Record  `json:"records"`
			Findings []result.Finding `json:"findings"`
		}{result.Schema, []result.Record{}, []result.Finding{}}
		for _, run := range runs {
			document.Records, document.Findings = append(document.Records, run.Records...), append(document.Findings, finding)
		}
		want, _ := json.MarshalIndent(document, "", "  ")
		var got bytes.Buffer
		if err := JSON(&got, runs, document.Findings); err != nil || got.String() != string(want)+"\n" {
			t.Errorf("%v; got\n%.2000s\nwant\n%.2000s", err, &got, want)
		}
	}
}
