package moe

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite/roster"
)

// record has the identity and the logical bytes of one output: dispatch, combine, or a baseline.
func (c *Case) record(output string, status result.Status, reason string) result.Record {
	j, w := c.job, c.workload
	r := result.Record{
		Schema: result.Schema, Suite: result.MoE, Case: output, Impl: string(op.Tuned), At: j.Ranks[0].At(),
		Status: status, Reason: reason, Labels: j.Labels(j.Ranks, j.wiring), Details: map[string]string{result.DetailCommand: j.flags()},
		Params: result.Params{
			result.ParamRanks: w.Ranks, result.ParamDP: w.DP, result.ParamNodes: j.Hosts, result.ParamTransport: j.transport(),
			result.ParamExperts: w.Experts, result.ParamTopK: w.TopK, result.ParamHidden: w.Hidden, result.ParamTokens: w.Tokens,
			result.ParamInDType: string(w.In), result.ParamExpertDType: string(w.Expert), result.ParamOutDType: string(w.Out), result.ParamRouting: w.Routing,
		},
	}
	for name, value := range map[string]any{
		result.ParamModel: c.model, result.ParamCapacity: j.request.Capacity, result.ParamMaxNodes: w.MaxNodes,
		result.ParamGraph: j.request.Graph, result.ParamNodeRanks: j.request.NodeRanks,
	} {
		if !reflect.ValueOf(value).IsZero() {
			r.Params[name] = value
		}
	}
	bytes, sparse := map[string]int64{result.Dispatch: w.dispatchBytes(), result.Combine: w.combineBytes()}[output]
	if !sparse {
		r.Case, r.Impl, bytes = result.AllToAll, output, w.denseBytes()
	}
	r.Metrics = map[string]float64{result.Bytes: float64(bytes)}
	if output == op.DenseNCCL || sparse && j.hasFarRanks() {
		roster.DescribeWiring(r.Details, j.Ranks, j.wiring)
	}
	return r
}

// flags, with --ep, would place the ranks as they are here, given the same hosts.
func (j *job) flags() string {
	flags := "--device " + cmp.Or(strings.Join(j.request.GPUs, ","), j.Kind)
	if j.request.Ranks > 0 {
		flags += fmt.Sprint(" --ranks ", j.request.Ranks)
	}
	if j.request.Transport != "" {
		flags += " --transport " + j.request.Transport
	}
	return flags
}
