package collective

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// record has a call's identity in one group, and no figures.
func (j *job) record(call op.Collective, group []*rank, status result.Status, reason string) result.Record {
	n := len(group)
	r := result.Record{
		Schema: result.Schema, Suite: result.Collective, Case: string(call.Operation), Impl: "nccl", At: group[0].at(),
		Metrics: map[string]float64{}, Status: status, Reason: reason, Labels: j.labels(group),
		Params: result.Params{
			"ranks": n, "nodes": distinct(group, byNode), "bytes": call.Size(n), "count": call.Count(n),
			"dtype": string(call.DType), "op": cmp.Or(string(call.Reduction), "none"), "in_place": call.InPlace,
		},
		Details: map[string]string{result.DetailCommand: j.flags()},
	}
	if j.Kind == op.CPU {
		r.Impl, r.Params["transport"] = op.CPU, j.transport(group)
	} else {
		r.Params["gpus_per_process"] = j.ranksPerProcess()
	}
	if call.Operation.Rooted() {
		r.Params["root"] = call.Root
	}
	if j.Split != "" {
		r.Params["split"], r.Params["group"] = j.Split, group[0].Group
	}
	if j.Replays > 0 {
		r.Params["graph"] = j.Replays
	}
	if j.request.Average != Longest {
		r.Params["average"] = []string{"rank0", "mean", "min"}[j.request.Average]
	}
	return r
}

func (j *job) labels(group []*rank) (labels []string) {
	for _, l := range []struct {
		name    string
		applies bool
	}{
		{result.LabelOneRank, len(group) == 1},
		{result.LabelSharedGPU, j.sharesGPUs},
		{result.LabelHostMemory, j.Kind == op.CPU},
		{result.LabelTCP, len(group) > 1 && j.overTCP(group)},
		{result.LabelOversubscribed, slices.ContainsFunc(group, func(r *rank) bool { return r.process.crowded })},
		{result.LabelUnverified, j.request.Checks == 0},
	} {
		if l.applies {
			labels = append(labels, l.name)
		}
	}
	return labels
}

func (j *job) overTCP(group []*rank) bool {
	if j.Kind == op.CPU {
		return j.transport(group) != SharedMemory
	}
	return j.wiring.Network == "Socket" && (j.sharesGPUs || distinct(group, byNode) > 1)
}

// flags would place the ranks as they are here, given the same hosts.
func (j *job) flags() string {
	flags := fmt.Sprintf("--device %s --ranks %d", cmp.Or(strings.Join(j.GPUs, ","), j.Kind), len(j.ranks))
	if j.ranksPerProcess() > 1 {
		flags += fmt.Sprint(" -g ", j.PerProcess)
	}
	if j.Transport != "" {
		flags += " --transport " + j.Transport
	}
	return flags
}
