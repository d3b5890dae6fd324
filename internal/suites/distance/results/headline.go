package results

import (
	"slices"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// headlines returns the copies from the host to the GPUs, and between GPUs. Without a GPU it returns the latency of main memory.
func headlines(run judge.Run) (all []judge.Headline) {
	isUpload := func(r *record.Record) bool { return r.Case == HostToDevice && isPinnedCopy(r) }
	if h, found := run.Headline(Name, record.ByteRateMetric, isUpload); found {
		h.Name = "host to GPU"
		link := newHostCopy(h.Records[0])
		h.Peak = judge.Standard{Name: link.limitName, Value: link.limit}
		all = append(all, h)
	}
	if h, found := run.Headline(Name, record.ByteRateMetric, isPairCopy); found {
		h.Name = "GPU to GPU"
		h.Limit = nvlinkFloorOf(run, h.Records)
		all = append(all, h)
	}
	if all != nil {
		return all
	}
	if h, found := run.Headline(Name, record.LoadLatencyMetric, func(r *record.Record) bool { return r.Case == DRAM }); found {
		h.Name = "memory latency"
		all = append(all, h)
	}
	return all
}

// nvlinkFloorOf returns the floor of some pairs. It is zero unless they were all built with NVLink.
func nvlinkFloorOf(run judge.Run, pairs []*record.Record) judge.Standard {
	for _, node := range groupPairs(run) {
		lacksNVLink := func(r *record.Record) bool { return !node.needsNVLink(r) }
		if slices.Contains(node.pairs, pairs[0]) && !slices.ContainsFunc(node.pairs, lacksNVLink) {
			return judge.Floor(floorLimit(node.nvlinkFloor(), pairs[0]))
		}
	}
	return judge.Standard{}
}
