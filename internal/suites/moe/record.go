package moe

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite/placement"
)

// record has the identity and the logical bytes of one output: dispatch, combine, or a baseline.
func (c *Case) record(output string, status record.Status, reason string) record.Record {
	j, w := c.job, c.workload
	r := record.Record{
		Schema: record.Schema, Suite: record.MoE, Case: output, Impl: string(device.Tuned), At: j.Ranks[0].At(),
		Status: status, Reason: reason, Labels: j.Labels(j.Ranks, j.TransportInfo), Details: map[string]string{record.DetailCommand: j.flags()},
		Params: record.Params{
			record.ParamRanks: w.Ranks, record.ParamDP: w.DP, record.ParamNodes: j.Hosts, record.ParamTransport: j.transport(),
			record.ParamExperts: w.Experts, record.ParamTopK: w.TopK, record.ParamHidden: w.Hidden, record.ParamTokens: w.Tokens,
			record.ParamInDType: string(w.In), record.ParamExpertDType: string(w.Expert), record.ParamOutDType: string(w.Out), record.ParamRouting: w.Routing,
		},
	}
	for name, value := range map[string]any{
		record.ParamModel: c.model, record.ParamCapacity: j.request.Capacity, record.ParamMaxNodes: w.MaxNodes,
		record.ParamGraph: j.request.Graph, record.ParamNodeRanks: j.request.NodeRanks,
	} {
		if !reflect.ValueOf(value).IsZero() {
			r.Params[name] = value
		}
	}
	bytes, sparse := map[string]int64{record.Dispatch: w.dispatchBytes(), record.Combine: w.combineBytes()}[output]
	if !sparse {
		r.Case, r.Impl, bytes = record.AllToAll, output, w.denseBytes()
	}
	r.Metrics = map[string]float64{record.Bytes: float64(bytes)}
	if output == device.DenseNCCL || sparse && j.hasFarRanks() {
		placement.DescribeTransport(r.Details, j.Ranks, j.TransportInfo)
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
