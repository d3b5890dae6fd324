// Package results reads the layer suite's records: their types and views. It measures nothing.
package results

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// Name is the suite's name. Its cases are the passes.
const (
	Name   = "layer"
	Fwd    = "fwd"
	FwdBwd = "fwd_bwd"
)

// Labels.
const (
	// LabelProjected marks an EP larger than the machine. Params.MeasuredRanks ran, each with the experts and rows of one of its ranks.
	LabelProjected = "projected"
	// LabelNoLinks marks a projection from one rank, which leaves out all communication.
	LabelNoLinks = "no-links"
	// LabelNodeLinks marks a projection from one node, which takes the network to be as fast as the links within it.
	LabelNodeLinks = "node-links"
	// LabelFolded marks MXFP8 that ran on plain FP8 tensor cores, with its blocks' scales moved into the elements' exponents.
	LabelFolded = "folded"
)

// SpeedupMetric is Metrics.Speedup, with its interval.
var SpeedupMetric = record.Metric{Name: "speedup", HigherIsBetter: true}

// Suite describes the records.
var Suite = record.Suite{
	Name:     Name,
	Title:    "MoE layer",
	Scope:    record.Group,
	Metrics:  []record.Metric{record.FLOPRateMetric},
	Deciding: func(*record.Record) [][]record.Metric { return record.ByTime },
}

// Params are the params of a record.
type Params struct {
	// Model is absent for sizes that flags gave or changed.
	Model       string `json:"model,omitempty"`
	Experts     int    `json:"experts"`
	TopK        int    `json:"top_k"`
	Hidden      int    `json:"hidden"`
	Width       int    `json:"width"`
	SharedWidth int    `json:"shared_width,omitempty"`
	// Tokens is the number on each rank, and Ranks is the EP.
	Tokens int    `json:"tokens"`
	Ranks  int    `json:"ranks"`
	Recipe string `json:"recipe"`
	// Scale is the rule of a recipe that quantises.
	Scale    string `json:"scale,omitempty"`
	Routing  string `json:"routing"`
	MaxNodes int    `json:"max_nodes,omitempty"`
	// MeasuredRanks is on a projection. The rest describe the ranks that ran.
	MeasuredRanks int    `json:"measured_ranks,omitempty"`
	Nodes         int    `json:"nodes"`
	Transport     string `json:"transport,omitempty"`
	NodeRanks     int    `json:"node_ranks,omitempty"`
}

// Metrics are those of a record that is ok, beside its time, FLOPs and FLOP rate. Rates are for each rank.
// The time is of the slowest rank, with the weights already cast.
type Metrics struct {
	TokensPerSecond float64 `json:"tokens_s"`
	// MemoryBytes is the most that a rank holds: operands, gradients, saved activations and scratch.
	MemoryBytes float64 `json:"memory_bytes"`
	// CommunicationUS is dispatch and combine alone, and ProductsUS all the rest alone. One rank has neither.
	CommunicationUS float64 `json:"communication_time_us,omitempty"`
	ProductsUS      float64 `json:"products_time_us,omitempty"`
	// FloorUS is the longer of moving the weights at the measured bandwidth, and the FLOPs at the measured peak.
	FloorUS       float64 `json:"floor_time_us,omitempty"`
	FloorFraction float64 `json:"floor_fraction,omitempty"`
	// Speedup is bf16's time over the recipe's, from turns that alternate.
	Speedup float64 `json:"speedup,omitempty"`
	// WeightCastUS is one cast of all the weights. With one for every PaysFrom micro-batches or more, the recipe beats bf16.
	WeightCastUS float64 `json:"weight_cast_time_us,omitempty"`
	PaysFrom     float64 `json:"pays_from_microbatches,omitempty"`
	// SQNR is that of the worst output, on normal inputs. OutlierSQNR is the same on inputs that have outliers.
	SQNR        float64 `json:"sqnr_db,omitempty"`
	OutlierSQNR float64 `json:"sqnr_outliers_db,omitempty"`
	// These are each output's own. That of the weights' gradients is the worst of them.
	SQNRY               float64 `json:"sqnr_y_db,omitempty"`
	SQNRDX              float64 `json:"sqnr_dx_db,omitempty"`
	SQNRDRoutingWeights float64 `json:"sqnr_dgates_db,omitempty"`
	SQNRDW              float64 `json:"sqnr_dw_db,omitempty"`
}

func paramsOf(r record.Record) Params   { return record.ParamsAs[Params](&r) }
func metricsOf(r record.Record) Metrics { return record.MetricsAs[Metrics](&r) }

// isPass reports whether a record is of a pass, and not of something that the suite left out.
func isPass(r record.Record) bool { return r.Suite == Name && r.Case != record.WholeDevice }

// Shape names the layer, as in "qwen3_moe (128 experts, top 8, hidden 2048, width 768)".
func (p Params) Shape() string {
	sizes := fmt.Sprintf("%s, top %d, hidden %d, width %d", human.Plural(p.Experts, "expert"), p.TopK, p.Hidden, p.Width)
	if p.SharedWidth > 0 {
		sizes += fmt.Sprint(", shared width ", p.SharedWidth)
	}
	return human.Join(" ", p.Model, "("+sizes+")")
}
