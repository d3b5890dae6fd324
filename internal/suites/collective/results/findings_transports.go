package results

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"ridgeline/internal/format/nccllog"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file reads NCCL's log for the fast paths that it silently went without: NVLS, peer-to-peer transfers and GPUDirect RDMA.

// A hostLog is what NCCL said of one host's transports, and what is known of the host.
type hostLog struct {
	nccllog.Summary
	host, model string
	// gpus counts the host's GPUs: those in the inventory, or those that had a rank if they are more.
	gpus int
	// call is a record of the job.
	call *record.Record
}

// A transport is one of those fast paths.
type transport struct {
	kind, name string
	// turnedOff is the user's setting that excuses its absence.
	turnedOff nccllog.Kind
	// absence returns the line that shows a host to be without it, or "".
	absence func(hostLog) string
	// builtIn reports whether the host's hardware is known to have it.
	builtIn func(hostLog) bool
	// used is the line that shows it at work. A host that has it sets the standard for others with the same GPUs.
	used   nccllog.Kind
	remedy string
}

var transports = []transport{
	{
		kind: "lost-nvls", name: "NVLS", turnedOff: nccllog.NVLSTurnedOff, used: nccllog.NVLSAvailable,
		absence: func(h hostLog) string {
			return cmp.Or(h.Summary[nccllog.NVLSFailed], h.Summary[nccllog.NVLSUnavailable])
		},
		builtIn: func(h hostLog) bool {
			hasSwitches := gpumodel.NeedsSwitches(h.gpus) || h.Has(nccllog.MultiNodeNVLink)
			return h.Has(nccllog.NVLSFailed) || hasSwitches && gpumodel.HasMulticast(h.model)
		},
		remedy: "Check that Fabric Manager runs, at the driver's version, and IMEX too where NVLink joins the nodes. " +
			"Then reset the GPUs and restart it. NCCL_NVLS_ENABLE=0 says that NVLS is off on purpose.",
	},
	{
		kind: "lost-p2p", name: "peer-to-peer transfers", turnedOff: nccllog.P2PTurnedOff, used: nccllog.ViaP2P,
		absence: func(h hostLog) string { return h.Summary[nccllog.ViaHostMemory] },
		builtIn: func(h hostLog) bool { return gpumodel.IsBoardModule(h.model) },
		remedy: "Check the NVLinks with `ridgeline health`, and `nvidia-smi topo -p2p r`. Tasks and containers must see each other's GPUs. " +
			"NCCL_P2P_DISABLE=1 says that it is off on purpose.",
	},
	{
		kind: "lost-gpudirect", name: "GPUDirect RDMA", turnedOff: nccllog.GPUDirectTurnedOff, used: nccllog.ViaGPUDirect,
		absence: stagedRDMA,
		// A NIC that can reach GPU memory, and is not asked to, may only be far from the GPU by design.
		builtIn: func(h hostLog) bool {
			noNICCan := h.Has(nccllog.GPUDirectIncapable) && !h.Has(nccllog.GPUDirectCapable)
			return noNICCan && gpumodel.IsBoardModule(h.model)
		},
		remedy: "Load nvidia-peermem, or use the open driver with dma-buf. Check that each GPU's own NIC is up, and that a guest has its " +
			"NCCL_TOPO_FILE. NCCL_NET_GDR_LEVEL=LOC says that it is off on purpose.",
	},
}

// stagedRDMA returns the line of a channel that receives from an RDMA network into host memory. Sockets have a rule of their own.
func stagedRDMA(h hostLog) string {
	if h.NetworkName() == "Socket" || h.call.Details[record.DetailRDMAHosts] == "0" {
		return ""
	}
	return h.Summary[nccllog.ViaStagedNetwork]
}

// transportFindings reports the hosts on which NCCL lacked a fast path that their hardware has.
func transportFindings(run judge.Run) (findings []record.Finding) {
	hosts := hostLogs(run)
	for _, t := range transports {
		if lost, evidence := t.lostOn(hosts); lost != nil {
			f := hostsFinding(run, lost, evidence)
			f.Summary = judge.Summary(f.At, "NCCL could not use %s", t.name)
			f.Remedy = t.remedy
			findings = append(findings, judge.AsIncomplete(f, t.kind))
		}
	}
	for _, h := range hosts {
		if line := h.Summary[nccllog.NVLinkP2PRefused]; line != "" && !h.Has(nccllog.P2PTurnedOff) {
			f := hostsFinding(run, []hostLog{h}, []string{line})
			f.Level = record.Fail
			f.Kind = "lost-p2p"
			f.Summary = h.host + ": the driver refuses peer access between GPUs on NVLink"
			f.Remedy = "Check the NVLinks and the fabric's state with `ridgeline health`. If a reset of the GPUs does not clear it, " +
				"have the board repaired."
			findings = append(findings, f)
		}
	}
	return findings
}

// lostOn returns the hosts that lack the transport and should have it, and the evidence for the first few.
func (t transport) lostOn(hosts []hostLog) (lost []hostLog, evidence []string) {
	const maxQuoted = 8
	for _, peers := range partition.By(hosts, func(h hostLog) string { return fmt.Sprint(h.gpus, h.model) }) {
		healthy := slices.IndexFunc(peers, func(h hostLog) bool { return h.Has(t.used) && t.absence(h) == "" })
		for _, h := range peers {
			expected := t.builtIn(h) || healthy >= 0
			if t.absence(h) == "" || h.Has(t.turnedOff) || !expected {
				continue
			}
			lost = append(lost, h)
			if len(lost) > maxQuoted {
				continue
			}
			line := fmt.Sprintf("%s, with %d × %s: %s", h.host, h.gpus, h.model, t.absence(h))
			if healthy >= 0 {
				line += fmt.Sprintf("; %s has it", peers[healthy].host)
			}
			evidence = append(evidence, line)
		}
	}
	return lost, evidence
}

// hostsFinding returns a finding on some hosts, with only its places, its evidence and its command.
func hostsFinding(run judge.Run, hosts []hostLog, evidence []string) record.Finding {
	places := judge.Map(hosts, func(h hostLog) record.Place { return record.Place{Host: h.host} })
	return record.Finding{At: places, Evidence: evidence, Reproduce: run.Reproduce(*hosts[0].call)}
}

// ncclFailure finds the host and NCCL's last warning in the reason of a call that NCCL refused.
var ncclFailure = regexp.MustCompile(` on (\S+) failed while .*? failed with status \d+ \([^:]*: (.*)`)

// hostLogs returns a log for each host of the run's jobs. It leaves out jobs for which Ridgeline itself turned transports off.
func hostLogs(run judge.Run) (hosts []hostLog) {
	index := map[string]int{}
	logOf := func(host string, call *record.Record) *hostLog {
		if _, known := index[host]; !known {
			index[host] = len(hosts)
			hosts = append(hosts, hostLog{Summary: nccllog.Summary{}, host: host, call: call})
		}
		return &hosts[index[host]]
	}
	counted := map[record.Place]bool{}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != Name || r.Impl != "nccl" {
			continue
		}
		if slices.Contains(r.Labels, record.LabelSharedGPU) || slices.Contains(r.Labels, record.LabelIsolatedGPUs) {
			continue
		}
		if match := ncclFailure.FindStringSubmatch(r.Reason); match != nil {
			logOf(match[1], r).Add(match[2])
		}
		for _, rank := range r.Ranks {
			h := logOf(rank.At.Host, r)
			h.model = cmp.Or(h.model, rank.Model)
			if !counted[rank.At] {
				counted[rank.At] = true
				h.gpus++
			}
			for _, line := range rank.TransportLog {
				h.Add(line)
			}
		}
	}
	for _, node := range run.Inventory() {
		if i, hasLog := index[node.Host]; hasLog && len(node.GPUs()) > 0 {
			hosts[i].gpus = max(hosts[i].gpus, len(node.GPUs()))
			hosts[i].model = cmp.Or(hosts[i].model, node.GPUs()[0].Model)
		}
	}
	return hosts
}
