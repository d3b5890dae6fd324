package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/format/nccllog"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file checks the all-reduce within each node against a floor: the least bus bandwidth that a healthy node with such GPUs reaches.
// It needs no other node to compare with. NVLS is NCCL's all-reduce in the NVSwitches, which is faster than a ring.

const (
	// LeastFlooredRanks is the fewest ranks that have a floor.
	// On a board without switches, fewer would leave some of their links unused.
	LeastFlooredRanks = 4
	// nvlsRanks is the only count at which NVLS is known to beat a ring.
	nvlsRanks = 8
	// leastFlooredBytes is the largest size of a quick run. Smaller calls measure latency.
	leastFlooredBytes = 16 << 20
)

// isNodeAllReduce reports whether a record is a large sum over the NVLinks of one node.
// Another tool's log is not compared with a floor, since it does not show NCCL's settings.
func isNodeAllReduce(r *record.Record) bool {
	if r.Suite != Name || r.Case != "all_reduce" || r.Impl != "nccl" || r.Status != record.OK || r.Imported() {
		return false
	}
	if slices.Contains(r.Labels, record.LabelSharedGPU) || slices.Contains(r.Labels, record.LabelIsolatedGPUs) {
		return false
	}
	p := record.ParamsAs[Params](r)
	isUsualSum := p.Op == "sum" && slices.Contains([]string{"f64", "f32", "f16", "bf16"}, p.DType)
	return isUsualSum && p.Nodes == 1 && p.Ranks >= LeastFlooredRanks && p.Bytes >= leastFlooredBytes
}

func isForFloors(r record.Record) bool { return r.Details[DetailPurpose] == ForFloors }

// slowNodes checks the all-reduce within each node against the floor of its GPUs.
func slowNodes(run judge.Run) (findings []record.Finding) {
	var calls []*record.Record
	for i := range run.Records {
		if isNodeAllReduce(&run.Records[i]) {
			calls = append(calls, &run.Records[i])
		}
	}
	if calls == nil {
		return nil
	}
	fleet := judge.NewFleet(run)
	logs := map[string]hostLog{}
	for _, h := range hostLogs(run) {
		logs[h.host] = h
	}
	for _, ofHost := range partition.By(calls, func(r *record.Record) string { return r.At.Host }) {
		findings = append(findings, slowNode(run, fleet, logs[ofHost[0].At.Host], ofHost)...)
	}
	return findings
}

// slowNode judges a node by its largest calls.
func slowNode(run judge.Run, fleet *judge.Fleet, log hostLog, calls []*record.Record) []record.Finding {
	// There is nothing to report if the user turned peer access off. If NCCL lost it, transportFindings reports that.
	if log.Has(nccllog.P2PTurnedOff) || log.Has(nccllog.ViaHostMemory) {
		return nil
	}
	largest := slices.MaxFunc(calls, func(a, b *record.Record) int { return cmp.Compare(MessageBytes(*a), MessageBytes(*b)) })
	platform := gpumodel.PlatformOf(cmp.Or(fleet.Models[largest.At], log.model))
	f := record.Finding{Level: record.Fail, Kind: judge.KindBelowFloor, At: judge.HostPlaces([]string{largest.At.Host})}
	// A slow call is contradicted if another call on the node reached its limit, unless it is grossly slow.
	contradicted := true
	for _, r := range calls {
		floor, limit := allReduceFloor(platform, log, r)
		if MessageBytes(*r) < MessageBytes(*largest) || !judge.Misses(r, record.BusBandwidthMetric, limit) {
			continue
		}
		rate := r.Metrics[record.BusBW]
		if f.Evidence == nil {
			f.Summary = judge.Summary(f.At, "%s", judge.Versus(record.BusBandwidthMetric, rate, "in all_reduce within the node", "floor", limit))
			f.Reproduce = run.Reproduce(*r)
		}
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %s, %s",
			describeCase(*r), record.BusBandwidthMetric.Format(rate), judge.FloorText(floor, record.BusBandwidthMetric, limit)))
		reachesLimit := func(other *record.Record) bool { return other.Metrics[record.BusBW] >= limit }
		contradicted = contradicted && rate >= judge.GrossShare*limit && slices.ContainsFunc(calls, reachesLimit)
	}
	if f.Evidence == nil {
		return nil
	}
	f.Remedy = "Check its NVLinks and Fabric Manager with `ridgeline health`. `ridgeline distance` measures each pair of its GPUs."
	switch {
	case wasShared(run, fleet, largest.At.Host):
		f.Summary += judge.SharedGPU
		f.Remedy = judge.BusyRemedy
		f = judge.AsIncomplete(f, "busy")
	case log.Has(nccllog.Restricted):
		f.Summary += " (an NCCL setting may explain it)"
		f.Evidence = append(f.Evidence, log.Summary[nccllog.Restricted])
		f.Remedy = "Measure it again without that setting, which may come from /etc/nccl.conf."
		f = judge.AsIncomplete(f, "set-up")
	case contradicted:
		f.Summary += judge.Contradicted
		f.Remedy = "Measure it again with nothing else running."
		f = judge.AsIncomplete(f, "unconfirmed")
	}
	return []record.Finding{f}
}

// allReduceFloor returns the floor that applies to a call, and its limit at the call's size.
func allReduceFloor(platform gpumodel.Platform, log hostLog, r *record.Record) (floor gpumodel.Floor, limit float64) {
	p := record.ParamsAs[Params](r)
	floor = platform.Ring
	lacksNVLS := log.Has(nccllog.NVLSUnavailable) || log.Has(nccllog.NVLSFailed) || log.Has(nccllog.NVLSTurnedOff)
	usesNVLS := log.Has(nccllog.NVLSAvailable) && !lacksNVLS && !log.Has(nccllog.Restricted)
	if platform.NVLS.Healthy > 0 && p.Ranks == nvlsRanks && usesNVLS {
		floor = platform.NVLS
	}
	busBytes := float64(p.Bytes) * 2 * float64(p.Ranks-1) / float64(p.Ranks)
	return floor, floor.Limit(busBytes)
}

// wasShared reports whether any suite saw another process on one of a host's GPUs.
func wasShared(run judge.Run, fleet *judge.Fleet, host string) bool {
	for i := range run.Records {
		if r := &run.Records[i]; r.At.Host == host && run.IsGPU(r.At.Device) && (fleet.Busy[r.At] || r.WasShared()) {
			return true
		}
	}
	return false
}
