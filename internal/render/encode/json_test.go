package encode

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

	"ridgeline/internal/record"
)

func TestJSONHasTheBytesOfEncodingJSON(t *testing.T) {
	full := record.Record{
		Schema: 1, Suite: "a<b>&", Case: "é\u2028\xff", Impl: "\"\\\n\x7f", At: record.Place{Host: "n01", Device: "mlx5_0"}, Peer: &record.Place{Host: "n02"},
		Params:  record.Params{"z": 1, "y": int64(-2), "x": 0.5, "w": true, "<": "text", "list": []any{1, map[string]any{"a": nil}}, "seed": uint64(1 << 63), "none": nil},
		Metrics: map[string]float64{"zero": 0, "minus": math.Copysign(0, -1), "tiny": 9e-7, "small": 1e-6, "large": 9e20, "huge": 1e21, "third": -1.0 / 3},
		Status:  record.Error, Reason: "why", Started: time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.FixedZone("", 3600)), Round: 1, Attempt: 2, Variant: "v",
		Labels: []string{"a", "b"}, Details: map[string]string{"b": "", "a": "c"}, Warnings: []string{"w"}, Ranks: []record.Rank{{Rank: 1}}, Ends: "e",
	}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Errorf("this test, and perhaps the encoder, lacks Record.%s", field.Name)
		}
	}
	var many []record.Record
	for i := range 2*mostWorkers*chunkRecords + 1 {
		many = append(many, record.Record{Round: i, Params: record.Params{}, Metrics: map[string]float64{}})
	}
	finding := record.Finding{Summary: "<", At: []record.Place{full.At}, Evidence: []string{}}
	for _, runs := range [][]record.Run{nil, {{}, {Records: []record.Record{full}}, {}, {Records: many}}} {
		document := struct {
			Schema   int              `json:"schema"`
			Records  []record.Record  `json:"records"`
			Findings []record.Finding `json:"findings"`
		}{record.Schema, []record.Record{}, []record.Finding{}}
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
