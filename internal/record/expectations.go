package record

import (
	"fmt"
	"maps"
)

// Expectations are what a run is judged by, beyond its own records.
// Tolerance, Thresholds, UngatedReason and Network apply to the fabric alone.
type Expectations struct {
	// Tolerance is the share by which a link may fall under the median of its peers. 0 means the default.
	Tolerance  float64     `json:"tolerance,omitempty"`
	Thresholds []Threshold `json:"thresholds,omitempty"`
	// UngatedReason says why a config's thresholds were not applied.
	UngatedReason string `json:"ungated,omitempty"`
	Network
	// Baselines are those of an expectations file.
	Baselines []Baseline `json:"figures,omitempty"`
	// Inventory is the hardware that the expectations file requires of each node.
	Inventory ExpectedInventory `json:"inventory,omitzero"`
	// Inherited has the baselines of the run that this one retests.
	Inherited []Baseline `json:"fleet,omitempty"`
}

// A Network is what the user has said of the fabric's design.
type Network struct {
	Leaves []Leaf `json:"leaves,omitempty"`
	// Oversubscription is the most that the fabric may have, such as 2 for 2:1. 0 means that it was not stated.
	Oversubscription float64 `json:"oversubscription,omitempty"`
	// CeilingGBits, if set, takes the place of each link's own ceiling in one direction.
	CeilingGBits float64 `json:"ceiling_gbit_s,omitempty"`
}

// SetFile replaces the baselines and the inventory with those of an expectations file. A nil file changes nothing.
func (e *Expectations) SetFile(file *Expectations) {
	if file != nil {
		e.Baselines = file.Baselines
		e.Inventory = file.Inventory
	}
}

// SetThresholds stores the thresholds of a CVS config. They apply only if verify, the config's verify_bw, is true.
func (e *Expectations) SetThresholds(thresholds []Threshold, verify bool) {
	e.Thresholds = thresholds
	e.UngatedReason = ""
	if !verify {
		e.Thresholds = nil
		e.UngatedReason = "verify_bw is off in the config, so its expected_results are not checked"
	}
}

// A Threshold is a minimum bandwidth in Gbit/s, with both directions summed, or a maximum latency in microseconds.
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

// AppliesTo reports whether the threshold applies to the record. A sum of two directions says nothing of a one-way result.
func (t Threshold) AppliesTo(r *Record) bool {
	if !r.OnLink() || r.Case != t.Test {
		return false
	}
	bytes, _ := r.Params.Int("bytes")
	qps, _ := r.Params.Int("qps")
	return bytes == t.Bytes && (IsLatency(t.Test) || qps == t.QPs && r.Params.Text("bidirectional") == "true")
}

// AttachThreshold sets the metric that holds a link's threshold, or removes it if no threshold applies.
// It copies the record's metrics first, since other records may share the map.
func (e Expectations) AttachThreshold(r *Record) {
	if !r.OnLink() || r.Status != OK {
		return
	}
	metric := ExpectedGBits
	if IsLatency(r.Case) {
		metric = ExpectedLatency
	}
	for _, t := range e.Thresholds {
		if t.AppliesTo(r) {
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
