package judge

import (
	"fmt"
	"slices"
	"strconv"

	"ridgeline/internal/result"
)

var belowThreshold = rule{
	level: result.Fail, kind: "below-threshold", blamesNoPlace: true,
	objection: func(r result.Record) string {
		if got, least := r.Metrics[result.BusBW], r.Metrics[result.ExpectedBusBW]; r.Status == result.OK && got < least {
			return fmt.Sprintf("%.4g GB/s, where %.4g was asked for", got, least)
		}
		return ""
	},
	summary: "a collective's bus bandwidth is under its threshold",
	remedy:  "Look for a slow rank among the other findings. If there is none, --split node and --split rail show whether the loss is within the nodes or between them.",
}

var socketsOnRDMA = rule{
	level: result.Warn, kind: "sockets-on-rdma", blamesNoPlace: true,
	objection: func(r result.Record) string {
		nodes, _ := r.Params.Int("nodes")
		withPorts, _ := strconv.Atoi(r.Details[result.DetailRDMAHosts]) // absent is none
		if r.Details[result.DetailNetwork] != "Socket" || nodes < 2 || withPorts == 0 || slices.Contains(r.Labels, result.LabelSharedGPU) {
			return ""
		}
		return fmt.Sprintf("%d of %d nodes have an RDMA port that is up", withPorts, nodes)
	},
	summary: "NCCL used TCP sockets between nodes that have RDMA ports",
	remedy: "Check NCCL_IB_DISABLE, NCCL_IB_HCA and NCCL_NET, that libibverbs is installed, and that a container has /dev/infiniband. " +
		"logs/workers.log has NCCL's own reasons.",
}
