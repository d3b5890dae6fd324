package judge

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

const (
	// A link that has lost a generation, or half its lanes, carries half as much.
	leastOfBestLink = 0.75
	// Pinned copies reach 75 to 90% of a healthy link, and little more than half from another socket's memory.
	slowOfLink, failingOfLink = 0.5, 0.3
)

func describeDistance(r result.Record) string {
	words := []string{r.Case, r.Params.Text(result.ParamKernel), r.Params.Text(result.ParamMemory)}
	if r.Peer != nil {
		words = []string{r.At.Device, "to", r.Peer.Device}
	}
	for _, name := range []string{result.ParamSize, result.ParamStrideBytes, result.ParamWays, result.ParamMemoryNode} {
		if value := r.Params.Text(name); value != "" {
			words = append(words, name+"="+value)
		}
	}
	if bytes, known := r.Params.Int(result.ParamBytes); known && r.Case == result.LatencyCurve {
		words = append(words, human.Bytes(float64(bytes)))
	}
	return human.Join(" ", words...)
}

// distance gives a command to run on the record's host.
func (c *commandLine) distance(r result.Record) {
	if r.Peer != nil {
		r.At.Device += "," + r.Peer.Device
	}
	c.flag("device", r.At.Device)
}

func distanceFindings(run result.Run) (findings []result.Finding) {
	var busy []result.Record
	var pinned, pairs []*result.Record
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != result.Distance || r.Status != result.OK {
			continue
		}
		if r.Details[result.DetailBusy] != "" {
			busy = append(busy, *r)
		}
		switch {
		case !(r.Metrics[result.GBytes] > 0):
		case r.Case == result.DeviceToDevice && r.Peer != nil:
			pairs = append(pairs, r)
		case r.Metrics[result.LinkGBytes] > 0:
			pinned = append(pinned, r)
		}
	}
	run.Records = busy
	var scratch []result.Record
	// copies last until the next call.
	copies := func(records []*result.Record) []result.Record {
		scratch = scratch[:0]
		for _, r := range records {
			scratch = append(scratch, *r)
		}
		return scratch
	}
	for _, ofGPU := range partition.By(pinned, recordPlace) {
		findings = append(findings, linkFindings(run, copies(ofGPU))...)
	}
	models := run.Models()
	for _, ofHost := range partition.By(pairs, func(r *result.Record) string { return r.At.Host }) {
		findings = append(findings, pairFindings(run, models, copies(ofHost))...)
	}
	return append(findings, crowded.apply(run)...)
}

const crowdedRemedy = "Stop the other work, and measure again. nvidia-smi and top show what is running."

var crowded = rule{
	level: result.Warn, kind: "busy",
	objection: func(r *result.Record) string { return r.Details[result.DetailBusy] },
	summary:   "was busy with someone else's work, so its latencies and bandwidths may be off",
	remedy:    crowdedRemedy,
}

// excuse keeps a slow figure from being blamed on the hardware, where another process may have been copying too.
func excuse(f result.Finding, slow []result.Record) result.Finding {
	if slices.ContainsFunc(slow, func(r result.Record) bool { return r.Details[result.DetailNeighbours] == "" }) {
		return f
	}
	f.Level, f.Kind, f.Remedy = result.Warn, "busy", crowdedRemedy
	f.Summary = fmt.Sprintf("%v had a link that another process may have been using, so its rate was not judged", f.At[0])
	return f
}

// linkFindings takes one GPU's pinned transfers.
func linkFindings(run result.Run, transfers []result.Record) (findings []result.Finding) {
	at := transfers[0].At
	share := func(r result.Record) float64 { return r.Metrics[result.GBytes] / r.Metrics[result.LinkGBytes] }
	finding := func(records []result.Record, kind, summary, remedy string) result.Finding {
		f := result.Finding{Level: result.Fail, Kind: kind, At: []result.Place{at}, Summary: summary, Remedy: remedy, Reproduce: reproduce(run, records[0])}
		for _, r := range records {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %s GB/s, which is %s of the %s GB/s of %s", describe(r),
				human.Figure(r.Metrics[result.GBytes]), human.Percent(share(r)), human.Figure(r.Metrics[result.LinkGBytes]), linkName(r, result.DetailLink)))
		}
		return f
	}
	// A rate above the link's shows that the link was read while it was idle.
	if !slices.ContainsFunc(transfers, func(r result.Record) bool {
		return share(r) > 1 || r.Metrics[result.LinkGBytes] >= leastOfBestLink*r.Metrics[result.BestLinkGBytes]
	}) {
		findings = append(findings, finding(transfers, "degraded-link",
			fmt.Sprintf("%v runs at %s under load, though the card and its slot can do %s", at, linkName(transfers[0], result.DetailLink), linkName(transfers[0], result.DetailBestLink)),
			"Reseat the card and its riser, and check the slot's settings in the firmware. lspci -vv shows the same, as LnkSta against LnkCap."))
	}
	slow := slices.DeleteFunc(slices.Clone(transfers), func(r result.Record) bool { return share(r) >= slowOfLink })
	if len(slow) == 0 {
		return findings
	}
	f := finding(slow, "slow-link", fmt.Sprintf("%v copies pinned memory far slower than %s allows", at, linkName(slow[0], result.DetailLink)),
		"Look for a narrower link further up (lspci -tv), for replays (nvidia-smi -q), and at the IOMMU's mode. Bind the job to the GPU's NUMA node.")
	if !slices.ContainsFunc(slow, func(r result.Record) bool { return share(r) < failingOfLink }) {
		f.Level = result.Warn
	}
	return append(findings, excuse(f, slow))
}

func linkName(r result.Record, detail string) string { return cmp.Or(r.Details[detail], "its link") }
