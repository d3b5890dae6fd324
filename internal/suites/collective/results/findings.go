package results

import (
	"fmt"
	"slices"
	"strconv"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

var belowThreshold = judge.Rule{
	Level: record.Fail, Kind: "below-threshold", BlamesNoPlace: true,
	Violation: func(r *record.Record) string {
		got := r.Metrics[record.BusBW]
		least := r.Metrics[ExpectedBusBW]
		if r.Status == record.OK && got < least {
			return fmt.Sprintf("%.4g GB/s, where %.4g was asked for", got, least)
		}
		return ""
	},
	Symptom: func(v judge.Violations) string {
		rates := v.First.Metrics
		return v.Case + ": " + judge.Versus(record.BusBandwidthMetric, rates[record.BusBW], "bus bandwidth", "threshold", rates[ExpectedBusBW])
	},
	Remedy: "Look for a slow rank among the other findings. If there is none, " +
		"--split node and --split rail show whether the loss is within the nodes or between them.",
}

var socketsOnRDMA = judge.Rule{
	Level: record.Warn, Incomplete: true, Kind: "sockets-on-rdma", BlamesNoPlace: true,
	Violation: func(r *record.Record) string {
		nodes, _ := r.Params.Int("nodes")
		withPorts, _ := strconv.Atoi(r.Details[record.DetailRDMAHosts]) // absent is none
		couldUseRDMA := nodes >= 2 && withPorts != 0 && !slices.Contains(r.Labels, record.LabelSharedGPU)
		if r.Details[record.DetailNetwork] != "Socket" || !couldUseRDMA {
			return ""
		}
		return fmt.Sprintf("%d of %d nodes have an RDMA port that is up", withPorts, nodes)
	},
	Symptom: func(v judge.Violations) string { return "NCCL: used TCP sockets, though " + v.Text },
	Remedy: "Check NCCL_IB_DISABLE, NCCL_IB_HCA and NCCL_NET, that libibverbs is installed, and that a container has /dev/infiniband. " +
		"logs/workers.log has NCCL's own reasons.",
}

func isUnverifiedCall(r record.Record) bool {
	return r.Suite == Name && r.Status == record.OK && isUnverified(r)
}
