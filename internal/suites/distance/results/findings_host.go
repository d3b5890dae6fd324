package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file judges copies of pinned memory between a GPU and the host.
// A copy is compared with the rate of its PCIe path, and to its peers: the same copy on GPUs of the same model and path.
// Near memory is on the GPU's own NUMA node, and far memory on another.
// A path is hidden where the links above the card cannot be read, as in a virtual machine.

// These are the least that passes, as shares of a link's rate.
const (
	// A link that has lost a generation, or half its lanes, carries half as much.
	leastOfBestLink = 0.75
	// Pinned copies reach 75 to 90% of a healthy link from near memory, and little more than half of that from another socket's.
	leastFromNearMemory, leastFromFarMemory = 0.5, 0.3
	// A hidden uplink may have a quarter of the card's rate, as Gen4 x8 has of Gen5 x16. Copies reach 60% of that or more.
	leastOnHiddenPath = 0.25 * 0.6
)

// These are shares of the peers' rate.
const (
	// A copy may fall short by three times the peers' scatter, within these bounds.
	leastCopyTolerance, mostCopyTolerance = 0.15, 0.4
	// Far memory explains a rate down to these shares.
	// It costs least where the PCIe path is the bottleneck anyway, and most where the link is unknown and may be fast.
	farMemoryOnNarrowPath, farMemoryOnUnknownLink = 0.6, 0.35
)

// A hostCopy is a record of pinned copies between a GPU and the host, with what it is compared with. Rates are in GB/s, and 0 if unknown.
type hostCopy struct {
	*record.Record
	metrics Metrics
	rate    float64
	// limit is the narrowest link that is known on the path. hidden says that there may be a narrower one.
	limit     float64
	limitName string
	hidden    bool
	// built is the rate of the path as the machine was built. Copies are peers only if theirs is the same.
	built float64
	peers measure.Mode
}

func newHostCopy(r *record.Record) *hostCopy {
	m := metricsOf(r)
	c := &hostCopy{Record: r, metrics: m, rate: m.GBytes, hidden: true, built: m.BestLinkGBytes}
	// A link that reads slower than the copy ran was read while it was idle, and so is passed over.
	switch {
	case m.PathGBytes >= c.rate:
		c.limit = m.PathGBytes
		c.limitName = r.Details[DetailPathLink]
		c.hidden = false
		c.built = m.PathGBytes
	case m.LinkGBytes >= c.rate:
		c.limit = m.LinkGBytes
		c.limitName = r.Details[DetailLink]
	default:
		c.limit = m.BestLinkGBytes
		c.limitName = r.Details[DetailBestLink]
	}
	c.limitName = cmp.Or(c.limitName, "its link")
	return c
}

// baseline names the copy's peer group: the same copy on GPUs of that model whose paths were built alike, in any node.
func (c *hostCopy) baseline(model string) record.Baseline {
	params := record.Params{record.ParamBytes: c.Params.Text(record.ParamBytes), PathGBytes: fmt.Sprint(c.built)}
	return record.Baseline{Suite: Name, Case: c.Case, Model: model, Params: params, Metric: record.GBytes, Median: c.peers.Median}
}

func isPinnedCopy(r *record.Record) bool {
	if r.Suite != Name || r.Status != record.OK || !(r.Metrics[record.GBytes] > 0) {
		return false
	}
	return r.Params.Text(ParamMemory) == Pinned || r.Metrics[LinkGBytes] > 0
}

// hostCopies gives each pinned copy its peers. A retest is also compared with those of the run that failed.
func hostCopies(run judge.Run, models map[record.Place]string) (copies []*hostCopy) {
	for i := range run.Records {
		if r := &run.Records[i]; isPinnedCopy(r) {
			copies = append(copies, newHostCopy(r))
		}
	}
	inherited := inheritedMedians(run)
	subject := func(c *hostCopy) string { return c.baseline(models[c.At]).Subject() }
	for _, peers := range partition.By(copies, subject) {
		mode := measure.FasterMode(judge.Map(peers, func(c *hostCopy) float64 { return c.rate }), leastCopyTolerance)
		mode.Median = max(mode.Median, inherited[subject(peers[0])])
		for _, c := range peers {
			c.peers = mode
		}
	}
	return copies
}

// hostCopyBaselines are those that a retest of the run inherits.
func hostCopyBaselines(run judge.Run) []record.Baseline {
	models := run.Models()
	baselines := judge.Map(hostCopies(run, models), func(c *hostCopy) record.Baseline { return c.baseline(models[c.At]) })
	return partition.Firsts(baselines, record.Baseline.Subject)
}

// A copyGrade says what explains a rate. A higher one is worse.
type copyGrade int

const (
	copyHealthy copyGrade = iota
	// copyHiddenUplink is under what the card's link allows, with no peer to show that the machine is built so.
	copyHiddenUplink
	copyFarMemory
	copyUnexplained
)

// grade says what would explain the copy, had it run at the given rate.
func (c *hostCopy) grade(rate float64) copyGrade {
	cardLink := max(c.limit, cmp.Or(c.metrics.BestLinkGBytes, c.metrics.RatedLinkGBytes))
	if c.hidden && rate < leastOnHiddenPath*cardLink {
		return copyUnexplained
	}
	tolerance := min(max(3*c.peers.Scatter, leastCopyTolerance), mostCopyTolerance)
	underPeers := rate < (1-tolerance)*c.peers.Median
	underLink := rate < leastFromNearMemory*c.limit
	switch {
	case underPeers || underLink && !c.hidden:
		if c.farMemoryExplains(rate) {
			return copyFarMemory
		}
		return copyUnexplained
	case underLink && c.peers.Size == 1:
		return copyHiddenUplink
	}
	return copyHealthy
}

func (c *hostCopy) farMemoryExplains(rate float64) bool {
	switch {
	case c.Details[DetailHostNode] != "":
		return false // the memory was seen to be near
	case c.limit == 0:
		return rate >= farMemoryOnUnknownLink*c.peers.Median
	case c.limit < c.peers.Median:
		return false // its link could not match the peers from any memory
	}
	return rate >= leastFromFarMemory*c.limit || c.hidden && rate >= farMemoryOnNarrowPath*c.peers.Median
}

func (c *hostCopy) evidence() string {
	text := fmt.Sprintf("%s: %s GB/s", describeCase(*c.Record), human.Number(c.rate))
	if c.limit > 0 {
		text += fmt.Sprintf(", which is %s of the %s GB/s of %s", human.Percent(c.rate/c.limit), human.Number(c.limit), c.limitName)
	}
	if c.peers.Median > c.rate {
		text += fmt.Sprintf("; its peers reach %s", human.Number(c.peers.Median))
	}
	return text
}

// symptom gives the copy's rate beside that of its peers, or of its link if the peers are no faster.
func (c *hostCopy) symptom() string {
	if c.rate < (1-leastCopyTolerance)*c.peers.Median {
		return judge.Versus(record.ByteRateMetric, c.rate, c.Case, "peers", c.peers.Median)
	}
	return judge.Versus(record.ByteRateMetric, c.rate, c.Case, "PCIe limit", cmp.Or(c.limit, c.metrics.RatedLinkGBytes))
}

// hostCopyFindings reports each GPU whose link to the host is degraded or slow, at most once.
func hostCopyFindings(run judge.Run, copies []*hostCopy) (findings []record.Finding) {
	for _, ofGPU := range partition.By(copies, func(c *hostCopy) record.Place { return c.At }) {
		f, found := degradedLink(run, ofGPU)
		if !found {
			f, found = slowHostLink(run, ofGPU)
		}
		if found {
			findings = append(findings, f)
		}
	}
	return findings
}

func hostLinkFinding(run judge.Run, kind string, copies []*hostCopy) record.Finding {
	return record.Finding{
		Level: record.Fail, Kind: kind, At: []record.Place{copies[0].At},
		Evidence: judge.Map(copies, (*hostCopy).evidence), Reproduce: run.Reproduce(*copies[0].Record),
	}
}

// degradedLink reports a GPU whose link, or an uplink, ran under its rating during all of its copies.
func degradedLink(run judge.Run, copies []*hostCopy) (f record.Finding, found bool) {
	ownLinkHealthy := slices.ContainsFunc(copies, func(c *hostCopy) bool {
		link := c.metrics.LinkGBytes
		return c.rate > link || link >= leastOfBestLink*c.metrics.BestLinkGBytes
	})
	uplinksHealthy := slices.ContainsFunc(copies, func(c *hostCopy) bool { return c.hidden || c.Details[DetailDegradedUplink] == "" })
	if ownLinkHealthy && uplinksHealthy {
		return f, false
	}
	f = hostLinkFinding(run, "degraded-link", copies)
	const check = "and check the slot's settings in the firmware. lspci -vv shows the same, as LnkSta against LnkCap."
	details := copies[0].Details
	if ownLinkHealthy {
		f.Summary = fmt.Sprintf("%v: degraded PCIe uplink, %s", f.At[0], details[DetailDegradedUplink])
		f.Remedy = "Reseat the switch's board and its cables, " + check
		return f, true
	}
	f.Summary = fmt.Sprintf("%v: %s under load, capable of %s",
		f.At[0], cmp.Or(details[DetailLink], "a lower rate"), cmp.Or(details[DetailBestLink], "more"))
	f.Remedy = "Reseat the card and its riser, " + check
	return f, true
}

// slowHostLink takes one GPU's copies, and reports those of the worst grade.
func slowHostLink(run judge.Run, copies []*hostCopy) (f record.Finding, found bool) {
	worst := slices.Max(judge.Map(copies, func(c *hostCopy) copyGrade { return c.grade(c.rate) }))
	if worst == copyHealthy {
		return f, false
	}
	slow := slices.DeleteFunc(slices.Clone(copies), func(c *hostCopy) bool { return c.grade(c.rate) != worst })
	f = hostLinkFinding(run, "slow-link", slow)
	f.Summary = judge.Summary(f.At, "%s", slow[0].symptom())
	switch worst {
	case copyHiddenUplink:
		f.Level = record.Warn
		f.Summary += " (may be a narrower uplink)"
		f.Remedy = "The links above the card are hidden here. Compare it with another GPU of the same kind of machine."
	case copyFarMemory:
		f.Level = record.Warn
		f.Summary += " (may be the far socket's memory)"
		f.Remedy = "Let the job run on the GPU's NUMA node, which nvidia-smi topo -m shows, and measure again."
	default:
		f.Remedy = "Look for a narrower link further up (lspci -tv), for replays (nvidia-smi -q), and at the IOMMU's mode."
	}
	alone := slices.DeleteFunc(slow, func(c *hostCopy) bool { return c.WasShared() })
	if len(alone) == 0 {
		return asBusyLink(f), true
	}
	certain := slices.ContainsFunc(alone, func(c *hostCopy) bool { return c.grade(bestRate(c.Record)) == worst })
	if worst == copyUnexplained && !certain {
		return asNoisyLink(f), true
	}
	return f, true
}
