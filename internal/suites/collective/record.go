package collective

import (
	"cmp"
	"fmt"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite/placement"
	"ridgeline/internal/suites/collective/results"
)

// record returns the record of a call in one group, with its params and labels and no metrics.
func (j *job) record(call device.Collective, group []*rank, status record.Status, reason string) record.Record {
	impl := "nccl"
	if j.Class == device.ClassCPU {
		impl = device.CPU
	}
	return record.Record{
		Schema:  record.Schema,
		Suite:   results.Name,
		Case:    string(call.Operation),
		Impl:    impl,
		At:      group[0].At(),
		Status:  status,
		Reason:  reason,
		Labels:  j.labels(group),
		Params:  record.ParamsOf(j.params(call, group)),
		Metrics: map[string]float64{},
		Details: map[string]string{record.DetailCommand: j.placementFlags(len(j.Ranks))},
	}
}

func (j *job) params(call device.Collective, group []*rank) results.Params {
	params := results.Params{
		Ranks:         len(group),
		Nodes:         placement.Distinct(group, placement.ByNode),
		Bytes:         call.Size(len(group)),
		Count:         call.Count(len(group)),
		DType:         string(call.DType),
		Op:            cmp.Or(string(call.Reduction), results.NoReduction),
		InPlace:       call.InPlace,
		Split:         j.request.Split,
		GraphLaunches: j.request.Replays,
		Average:       averageNames[j.request.Average],
		Registration:  int(j.request.Registration),
	}
	if j.Class == device.ClassCPU {
		params.Transport = j.Transport(group)
	} else {
		params.GPUsPerProcess = j.ranksPerProcess()
	}
	if call.Operation.Rooted() {
		params.Root = new(call.Root)
	}
	if j.request.Split != "" {
		params.Group = new(group[0].Group)
	}
	return params
}

// averageNames are the values of the param "average". The default, Longest, has none.
var averageNames = map[Average]string{OfRankZero: "rank0", Mean: "mean", Shortest: "min"}

func (j *job) labels(group []*rank) []string {
	labels := j.Labels(group, j.TransportInfo)
	if j.request.Checks == 0 {
		labels = append(labels, record.LabelUnverified)
	}
	return labels
}

// placementFlags returns the flags that reproduce the job's placement for that many ranks, apart from the hosts.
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
