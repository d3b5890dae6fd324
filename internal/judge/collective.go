package judge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/shell"
)

var belowThreshold = rule{
	level: record.Fail, kind: "below-threshold", blamesNoPlace: true,
	objection: func(r *record.Record) string {
		if got, least := r.Metrics[record.BusBW], r.Metrics[record.ExpectedBusBW]; r.Status == record.OK && got < least {
			return fmt.Sprintf("%.4g GB/s, where %.4g was asked for", got, least)
		}
		return ""
	},
	summary: "a collective's bus bandwidth is under its threshold",
	remedy:  "Look for a slow rank among the other findings. If there is none, --split node and --split rail show whether the loss is within the nodes or between them.",
}

var socketsOnRDMA = rule{
	level: record.Warn, incomplete: true, kind: "sockets-on-rdma", blamesNoPlace: true,
	objection: func(r *record.Record) string {
		nodes, _ := r.Params.Int("nodes")
		withPorts, _ := strconv.Atoi(r.Details[record.DetailRDMAHosts]) // absent is none
		if r.Details[record.DetailNetwork] != "Socket" || nodes < 2 || withPorts == 0 || slices.Contains(r.Labels, record.LabelSharedGPU) {
			return ""
		}
		return fmt.Sprintf("%d of %d nodes have an RDMA port that is up", withPorts, nodes)
	},
	summary: "NCCL used TCP sockets between nodes that have RDMA ports",
	remedy: "Check NCCL_IB_DISABLE, NCCL_IB_HCA and NCCL_NET, that libibverbs is installed, and that a container has /dev/infiniband. " +
		"logs/workers.log has NCCL's own reasons.",
}

func (c *commandLine) collective(r record.Record, manifest *record.Manifest) {
	if r.Case == string(device.Swap) {
		r.Case, r.Params = string(device.SendRecv), nil // which ends in the same probes
	}
	c.text += " " + shell.Word(r.Case)
	for _, word := range strings.Fields(r.Details[record.DetailCommand]) {
		c.text += " " + shell.Word(word)
	}
	if bytes, known := r.Params.Int("bytes"); known {
		c.text += fmt.Sprintf(" -b %d -e %[1]d", max(bytes, 1))
		if least, given := r.Metrics[record.ExpectedBusBW]; given {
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
	if part := r.Details[record.DetailHosts]; part != "" {
		c.hosts(manifest, part)
	} else {
		c.allHosts(manifest)
	}
	c.repeat(manifest, "ssh-config", "agent-binary", "env", "interface")
}
