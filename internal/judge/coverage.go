package judge

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file compares what a run was required to measure with what it did measure, and reports each gap.
// A "kind" of device is a name such as "cuda", which stands for all of a node's GPUs.

// A suitePlace is a device, a kind of device or a node, in one suite.
type suitePlace struct {
	suite string
	at    record.Place
}

// A coverage is what a run has a result for.
type coverage struct {
	run   Run
	nodes map[string]record.Node
	// measured has each device with a result, and with it that device's kind and its node.
	measured map[suitePlace]bool
	// ranksListed has each suite and kind of device for which a group's record lists its ranks. Its keys have no host.
	ranksListed map[suitePlace]bool
	// reasons says why a place has no result. Each reason is also stored under a key with no suite, and under one with no host.
	reasons map[suitePlace]string
}

func coverageOf(run Run) coverage {
	c := coverage{
		run:         run,
		nodes:       map[string]record.Node{},
		measured:    map[suitePlace]bool{},
		ranksListed: map[suitePlace]bool{},
		reasons:     map[suitePlace]string{},
	}
	for _, node := range run.Inventory() {
		c.nodes[node.Host] = node
	}
	// A busy device cannot pass a retest, since its speed is not judged.
	var busy map[record.Place]bool
	if run.IsRetest() {
		busy = busyDevices(run)
	}
	for i := range run.Records {
		r := &run.Records[i]
		suite := run.suite(r.Suite)
		switch {
		case r.Status == record.Skipped, r.Status == record.Error:
			c.addReason(r.Suite, r.At, r.Reason)
		case suite.IsCase != nil && !suite.IsCase(r), matches(suite.IsSummary, r):
			// Evidence and summaries meet no requirement.
		case run.suites.isLocal(r.Suite) && busy[r.At]:
			c.addReason(r.Suite, r.At, "it was busy with other work")
		default:
			c.addResult(r)
		}
	}
	return c
}

func (c coverage) addReason(suite string, at record.Place, reason string) {
	for _, key := range []suitePlace{{suite, at}, {"", at}, {suite, record.Place{Device: c.run.KindOf(at.Device)}}} {
		c.reasons[key] = cmp.Or(c.reasons[key], reason)
	}
}

func (c coverage) addResult(r *record.Record) {
	mark := func(at record.Place) {
		if c.measured[suitePlace{r.Suite, at}] {
			return
		}
		for _, place := range c.run.enclosing(at) {
			c.measured[suitePlace{r.Suite, place}] = true
		}
	}
	mark(r.At)
	if c.run.isLink(r) {
		mark(*r.Peer)
	}
	if !c.run.suites.isGroup(r.Suite) {
		return
	}
	mark(record.Place{Device: r.At.Device})
	for _, rank := range r.Ranks {
		mark(rank.At)
	}
	if r.Ranks != nil && r.Status == record.OK {
		c.ranksListed[suitePlace{r.Suite, record.Place{Device: c.run.KindOf(r.At.Device)}}] = true
		c.ranksListed[suitePlace{r.Suite, record.Place{}}] = true
	}
}

// has reports whether a suite has a result for a place.
func (c coverage) has(suite string, at record.Place) bool {
	kind := suitePlace{suite, record.Place{Device: c.run.KindOf(at.Device)}}
	if !c.run.suites.isGroup(suite) || c.ranksListed[kind] {
		return c.measured[suitePlace{suite, at}]
	}
	// If a group's records do not list its ranks, it is taken to cover every node that it did not explicitly leave out.
	_, present := c.nodes[at.Host]
	leftOut := c.reasons[suitePlace{suite, record.Place{Host: at.Host}}] != ""
	return c.measured[suitePlace{suite, at}] || c.measured[kind] && present && !leftOut
}

// A gap is something that a suite was required to measure, and did not.
type gap struct {
	suitePlace
	identity record.Identity
	reason   string
}

// coverageGaps compares what the run required with what it measured.
func coverageGaps(run Run) (gaps []gap) {
	c := coverageOf(run)
	for _, g := range gapsOf(requiredOf(run)) {
		g.reason = c.whyUnmeasured(g)
		if g.reason != "" {
			gaps = append(gaps, g)
		}
	}
	return partition.Firsts(gaps, func(g gap) suitePlace { return g.suitePlace })
}

// gapsOf returns the gaps that there would be if nothing was measured. They have no reasons.
func gapsOf(requirements []record.Requirement) (gaps []gap) {
	for _, required := range requirements {
		devices := required.Devices
		if devices == nil {
			devices = []string{""}
		}
		for _, device := range devices {
			at := record.Place{Host: required.Host, Device: device}
			gaps = append(gaps, gap{suitePlace: suitePlace{required.Suite, at}, identity: required.Identities[device]})
		}
	}
	return gaps
}

// whyUnmeasured says why a required part has no result. It returns "" if it has one.
func (c coverage) whyUnmeasured(g gap) string {
	at := g.at
	node, present := c.nodes[at.Host]
	if present && g.identity != (record.Identity{}) {
		name, found := node.Find(at.Device, g.identity)
		if !found {
			return "the node no longer has the part that had this name: " + human.Join(", ", g.identity.PCI, g.identity.UUID)
		}
		at.Device = name
	}
	if c.has(g.suite, at) {
		return ""
	}
	var reason string
	for _, place := range c.run.enclosing(at) {
		reason = cmp.Or(reason, c.reasons[suitePlace{g.suite, place}])
	}
	if c.run.suites.isGroup(g.suite) {
		reason = cmp.Or(reason, c.reasons[suitePlace{g.suite, record.Place{Device: c.run.KindOf(at.Device)}}])
	}
	_, listed := node.Find(at.Device, record.Identity{})
	listed = listed || slices.ContainsFunc(node.Devices, func(d record.Device) bool { return d.Name == at.Device })
	if !listed {
		// A run explains a device that cannot be used just once, in a record of the first suite.
		reason = cmp.Or(c.reasons[suitePlace{"", at}], reason)
	}
	switch {
	case reason != "":
		return reason
	case !present:
		return "it is not among this run's nodes"
	case !listed && at.Device != "" && at.Device != record.AnyGPU:
		return "the node has no such device now"
	}
	return "nothing was measured on it"
}

// untested returns one finding for all the gaps that have the same reason.
// It skips the nodes that have failed, and a run that was cut short, since those are reported already.
func untested(run Run, others []record.Finding) (findings []record.Finding) {
	if run.Unfinished() {
		return nil
	}
	failed := map[string]bool{}
	for _, f := range others {
		if host, isSoleCulprit := Culprit(f); isSoleCulprit {
			failed[host] = true
		}
	}
	gaps := slices.DeleteFunc(coverageGaps(run), func(g gap) bool { return failed[g.at.Host] })
	for _, same := range partition.By(gaps, func(g gap) string { return g.reason }) {
		places := partition.Keys(same, func(g gap) record.Place { return g.at })
		suites := strings.Join(partition.Keys(same, func(g gap) string { return g.suite }), ", ")
		summary := Summary(places, "no result in %s", suites)
		if run.IsRetest() {
			summary = Summary(places, "not cleared, with no result in %s since %s", suites, run.Manifest.Parent)
		}
		f := Incomplete(KindUntested, summary, untestedRemedy(run, same[0]))
		f.Evidence = []string{same[0].reason}
		f.Affects = places
		findings = append(findings, f)
	}
	return findings
}

func untestedRemedy(run Run, g gap) string {
	const first = "Remove the cause, and run it again."
	hint := run.suite(g.suite).UntestedHint
	kind := run.KindOf(g.at.Device)
	switch {
	case hint != "":
		return first + " " + hint
	case kind == record.AMDGPU:
		return "Only `ridgeline fabric` tests AMD GPUs. To test only the CPU, use --device cpu."
	case kind == record.AnyGPU:
		return first + " To test less on purpose, use --device cpu or --suite."
	}
	return first
}
