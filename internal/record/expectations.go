package record

import (
	"fmt"
	"maps"
)

// Expectations are what a run is judged by, beyond its own records. The first three are the fabric's.
type Expectations struct {
	// Tolerance is the share by which a link may fall under the median of its peers. 0 means the default.
	Tolerance  float64     `json:"tolerance,omitempty"`
	Thresholds []Threshold `json:"thresholds,omitempty"`
	// Ungated says why a config's thresholds were not applied.
	Ungated string `json:"ungated,omitempty"`
	// Figures are from an expectations file.
	Figures []Baseline `json:"figures,omitempty"`
	// Inherited has the baselines of the run that this one retests.
	Inherited []Baseline `json:"fleet,omitempty"`
}

// SetThresholds takes a config's thresholds, which count only where its verify_bw is on.
func (e *Expectations) SetThresholds(thresholds []Threshold, verify bool) {
	e.Thresholds = thresholds
	e.Ungated = ""
	if !verify {
		e.Thresholds = nil
		e.Ungated = "verify_bw is off in the config, so no point is gated by its expected_results"
	}
}

// A Threshold is the least Gbit/s of a bandwidth test, both directions summed, or the most microseconds of a latency test.
type Threshold struct {
	Test  string  `json:"test"`
	Bytes int64   `json:"bytes"`
	QPs   int64   `json:"qps,omitempty"`
	Limit float64 `json:"limit"`
}

func (t Threshold) String() string {
	if IsLatency(t.Test) {
		return fmt.Sprintf("%s at %d bytes", t.Test, t.Bytes)
	}
	return fmt.Sprintf("%s at %d bytes with %d QPs", t.Test, t.Bytes, t.QPs)
}

// Gates reports whether the threshold applies to the record. A sum of two directions says nothing of a one-way result.
func (t Threshold) Gates(r *Record) bool {
	if !r.OnLink() || r.Case != t.Test {
		return false
	}
	bytes, _ := r.Params.Int("bytes")
	qps, _ := r.Params.Int("qps")
	return bytes == t.Bytes && (IsLatency(t.Test) || qps == t.QPs && r.Params.Text("bidirectional") == "true")
}

// Gate gives a link's record its threshold in place of any that it had. Its old metrics are left as they were.
func (e Expectations) Gate(r *Record) {
	if !r.OnLink() || r.Status != OK {
		return
	}
	metric := ExpectedGBits
	if IsLatency(r.Case) {
		metric = ExpectedLatency
	}
	for _, t := range e.Thresholds {
		if t.Gates(r) {
			r.Metrics = maps.Clone(r.Metrics)
			r.Metrics[metric] = t.Limit
			return
		}
	}
	if _, gated := r.Metrics[metric]; gated {
		r.Metrics = maps.Clone(r.Metrics)
		delete(r.Metrics, metric)
	}
}
