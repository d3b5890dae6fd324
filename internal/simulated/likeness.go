package simulated

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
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
func copyOf(r record.Record, at record.Place) record.Record {
	r.At, r.Labels, r.Ranks = at, []string{record.LabelSimulated}, nil
	if r.Details[record.DetailFullShape] != "" {
		r.Labels = []string{record.LabelScaledDown, record.LabelSimulated}
	}
	r.Params, r.Metrics, r.Details = maps.Clone(r.Params), maps.Clone(r.Metrics), maps.Clone(r.Details)
	if r.Details == nil {
		r.Details = map[string]string{}
	}
	delete(r.Details, record.DetailBusy)
	delete(r.Details, record.DetailSettled)
	if r.Details[record.DetailModel] != "" {
		r.Details[record.DetailModel] = modelAt(at)
	}
	return r
}

func modelAt(at record.Place) string {
	if at.Device == device.CPU {
		return cpuModel
	}
	return gpuModel
}

// hasten multiplies a record's speed, and gives its time a tight interval.
func hasten(r *record.Record, factor float64) {
	for name := range r.Metrics {
		switch name {
		case record.GFLOPs, record.GBytes, record.RoofFraction, record.OneThreadGBytes, record.AlgBW, record.BusBW:
			r.Metrics[name] *= factor
		case record.TimeUS, record.TimeMeanUS, record.BF16TimeUS, record.CastTimeUS, record.ProductsTimeUS:
			r.Metrics[name] /= factor
		}
	}
	us := r.Metrics[record.TimeUS]
	if speedup := r.Metrics[record.BF16TimeUS] / us; speedup > 0 {
		maps.Copy(r.Metrics, map[string]float64{record.Speedup: speedup, record.Speedup + "_low": 0.99 * speedup, record.Speedup + "_high": 1.01 * speedup})
	}
	for name, share := range map[string]float64{record.TimeUSLow: 0.997, record.TimeUSHigh: 1.003, record.TimeStdevUS: 0.02, record.TimeP99US: 1.1} {
		if _, has := r.Metrics[name]; has {
			r.Metrics[name] = us * share
		}
	}
}

func reach(r *record.Record, metric string, rate float64) { hasten(r, rate/r.Metrics[metric]) }

// onGPU makes of a CPU's record those that a GPU, one of so many, would have in its place.
func onGPU(cpu record.Record, gpu, of int) (records []record.Record) {
	r := copyOf(cpu, record.Place{Device: device.GPUName(gpu)})
	switch r.Variant = ""; {
	case r.Suite == record.Roofline, r.Case == record.L3:
		return nil
	case r.Suite == record.GroupedGEMM:
		var m, n, k, groups int
		_, _ = fmt.Sscanf(r.Details[record.DetailFullShape], "%d,%d,%d,%d", &m, &n, &k, &groups) // the journal is ours
		r.Params[record.ParamM], r.Params[record.ParamN], r.Params[record.ParamK] = m, n, k
		r.Labels = []string{record.LabelSimulated}
		delete(r.Details, record.DetailFullShape)
		flops, bytes := float64(2*m*n*k), float64(2*(m*k+groups*n*k+m*n))
		hasten(&r, r.Metrics[record.TimeUS]/(flops/gpuGFLOPs/1e3))
		maps.Copy(r.Metrics, map[string]float64{record.FLOPs: flops, record.Bytes: bytes, record.GFLOPs: gpuGFLOPs, record.GBytes: gpuGFLOPs * bytes / flops,
			record.PeakGBytes: gpuGBytes, record.PeakGFLOPs: gpuGFLOPs / 0.8, record.RoofFraction: 0.8})
	case r.Load() == record.BurnGEMM:
		reach(&r, record.GFLOPs, gpuGFLOPs)
	case r.Load() == record.BurnMemory:
		reach(&r, record.GBytes, gpuGBytes)
	case r.Suite == record.Distance:
		reach(&r, record.GBytes, gpuGBytes*map[string]float64{record.L1: 7, record.L2: 1.5, record.DRAM: 1}[r.Case])
		r.Metrics = map[string]float64{record.GBytes: r.Metrics[record.GBytes], record.TimeUS: r.Metrics[record.TimeUS],
			record.LatencyNS: map[string]float64{record.L1: 20, record.L2: 135, record.DRAM: 330}[r.Case]}
	}
	if records = append(records, r); r.Case != record.DRAM {
		return records
	}
	copyAt := func(name string, rate float64) record.Record {
		link := copyOf(r, r.At)
		reach(&link, record.GBytes, rate)
		link.Case, link.Metrics[record.LatencyNS] = name, 8000
		return link
	}
	for _, name := range []string{record.HostToDevice, record.DeviceToHost} {
		records = append(records, copyAt(name, hostGBytes))
		records[len(records)-1].Params[record.ParamMemory] = record.Pinned
	}
	for peer := range of {
		if link := copyAt(record.DeviceToDevice, peerGBytes); peer != gpu {
			link.Peer, link.Details = &record.Place{Device: device.GPUName(peer)}, map[string]string{record.DetailRoute: record.RoutePeer, record.DetailPairLink: "NVLink"}
			records = append(records, link)
		}
	}
	return records
}

// nodeLikeness is a sound node's records of the suites that need no other node, in the order that it writes them. They name no host.
func nodeLikeness(journal []record.Record, gpus int) (records []record.Record) {
	for _, suite := range []string{record.Roofline, record.Distance, record.GroupedGEMM, record.BurnIn} {
		for gpu := -1; gpu < gpus; gpu++ {
			for _, r := range journal {
				switch onCPU := r.At.Device == device.CPU; {
				case r.Suite != suite:
				case gpu < 0 && onCPU:
					records = append(records, copyOf(r, record.Place{Device: device.CPU}))
				case gpu >= 0 && onCPU:
					records = append(records, onGPU(r, gpu, gpus)...)
				case gpu >= 0:
					records = append(records, copyOf(r, record.Place{Device: device.GPUName(gpu)}))
				}
			}
		}
	}
	return records
}

// groupLikeness is the collectives and the MoE of those GPUs.
func groupLikeness(journal []record.Record, members []record.Rank, gpusPerNode int) (records []record.Record) {
	for _, r := range journal {
		if r.Suite != record.Collective && r.Suite != record.MoE {
			continue
		}
		hadRanks, ranks := r.Ranks != nil, len(members)
		r = copyOf(r, members[0].At)
		r.Variant, r.Details[record.DetailCommand] = "", "--device cuda"
		if r.Suite == record.Collective {
			bytes, _ := r.Params.Int("bytes")
			factor := 2 * float64(ranks-1) / float64(ranks)
			hasten(&r, r.Metrics[record.TimeUS]/(45+factor*float64(bytes)/busGBytes/1e3))
			r.Impl, r.Metrics[record.BusFactor], r.Metrics[record.BusBW] = "nccl", factor, factor*r.Metrics[record.AlgBW]
			if delete(r.Params, record.ParamTransport); hadRanks {
				r.Ranks = slices.Clone(members)
			}
		} else {
			for experts, _ := r.Params.Int(record.ParamExperts); experts%int64(ranks) != 0; {
				ranks--
			}
			hasten(&r, r.Metrics[record.TimeUS]/(60+r.Metrics[record.Bytes]/45e3))
			maps.DeleteFunc(r.Metrics, func(name string, _ float64) bool { return strings.HasPrefix(name, record.SpeedupOverDense) })
			r.Params[record.ParamDP], r.Params[record.ParamTransport] = ranks, "ipc+nccl"
		}
		r.Params[record.ParamRanks], r.Params[record.ParamNodes] = ranks, (ranks+gpusPerNode-1)/gpusPerNode
		records = append(records, r)
	}
	return records
}
