package record

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"testing"
)

type sizeParams struct {
	Bytes int64 `json:"bytes"`
}

type callParams struct {
	sizeParams
	DType   string  `json:"dtype"`
	InPlace bool    `json:"in_place"`
	Root    *int    `json:"root,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

func TestTypedParamsSurviveAJournal(t *testing.T) {
	for _, want := range []callParams{
		{DType: "f32"},
		{sizeParams: sizeParams{Bytes: 1 << 40}, DType: "bf16", InPlace: true, Root: new(int), Seconds: 0.5},
	} {
		fromStruct, _ := json.Marshal(want)
		fromMap, _ := json.Marshal(ParamsOf(want))
		if !bytes.Equal(fromStruct, fromMap) {
			t.Errorf("the map encodes to %s, and the struct to %s", fromMap, fromStruct)
		}
		var stored Record
		if err := json.Unmarshal(fromMap, &stored.Params); err != nil {
			t.Fatal(err)
		}
		if got := ParamsAs[callParams](&stored); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAnAbsentMetricIsNotZero(t *testing.T) {
	type metrics struct {
		Samples   int      `json:"samples"`
		WireBytes *float64 `json:"wire_bytes"`
		PeerBytes *float64 `json:"peer_bytes"`
	}
	r := Record{Metrics: map[string]float64{"samples": 3, "wire_bytes": 0}}
	got := MetricsAs[metrics](&r)
	if got.Samples != 3 || got.WireBytes == nil || got.PeerBytes != nil {
		t.Errorf("got %+v", got)
	}
	if back := MetricsOf(got); !maps.Equal(back, r.Metrics) {
		t.Errorf("got %v, want %v", back, r.Metrics)
	}
}
