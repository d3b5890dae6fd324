package judge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/shell"
)

var belowThreshold = rule{
	level: result.Fail, kind: "below-threshold", blamesNoPlace: true,
	objection: func(r *result.Record) string {
		if got, least := r.Metrics[result.BusBW], r.Metrics[result.ExpectedBusBW]; r.Status == result.OK && got < least {
			return fmt.Sprintf("%.4g GB/s, where %.4g was asked for", got, least)
		}
		return ""
	},
	summary: "a collective's bus bandwidth is under its threshold",
	remedy:  "Look for a slow rank among the other findings. If there is none, --split node and --split rail show whether the loss is within the nodes or between them.",
}

var socketsOnRDMA = rule{
	level: result.Warn, incomplete: true, kind: "sockets-on-rdma", blamesNoPlace: true,
	objection: func(r *result.Record) string {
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

func (c *commandLine) collective(r result.Record, manifest *result.Manifest) {
	if r.Case == string(op.Swap) {
		r.Case, r.Params = string(op.SendRecv), nil // which ends in the same probes
	}
	c.text += " " + shell.Word(r.Case)
	for _, word := range strings.Fields(r.Details[result.DetailCommand]) {
		c.text += " " + shell.Word(word)
	}
	if bytes, known := r.Params.Int("bytes"); known {
		c.text += fmt.Sprintf(" -b %d -e %[1]d", max(bytes, 1))
		if least, given := r.Metrics[result.ExpectedBusBW]; given {
			c.text += fmt.Sprintf(" --min-busbw %d=%g", bytes, least)
		}
	}
	c.flag("datatype", r.Params.Text("dtype"))
	if r.Params.Text("op") != "none" {
		c.flag("op", r.Params.Text("op"))
	}
	c.flag("root", r.Params.Text("root"))
	c.flag("split", r.Params.Text("split"))
	c.flag("average", map[string]string{"rank0": "0", "mean": "1", "min": "2"}[r.Params.Text("average")])
	c.flag("cudagraph", r.Params.Text("graph"))
	if part := r.Details[result.DetailHosts]; part != "" {
		c.hosts(manifest, part)
	} else {
		c.allHosts(manifest)
	}
	c.repeat(manifest, "ssh-config", "agent-binary", "env", "interface")
}
