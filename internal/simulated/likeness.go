package simulated

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// nodeJournal has records as the suites wrote them: a CPU's of each suite but the fabric, and a GPU's of the roofline.
//
//go:embed node.jsonl
var nodeJournal string

const (
	cpuModel, gpuModel = "Simulated CPU", "Simulated GPU"
	// What a made-up GPU reaches, in GFLOP/s and GB/s.
	gpuGFLOPs, gpuGBytes, peerGBytes, hostGBytes, busGBytes = 620e3, 4200, 370, 55, 340
)

// copyOf is labelled simulated, and says nothing of the machine that the record is from.
func copyOf(r result.Record, at result.Place) result.Record {
	r.At, r.Labels, r.Ranks = at, []string{result.LabelSimulated}, nil
	if r.Details[result.DetailFullShape] != "" {
		r.Labels = []string{result.LabelScaledDown, result.LabelSimulated}
	}
	r.Params, r.Metrics, r.Details = maps.Clone(r.Params), maps.Clone(r.Metrics), maps.Clone(r.Details)
	if r.Details == nil {
		r.Details = map[string]string{}
	}
	delete(r.Details, result.DetailBusy)
	delete(r.Details, result.DetailSettled)
	if r.Details[result.DetailModel] != "" {
		r.Details[result.DetailModel] = modelAt(at)
	}
	return r
}

func modelAt(at result.Place) string {
	if at.Device == op.CPU {
		return cpuModel
	}
	return gpuModel
}

// hasten multiplies a record's speed, and gives its time a tight interval.
func hasten(r *result.Record, factor float64) {
	for name := range r.Metrics {
		switch name {
		case result.GFLOPs, result.GBytes, result.RoofFraction, result.OneThreadGBytes, result.AlgBW, result.BusBW:
			r.Metrics[name] *= factor
		case result.TimeUS, result.TimeMeanUS, result.BF16TimeUS, result.CastTimeUS, result.ProductsTimeUS:
			r.Metrics[name] /= factor
		}
	}
	us := r.Metrics[result.TimeUS]
	if speedup := r.Metrics[result.BF16TimeUS] / us; speedup > 0 {
		maps.Copy(r.Metrics, map[string]float64{result.Speedup: speedup, result.Speedup + "_low": 0.99 * speedup, result.Speedup + "_high": 1.01 * speedup})
	}
	for name, share := range map[string]float64{result.TimeUSLow: 0.997, result.TimeUSHigh: 1.003, result.TimeStdevUS: 0.02, result.TimeP99US: 1.1} {
		if _, has := r.Metrics[name]; has {
			r.Metrics[name] = us * share
		}
	}
}

func reach(r *result.Record, metric string, rate float64) { hasten(r, rate/r.Metrics[metric]) }

// onGPU makes of a CPU's record those that a GPU, one of so many, would have in its place.
func onGPU(cpu result.Record, gpu, of int) (records []result.Record) {
	r := copyOf(cpu, result.Place{Device: op.GPUName(gpu)})
	switch r.Variant = ""; {
	case r.Suite == result.Roofline, r.Case == result.L3:
		return nil
	case r.Suite == result.GroupedGEMM:
		var m, n, k, groups int
		_, _ = fmt.Sscanf(r.Details[result.DetailFullShape], "%d,%d,%d,%d", &m, &n, &k, &groups) // the journal is ours
		r.Params[result.ParamM], r.Params[result.ParamN], r.Params[result.ParamK] = m, n, k
		r.Labels = []string{result.LabelSimulated}
		delete(r.Details, result.DetailFullShape)
		flops, bytes := float64(2*m*n*k), float64(2*(m*k+groups*n*k+m*n))
		hasten(&r, r.Metrics[result.TimeUS]/(flops/gpuGFLOPs/1e3))
		maps.Copy(r.Metrics, map[string]float64{result.FLOPs: flops, result.Bytes: bytes, result.GFLOPs: gpuGFLOPs, result.GBytes: gpuGFLOPs * bytes / flops,
			result.PeakGBytes: gpuGBytes, result.PeakGFLOPs: gpuGFLOPs / 0.8, result.RoofFraction: 0.8})
	case r.Load() == result.BurnGEMM:
		reach(&r, result.GFLOPs, gpuGFLOPs)
	case r.Load() == result.BurnMemory:
		reach(&r, result.GBytes, gpuGBytes)
	case r.Suite == result.Distance:
		reach(&r, result.GBytes, gpuGBytes*map[string]float64{result.L1: 7, result.L2: 1.5, result.DRAM: 1}[r.Case])
		r.Metrics = map[string]float64{result.GBytes: r.Metrics[result.GBytes], result.TimeUS: r.Metrics[result.TimeUS],
			result.LatencyNS: map[string]float64{result.L1: 20, result.L2: 135, result.DRAM: 330}[r.Case]}
	}
	if records = append(records, r); r.Case != result.DRAM {
		return records
	}
	copyAt := func(name string, rate float64) result.Record {
		link := copyOf(r, r.At)
		reach(&link, result.GBytes, rate)
		link.Case, link.Metrics[result.LatencyNS] = name, 8000
		return link
	}
	for _, name := range []string{result.HostToDevice, result.DeviceToHost} {
		records = append(records, copyAt(name, hostGBytes))
		records[len(records)-1].Params[result.ParamMemory] = result.Pinned
	}
	for peer := range of {
		if link := copyAt(result.DeviceToDevice, peerGBytes); peer != gpu {
			link.Peer, link.Details = &result.Place{Device: op.GPUName(peer)}, map[string]string{result.DetailRoute: result.RoutePeer, result.DetailPairLink: "NVLink"}
			records = append(records, link)
		}
	}
	return records
}

// nodeLikeness is a sound node's records of the suites that need no other node, in the order that it writes them. They name no host.
func nodeLikeness(journal []result.Record, gpus int) (records []result.Record) {
	for _, suite := range []string{result.Roofline, result.Distance, result.GroupedGEMM, result.BurnIn} {
		for gpu := -1; gpu < gpus; gpu++ {
			for _, r := range journal {
				switch onCPU := r.At.Device == op.CPU; {
				case r.Suite != suite:
				case gpu < 0 && onCPU:
					records = append(records, copyOf(r, result.Place{Device: op.CPU}))
				case gpu >= 0 && onCPU:
					records = append(records, onGPU(r, gpu, gpus)...)
				case gpu >= 0:
					records = append(records, copyOf(r, result.Place{Device: op.GPUName(gpu)}))
				}
			}
		}
	}
	return records
}

// groupLikeness is the collectives and the MoE of those GPUs.
func groupLikeness(journal []result.Record, members []result.Rank, gpusPerNode int) (records []result.Record) {
	for _, r := range journal {
		if r.Suite != result.Collective && r.Suite != result.MoE {
			continue
		}
		hadRanks, ranks := r.Ranks != nil, len(members)
		r = copyOf(r, members[0].At)
		r.Variant, r.Details[result.DetailCommand] = "", "--device cuda"
		if r.Suite == result.Collective {
			bytes, _ := r.Params.Int("bytes")
			factor := 2 * float64(ranks-1) / float64(ranks)
			hasten(&r, r.Metrics[result.TimeUS]/(45+factor*float64(bytes)/busGBytes/1e3))
			r.Impl, r.Metrics[result.BusFactor], r.Metrics[result.BusBW] = "nccl", factor, factor*r.Metrics[result.AlgBW]
			if delete(r.Params, result.ParamTransport); hadRanks {
				r.Ranks = slices.Clone(members)
			}
		} else {
			for experts, _ := r.Params.Int(result.ParamExperts); experts%int64(ranks) != 0; {
				ranks--
			}
			hasten(&r, r.Metrics[result.TimeUS]/(60+r.Metrics[result.Bytes]/45e3))
			maps.DeleteFunc(r.Metrics, func(name string, _ float64) bool { return strings.HasPrefix(name, result.SpeedupOverDense) })
			r.Params[result.ParamDP], r.Params[result.ParamTransport] = ranks, "ipc+nccl"
		}
		r.Params[result.ParamRanks], r.Params[result.ParamNodes] = ranks, (ranks+gpusPerNode-1)/gpusPerNode
		records = append(records, r)
	}
	return records
}
