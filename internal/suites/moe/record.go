package moe

import (
	"cmp"
	"fmt"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite/placement"
)

// record returns the record of one output (dispatch, combine, or a baseline), with its params and its logical bytes.
func (c *Case) record(output string, status record.Status, reason string) record.Record {
	j, w := c.job, c.workload
	r := record.Record{
		Schema:  record.Schema,
		Suite:   record.MoE,
		Case:    output,
		Impl:    string(device.Tuned),
		At:      j.Ranks[0].At(),
		Status:  status,
		Reason:  reason,
		Labels:  j.Labels(j.Ranks, j.TransportInfo),
		Details: map[string]string{record.DetailCommand: j.placementFlags()},
		Params: record.Params{
			record.ParamRanks:       w.Ranks,
			record.ParamDP:          w.DP,
			record.ParamNodes:       j.Hosts,
			record.ParamTransport:   j.transport(),
			record.ParamExperts:     w.Experts,
			record.ParamTopK:        w.TopK,
			record.ParamHidden:      w.Hidden,
			record.ParamTokens:      w.Tokens,
			record.ParamInDType:     string(w.In),
			record.ParamExpertDType: string(w.Expert),
			record.ParamOutDType:    string(w.Out),
			record.ParamRouting:     w.Routing,
		},
	}
	if c.model != "" {
		r.Params[record.ParamModel] = c.model
	}
	if j.request.Capacity != 0 {
		r.Params[record.ParamCapacity] = j.request.Capacity
	}
	if w.MaxNodes != 0 {
		r.Params[record.ParamMaxNodes] = w.MaxNodes
	}
	if j.request.Graph {
		r.Params[record.ParamGraph] = true
	}
	if j.request.NodeRanks != 0 {
		r.Params[record.ParamNodeRanks] = j.request.NodeRanks
	}
	var bytes int64
	switch output {
	case record.Dispatch:
		bytes = w.dispatchBytes()
	case record.Combine:
		bytes = w.combineBytes()
	default:
		r.Case = record.AllToAll
		r.Impl = output
		bytes = w.denseBytes()
	}
	sparse := r.Case != record.AllToAll
	r.Metrics = map[string]float64{record.Bytes: float64(bytes)}
	if output == device.DenseNCCL || sparse && j.hasInterNodeRanks() {
		placement.DescribeTransport(r.Details, j.Ranks, j.TransportInfo)
	}
	return r
}

// placementFlags returns the flags that, with --ep, would place the ranks as they are here, given the same hosts.
func (j *job) placementFlags() string {
	flags := "--device " + cmp.Or(strings.Join(j.request.GPUs, ","), j.Kind)
	if j.request.Ranks > 0 {
		flags += fmt.Sprint(" --ranks ", j.request.Ranks)
	}
	if j.request.Transport != "" {
		flags += " --transport " + j.request.Transport
	}
	return flags
}
