package results

import (
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// headlines returns the bus bandwidth of the largest all-reduce: over all the ranks, and then within each node of a fleet.
func headlines(run judge.Run) (all []judge.Headline) {
	if h, found := largestAllReduce(run, func(r *record.Record) bool { return !isForFloors(*r) }); found {
		h.Name = "all_reduce busbw"
		h.Setting = human.Plural(record.ParamsAs[Params](h.Records[0]).Ranks, "rank")
		all = append(all, h)
	}
	if h, found := largestAllReduce(run, func(r *record.Record) bool { return isForFloors(*r) }); found {
		h.Name = "all_reduce busbw"
		h.Setting = "in each node"
		all = append(all, h)
	}
	return all
}

// largestAllReduce starts a headline from the largest of the wanted calls, with their floor if they have one.
func largestAllReduce(run judge.Run, wanted func(*record.Record) bool) (judge.Headline, bool) {
	isCandidate := func(r *record.Record) bool {
		return r.Case == "all_reduce" && !isInPlace(*r) && !IsNarrowing(*r) && wanted(r)
	}
	h, found := run.Headline(Name, record.BusBandwidthMetric, isCandidate)
	if !found {
		return h, false
	}
	// The fastest size need not be the largest, which is the one that is judged.
	fastest := h.Records[0]
	isOfItsJob := func(r *record.Record) bool { return r.Suite == Name && r.Impl == fastest.Impl && isCandidate(r) }
	var largest float64
	for i := range run.Records {
		if r := &run.Records[i]; r.Status == record.OK && isOfItsJob(r) {
			largest = max(largest, MessageBytes(*r))
		}
	}
	isLargest := func(r *record.Record) bool { return isOfItsJob(r) && MessageBytes(*r) == largest }
	h, found = run.Headline(Name, record.BusBandwidthMetric, isLargest)
	if found && isNodeAllReduce(h.Records[0]) {
		h.Limit = nodeFloor(run, h.Records[0])
	}
	return h, found
}

func nodeFloor(run judge.Run, call *record.Record) judge.Standard {
	for _, log := range hostLogs(run) {
		if log.host == call.At.Host {
			_, limit := allReduceFloor(gpumodel.PlatformOf(log.model), log, call)
			return judge.Floor(limit)
		}
	}
	return judge.Standard{}
}
