package rendertest

import (
	"slices"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/view"
)

// Exchanges are the records of each configuration, as a run hands them to its table. NVSHMEM is absent.
func Exchanges(at record.Place, ranks int, transport string, labels ...string) (all [][]record.Record) {
	for _, layer := range [][3]float64{{64, 6, 2048}, {256, 8, 7168}} {
		for _, tokens := range []float64{1, 8, 32, 128} {
			var records []record.Record
			add := func(name, impl string, bytes float64) *record.Record {
				us := 12 + bytes*float64(ranks)/1.6e6
				records = append(records, record.Record{Suite: record.MoE, Case: name, Impl: impl, At: at, Status: record.OK, Labels: labels,
					Params: record.Params{"ranks": ranks, "dp": ranks, "nodes": 1 + ranks/9, "experts": layer[0], "top_k": layer[1], "hidden": layer[2], "tokens": tokens,
						"in_dtype": "e4m3", "out_dtype": "bf16", "routing": "uniform", "transport": transport},
					Metrics: Metrics{record.TimeUS: us, record.TimeStdevUS: us / 20, record.TimeP99US: us * 1.3, record.Bytes: bytes, record.GBytes: bytes / us / 1e3}})
				r := &records[len(records)-1]
				if name != record.AllToAll {
					r.Metrics[record.WireMessages], r.Metrics[record.WireBytes], r.Metrics[record.PeerBytes] = float64(ranks/9*16), float64(ranks/9)*bytes/3, bytes/2
				}
				return r
			}
			row, dense := layer[2]*33/32, map[bool]string{true: view.ImplTuned, false: "nccl"}[at.Device == "cpu"]
			dispatch := add(record.Dispatch, view.ImplTuned, tokens*layer[1]*row).Metrics
			add(record.Combine, view.ImplTuned, tokens*layer[1]*layer[2]*2)
			dispatch[record.SpeedupOverDense] = add(record.AllToAll, dense, tokens*layer[0]*row).Metrics[record.TimeUS] / dispatch[record.TimeUS]
			dispatch[record.RankImbalance], dispatch[record.ExpertImbalance], records[0].Details = 1+1/tokens, 1+3/tokens, map[string]string{record.DetailAgainst: dense}
			if dense != view.ImplTuned {
				r := add(record.AllToAll, "nvshmem", tokens*layer[0]*row)
				r.Status, r.Reason, r.Metrics = record.Skipped, "its library is not installed", Metrics{record.Bytes: r.Metrics[record.Bytes]}
			}
			all = append(all, records)
		}
	}
	return all
}

// MoEInput has a wrong combine and a lost rank among its CPU's records.
func MoEInput(host string) render.Input {
	gpu, cpu := record.Place{Host: host, Device: "cuda:0"}, Exchanges(record.Place{Host: host, Device: "cpu"}, 16, "tcp", record.LabelHostMemory, record.LabelTCP)
	cpu[1][1].Status, cpu[1][1].Reason = record.Wrong, "token 3 on "+host+": got 1.5, want 1.25"
	cpu[7] = cpu[7][:1]
	cpu[7][0].Status, cpu[7][0].Reason = record.Error, "rank 2 on "+host+" was lost"
	all := slices.Concat(Exchanges(gpu, 8, "streams", record.LabelSharedGPU), Exchanges(gpu, 16, "ipc+nccl"), cpu)
	return render.Input{Suites: registry.Views(), Runs: []record.Run{{Name: "runs/moe", Records: slices.Concat(all...)}}, Verdict: record.Failed}
}
