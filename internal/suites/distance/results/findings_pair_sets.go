package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/gpumodel"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file decides what each pair of GPUs is compared with: its node's other pairs, those of other nodes, and a floor.

// A pair is slow under these shares of its baseline. Pairs on NVLink are within a few percent of each other.
// Those on PCIe vary with the switches and sockets on their path.
const slowOverNVLink, slowOverPCIe = 0.8, 0.5

// leastOfHostCopy is the floor of a pair on PCIe, as a share of its GPUs' copies to the host. Staging through the host gives about half.
const leastOfHostCopy = 0.2

// A nodePairs is the pairs of one node from GPUs of one model to GPUs of one model, at one size.
type nodePairs struct {
	pairs      []*record.Record
	from, to   string
	layout     nvlinkLayout
	linksKnown bool
	// gpus counts the node's GPUs, tested or not.
	gpus int
	// nvlinkPeer is the GPUs' record.FactNVLinkPeer.
	nvlinkPeer string
}

func isPairCopy(r *record.Record) bool {
	return r.Suite == Name && r.Status == record.OK && r.Case == DeviceToDevice && r.Peer != nil && pairRate(r) > 0
}

// groupPairs sorts the run's pairs by node, models and size.
func groupPairs(run judge.Run) (groups []nodePairs) {
	var pairs []*record.Record
	for i := range run.Records {
		if isPairCopy(&run.Records[i]) {
			pairs = append(pairs, &run.Records[i])
		}
	}
	models := run.Models()
	nodes := map[string]record.Node{}
	for _, node := range run.Inventory() {
		nodes[node.Host] = node
	}
	for _, same := range partition.By(pairs, func(r *record.Record) [4]string {
		return [4]string{r.At.Host, models[r.At], models[*r.Peer], r.Params.Text(record.ParamBytes)}
	}) {
		node := nodes[same[0].At.Host]
		g := nodePairs{pairs: same, from: models[same[0].At], to: models[*same[0].Peer]}
		g.layout = newNVLinkLayout(same, g.from, gpusInNode(node))
		g.gpus = max(gpusInNode(node), len(g.layout.island))
		g.linksKnown = slices.ContainsFunc(same, func(r *record.Record) bool { return r.Details[DetailPairLink] != "" })
		for _, gpu := range node.GPUs() {
			if gpu.Model == g.from && gpu.Facts[record.FactNVLinkPeer] != "" {
				g.nvlinkPeer = gpu.Facts[record.FactNVLinkPeer]
			}
		}
		groups = append(groups, g)
	}
	return groups
}

// gpusInNode counts a node's GPUs, with those that the run was not granted where the bus could be read.
func gpusInNode(node record.Node) int {
	if node.Bus != nil && node.Bus.NVIDIA > 0 {
		return node.Bus.NVIDIA
	}
	return len(node.GPUs())
}

// needsNVLink reports whether a pair was built with NVLink. Without NVML no pair is known to have it, nor to have lost it.
func (g nodePairs) needsNVLink(r *record.Record) bool {
	if g.from != g.to || !g.linksKnown {
		return overNVLink(r)
	}
	return g.layout.expects(r)
}

// nvlinkFloor is the floor of the pairs that were built with NVLink. Where the wiring is unknown, it is that of the slower kind.
func (g nodePairs) nvlinkFloor() gpumodel.Floor {
	platform := gpumodel.PlatformOf(g.from)
	hasSwitches := platform.InRack || gpumodel.NeedsSwitches(g.gpus)
	if g.nvlinkPeer != "" {
		hasSwitches = g.nvlinkPeer == record.NVSwitch
	}
	switch {
	case platform.Pair.Healthy == 0:
		return gpumodel.SingleNVLink
	case hasSwitches:
		return platform.Pair
	}
	return platform.DirectPair()
}

// subject names the same kind of pair in every node that is built like this one.
func (g nodePairs) subject(kind string) record.Baseline {
	params := record.Params{
		record.ParamBytes: g.pairs[0].Params.Text(record.ParamBytes), "gpus": fmt.Sprint(g.gpus), "to": g.to, "kind": kind + g.nvlinkPeer,
	}
	return record.Baseline{Suite: Name, Case: DeviceToDevice, Model: g.from, Params: params, Metric: record.GBytes}
}

// A pairSet is the pairs of one node that should all be as fast as each other.
type pairSet struct {
	pairs       []*record.Record
	needsNVLink bool
	floor       gpumodel.Floor
	// own is the rate of the set's healthy pairs, and median that of its median pair. Each is 0 if every pair has lost its NVLink.
	own, median float64
	// fleet names the sets like this one in other nodes, and has their baseline. It is zero where the kind of path is unknown.
	fleet record.Baseline
}

// pairSets returns the sets of every node. A retest is also compared with the baselines of the run that failed.
func pairSets(run judge.Run, groups []nodePairs, copies []*hostCopy) (sets []*pairSet) {
	hostLinks := map[record.Place]*hostCopy{}
	for _, c := range copies {
		hostLinks[c.At] = c
	}
	for _, g := range groups {
		if pairs := partition.Filter(g.pairs, g.needsNVLink); pairs != nil {
			sets = append(sets, g.nvlinkSet(pairs))
		}
		sets = append(sets, g.pcieSets(hostLinks)...)
	}
	inherited := inheritedMedians(run)
	compared := partition.Filter(sets, func(s *pairSet) bool { return s.fleet.Model != "" && s.median > 0 })
	for _, peers := range partition.By(compared, func(s *pairSet) string { return s.fleet.Subject() }) {
		mode := measure.FasterMode(judge.Map(peers, func(s *pairSet) float64 { return s.median }), 1-peers[0].leastShare())
		baseline := max(mode.Median, inherited[peers[0].fleet.Subject()])
		for _, s := range peers {
			s.fleet.Median = baseline
		}
	}
	return sets
}

// inheritedMedians returns the baselines of the run that this one retests, by subject.
func inheritedMedians(run judge.Run) map[string]float64 {
	inherited := map[string]float64{}
	for _, baseline := range run.Expected().Inherited {
		inherited[baseline.Subject()] = max(inherited[baseline.Subject()], baseline.Median)
	}
	return inherited
}

// nvlinkSet makes the set of the pairs that were built with NVLink. The fastest is the baseline, since most may share a bad GPU.
func (g nodePairs) nvlinkSet(pairs []*record.Record) *pairSet {
	s := &pairSet{pairs: pairs, needsNVLink: true, floor: g.nvlinkFloor(), fleet: g.subject("NVLink")}
	if rates := judge.Map(partition.Filter(pairs, overNVLink), pairRate); rates != nil {
		s.own = slices.Max(rates)
		s.median = measure.Median(rates)
	}
	return s
}

// pcieSets groups the other pairs by their kind of path, and their narrower slot.
func (g nodePairs) pcieSets(hostLinks map[record.Place]*hostCopy) (sets []*pairSet) {
	// lesser returns the smaller of something about the two GPUs' links to the host, or 0 if either was not measured.
	lesser := func(r *record.Record, of func(*hostCopy) float64) float64 {
		if hostLinks[r.At] == nil || hostLinks[*r.Peer] == nil {
			return 0
		}
		return min(of(hostLinks[r.At]), of(hostLinks[*r.Peer]))
	}
	kind := func(r *record.Record) string {
		return fmt.Sprint(pairRoute(r), " ", lesser(r, func(c *hostCopy) float64 { return c.metrics.BestLinkGBytes }))
	}
	for _, pairs := range partition.By(slices.DeleteFunc(slices.Clone(g.pairs), g.needsNVLink), kind) {
		rates := slices.Sorted(slices.Values(judge.Map(pairs, pairRate)))
		s := &pairSet{pairs: pairs, median: rates[len(rates)/2]}
		// Where the paths are unknown, a few may be of a faster kind.
		s.own = s.median
		if pairs[0].Details[DetailPairLink] != "" {
			s.own = measure.FasterMode(rates, 1-slowOverPCIe).Median
			s.fleet = g.subject(kind(pairs[0]))
			hostRates := judge.Map(pairs, func(r *record.Record) float64 { return lesser(r, func(c *hostCopy) float64 { return c.rate }) })
			s.floor = gpumodel.Floor{Healthy: slices.Min(hostRates), Source: "its copies to the host", Share: leastOfHostCopy}
		}
		sets = append(sets, s)
	}
	return sets
}

func (s *pairSet) leastShare() float64 {
	if s.needsNVLink {
		return slowOverNVLink
	}
	return slowOverPCIe
}

// slowPairs returns the pairs that have lost their NVLink, or miss the strictest of the set's standards.
func (s *pairSet) slowPairs() (slow []slowPair) {
	for _, r := range s.pairs {
		p := slowPair{Record: r, needsNVLink: s.needsNVLink}
		p.lostNVLink = s.needsNVLink && !overNVLink(r) && (r.Details[DetailPairLink] != "" || r.Details[DetailRoute] == RouteStaged)
		p.baseline = max(s.own, s.fleet.Median)
		p.limit = s.leastShare() * p.baseline
		if limit := floorLimit(s.floor, r); limit > p.limit {
			p.limit = limit
			p.floor = s.floor
		}
		if p.lostNVLink || pairRate(r) < p.limit {
			slow = append(slow, p)
		}
	}
	return slow
}

// floorLimit returns a floor's limit for a pair. Copies are timed by the host, so a slow host's own latency is allowed for.
func floorLimit(floor gpumodel.Floor, r *record.Record) float64 {
	const mostLatencyUS = 50
	floor.LatencyUS = max(floor.LatencyUS, min(metricsOf(r).LatencyNS/1e3, mostLatencyUS))
	return floor.Limit(float64(paramsOf(r).Bytes))
}

// pairBaselines are those that a retest of the run inherits.
func pairBaselines(run judge.Run) (baselines []record.Baseline) {
	groups := groupPairs(run)
	for _, s := range pairSets(run, groups, hostCopies(run, run.Models())) {
		if s.fleet.Median > 0 {
			baselines = append(baselines, s.fleet)
		}
	}
	for _, node := range bridgedNodes(run, groups) {
		if node.confirmed {
			baselines = append(baselines, node.baseline())
		}
	}
	return partition.Firsts(baselines, record.Baseline.Subject)
}
