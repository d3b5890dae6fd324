package collective

import (
	"cmp"
	"fmt"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite/placement"
)

// record returns the record of a call in one group, with its params and labels and no metrics.
func (j *job) record(call device.Collective, group []*rank, status record.Status, reason string) record.Record {
	n := len(group)
	r := record.Record{
		Schema: record.Schema, Suite: record.Collective, Case: string(call.Operation), Impl: "nccl", At: group[0].At(),
		Metrics: map[string]float64{}, Status: status, Reason: reason, Labels: j.labels(group),
		Params: record.Params{
			"ranks": n, "nodes": placement.Distinct(group, placement.ByNode), "bytes": call.Size(n), "count": call.Count(n),
			"dtype": string(call.DType), "op": cmp.Or(string(call.Reduction), "none"), "in_place": call.InPlace,
		},
		Details: map[string]string{record.DetailCommand: j.placementFlags(len(j.Ranks))},
	}
	if j.Class == device.ClassCPU {
		r.Impl = device.CPU
		r.Params["transport"] = j.Transport(group)
	} else {
		r.Params["gpus_per_process"] = j.ranksPerProcess()
	}
	if call.Operation.Rooted() {
		r.Params["root"] = call.Root
	}
	if j.request.Split != "" {
		r.Params["split"] = j.request.Split
		r.Params["group"] = group[0].Group
	}
	if j.request.Replays > 0 {
		r.Params["graph"] = j.request.Replays
	}
	if j.request.Average != Longest {
		r.Params["average"] = []string{"rank0", "mean", "min"}[j.request.Average]
	}
	return r
}

func (j *job) labels(group []*rank) []string {
	labels := j.Labels(group, j.TransportInfo)
	if j.request.Checks == 0 {
		labels = append(labels, record.LabelUnverified)
	}
	return labels
}

// placementFlags returns the flags that would place so many ranks as they are here, given their hosts.
func (j *job) placementFlags(ranks int) string {
	flags := fmt.Sprintf("--device %s --ranks %d", cmp.Or(strings.Join(j.request.GPUs, ","), j.Kind), ranks)
	if j.ranksPerProcess() > 1 {
		flags += fmt.Sprint(" -g ", j.request.PerProcess)
	}
	if j.request.Transport != "" {
		flags += " --transport " + j.request.Transport
	}
	return flags
}
