package record

import (
	"maps"
	"slices"
	"strings"
)

// A Baseline is what one case gives on one model of device.
type Baseline struct {
	Suite  string   `json:"suite"`
	Case   string   `json:"case"`
	Impl   string   `json:"impl"`
	Params Params   `json:"params"`
	Labels []string `json:"labels,omitempty"`
	Model  string   `json:"model"`
	// Metric is a rate, or a latency. Limit is the worst value that passes, and Usual is for people.
	Metric string  `json:"metric"`
	Usual  float64 `json:"usual,omitempty"`
	Limit  float64 `json:"limit"`
}

// FactMachine is on a node that shares its kernel with another of the run, and names the first of them.
const FactMachine = "machine_of"

// Subject is the same for a norm and for the records that it applies to.
func (n Baseline) Subject() string {
	words := []string{n.Suite, n.Case, n.Impl, n.Model, strings.Join(n.Labels, ",")}
	for _, name := range slices.Sorted(maps.Keys(n.Params)) {
		// How long a link was loaded, and with what data, changes no rate.
		if name != "seconds" && name != ParamSeed {
			words = append(words, name+"="+n.Params.Text(name))
		}
	}
	return strings.Join(words, "\x00")
}

// IsLatency says that lower values are better.
func (n Baseline) IsLatency() bool {
	return strings.HasSuffix(n.Metric, "_us") || strings.HasSuffix(n.Metric, "_ns")
}

// Misses says whether a value is on the wrong side of the limit.
func (n Baseline) Misses(value float64) bool {
	if n.IsLatency() {
		return value > n.Limit
	}
	return value < n.Limit
}
