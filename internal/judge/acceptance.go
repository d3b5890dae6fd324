package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file judges a run together with its retests. Each run leaves some parts to be measured again, and a later one clears
// those that it measures and finds good. A finding stands until all the parts that it concerns are cleared.

// An Acceptance is the outcome of judging a run with its retests. Repairs are the failures that the retests cleared.
type Acceptance struct {
	Repairs []record.Repair
	// Merged is the first run, with the records and the devices of its retests added. It shows what they tested between them.
	Merged record.Run
}

// An attempt is one run of a series.
type attempt struct {
	Run
	findings []record.Finding
	coverage coverage
	// failures is nil if the run passed. pending has the parts that a retest of it must measure, by host.
	failures *Failures
	pending  map[string][]*pendingPart
}

// A pendingPart is a device or a node that one suite has to measure again.
type pendingPart struct {
	gap
	// clearedBy is the first later run that measured the part and found it good. It is nil until one has.
	clearedBy *attempt
}

func isOpen(p *pendingPart) bool { return p.clearedBy == nil }

// accept judges a run and its retests as one. They must be in the order that they ran.
func (j Judge) accept(series []record.Run) Judgement {
	var attempts []*attempt
	for i, run := range series {
		attempts = append(attempts, j.newAttempt(asPartOfSeries(run, series[:i])))
	}
	judged := Judgement{Acceptance: &Acceptance{}}
	var byRun [][]record.Finding
	for i, a := range attempts {
		a.clearBy(attempts[i+1:])
		standing, repairs := a.splitFindings(attempts[i+1:])
		byRun = append(byRun, standing)
		judged.Acceptance.Repairs = append(judged.Acceptance.Repairs, repairs...)
		judged.Runs = append(judged.Runs, a.withoutWhatIsCleared())
	}
	judged.Findings = latestOf(byRun)
	judged.Findings = append(judged.Findings, notCleared(attempts, judged.Findings)...)
	slices.SortStableFunc(judged.Findings, record.WorstFirst)
	judged.Acceptance.Repairs = lastingRepairs(judged.Acceptance.Repairs, judged.Findings)
	judged.Acceptance.Merged = merged(judged.Runs)
	judged.Verdict = Verdict([]record.Run{judged.Acceptance.Merged}, judged.Findings)
	return judged
}

// merged makes one run of a series. It is unfinished if any of them is.
func merged(series []record.Run) record.Run {
	manifest := *series[0].Manifest
	manifest.Inventory = nil
	run := record.Run{Name: series[0].Name + " and its retests", Manifest: &manifest, Override: series[len(series)-1].Override}
	var entries []record.Node
	for _, each := range series {
		run.Records = append(run.Records, each.Records...)
		entries = append(entries, each.Inventory()...)
		if each.Unfinished() {
			manifest.Finished = each.Manifest.Finished
		}
	}
	for _, ofHost := range partition.By(entries, func(n record.Node) string { return n.Host }) {
		node := ofHost[0]
		devices := slices.Concat(Map(ofHost, func(n record.Node) []record.Device { return n.Devices })...)
		node.Devices = partition.Firsts(devices, func(d record.Device) string { return d.Name })
		manifest.Inventory = append(manifest.Inventory, node)
	}
	return run
}

// asPartOfSeries gives a retest the expectations of the runs before it, as well as its own.
// If its parent is among those, it no longer answers for the nodes that it left to other retests.
func asPartOfSeries(run record.Run, earlier []record.Run) record.Run {
	expected := run.Expected()
	for _, other := range earlier {
		expected = withStricter(expected, other.Expected())
	}
	run.Override = &expected
	if slices.ContainsFunc(earlier, func(other record.Run) bool { return isRetestOf(run, other) }) {
		present := hostSet(run)
		manifest := *run.Manifest
		manifest.Required = slices.DeleteFunc(slices.Clone(manifest.Required), func(r record.Requirement) bool { return !present[r.Host] })
		run.Manifest = &manifest
	}
	return run
}

// hostSet returns the hosts in a run's inventory.
func hostSet(run record.Run) map[string]bool {
	hosts := map[string]bool{}
	for _, node := range run.Inventory() {
		hosts[node.Host] = true
	}
	return hosts
}

// withStricter returns e with each baseline of other that e lacks, or for which e has a looser limit.
func withStricter(e, other record.Expectations) record.Expectations {
	e.Inventory = cmp.Or(e.Inventory, other.Inventory)
	e.Baselines = slices.Clone(e.Baselines)
	index := map[string]int{}
	for i, baseline := range e.Baselines {
		index[baseline.Subject()] = i
	}
	for _, baseline := range other.Baselines {
		if i, has := index[baseline.Subject()]; !has {
			e.Baselines = append(e.Baselines, baseline)
		} else if baseline.Misses(e.Baselines[i].Limit) {
			e.Baselines[i] = baseline
		}
	}
	return e
}

func (j Judge) newAttempt(stored record.Run) *attempt {
	a := &attempt{Run: j.Bind(stored), pending: map[string][]*pendingPart{}}
	a.findings = allFindings(a.Run)
	a.coverage = coverageOf(a.Run)
	if Verdict([]record.Run{stored}, a.findings) == record.Passed {
		return a
	}
	suites := slices.DeleteFunc(a.suites.selectionOf(a.Manifest).suites, a.readNoState)
	a.failures = j.failuresOf(a.Run, a.findings, suites)
	for _, suite := range suites {
		for _, g := range gapsOf(a.failures.requiredToClear(suite, false)) {
			a.pending[g.at.Host] = append(a.pending[g.at.Host], &pendingPart{gap: g})
		}
	}
	return a
}

// readNoState reports whether a suite is one that reads the nodes' state, and that the run neither required nor ran.
// The command line of a run from before that suite selects it too, but its retests cannot have a result for it.
func (a *attempt) readNoState(suite string) bool {
	if !a.suites.isState(suite) {
		return false
	}
	isRequired := slices.ContainsFunc(a.Manifest.Required, func(r record.Requirement) bool { return r.Suite == suite })
	return !isRequired && !slices.ContainsFunc(a.Records, func(r record.Record) bool { return r.Suite == suite })
}

// allPending lists the pending parts of every host.
func (a *attempt) allPending() (all []*pendingPart) {
	for _, host := range slices.Sorted(maps.Keys(a.pending)) {
		all = append(all, a.pending[host]...)
	}
	return all
}

// clearBy marks each pending part with the first of the later runs that clears it.
func (a *attempt) clearBy(later []*attempt) {
	for _, p := range a.allPending() {
		// A node cannot show by itself that it no longer slows a group.
		needsPartner := a.suites.isGroup(p.suite) && len(a.Inventory()) > 1
		for _, retest := range later {
			if isOpen(p) && retest.clears(p.gap) && (!needsPartner || len(retest.Inventory()) > 1) {
				p.clearedBy = retest
			}
		}
	}
}

// clears reports whether the run measured a part, and has left nothing of it to repeat.
func (a *attempt) clears(g gap) bool {
	if a.coverage.whyUnmeasured(g) != "" {
		return false
	}
	if a.failures == nil {
		return true
	}
	now := record.Device{Name: g.at.Device}
	if name, found := a.coverage.nodes[g.at.Host].Find(g.at.Device, g.identity); found {
		now.Name = name
	}
	return a.failures.suites[g.suite] != nil && !a.failures.Covers(g.suite, g.at.Host, now)
}

// concerning returns the pending parts that must be cleared for a finding to be withdrawn.
// For a failure, only the suites that measured its node count: being left out of the other suites is no evidence against the node.
func (a *attempt) concerning(f record.Finding) (parts []*pendingPart) {
	places := placesOf(f)
	if len(places) == 0 {
		return a.allPending()
	}
	for _, at := range places {
		candidates := a.pending[at.Host]
		// narrow filters the candidates, unless that would leave none.
		narrow := func(keep func(*pendingPart) bool) {
			if kept := partition.Filter(candidates, keep); kept != nil {
				candidates = kept
			}
		}
		narrow(func(p *pendingPart) bool { return at.Device == "" || p.at.Device == "" || p.at == at })
		narrow(func(p *pendingPart) bool {
			return f.Level == record.Fail && a.coverage.measured[suitePlace{p.suite, record.Place{Host: at.Host}}]
		})
		parts = append(parts, candidates...)
	}
	return parts
}

// splitFindings divides the run's findings into those that stand, and the failures that were cleared.
func (a *attempt) splitFindings(later []*attempt) (standing []record.Finding, repairs []record.Repair) {
	for _, f := range a.findings {
		parts := a.concerning(f)
		isCleared := parts != nil && !slices.ContainsFunc(parts, isOpen)
		switch {
		case f.Kind == unmatchedKind && len(later) > 0:
			// It is worked out again below, for the run and its retests together.
		case !stopsAPass(f):
			// A warning is withdrawn only if every place that it names was retested and cleared.
			if !isCleared || len(f.At) == 0 || !a.hasPendingAtEach(f.At) {
				standing = append(standing, f)
			}
		case !isCleared:
			standing = append(standing, f)
		case f.Level == record.Fail:
			repairs = append(repairs, a.repairOf(f, parts, later))
		}
	}
	if len(later) > 0 {
		standing = append(standing, unmatchedByAll(a.Run, Map(later, func(retest *attempt) Run { return retest.Run }))...)
	}
	return standing, repairs
}

func (a *attempt) hasPendingAtEach(places []record.Place) bool {
	return !slices.ContainsFunc(places, func(at record.Place) bool {
		return !slices.ContainsFunc(a.pending[at.Host], func(p *pendingPart) bool { return p.at == at })
	})
}

// repairOf describes a failure whose parts have all been cleared by some of the later runs.
func (a *attempt) repairOf(f record.Finding, parts []*pendingPart, later []*attempt) record.Repair {
	last := later[slices.Max(Map(parts, func(p *pendingPart) int { return slices.Index(later, p.clearedBy) }))]
	repair := record.Repair{
		Finding: f, FailedIn: a.Name, ClearedIn: last.Name, Suites: partition.Keys(parts, func(p *pendingPart) string { return p.suite }),
	}
	for _, at := range f.At {
		old := record.Part{Place: at}
		if i := slices.IndexFunc(f.Parts, func(p record.Part) bool { return p.Place == at }); i >= 0 {
			old = f.Parts[i]
		}
		repair.Fitted = append(repair.Fitted, fittedFor(old, a.coverage.nodes[at.Host], last.coverage.nodes[at.Host])...)
	}
	return repair
}

// fittedFor returns the new parts that have replaced an old one.
// A part is new if its serial number, GUID or UUID was not in the node before.
// If old is the whole node, every new part in the node counts.
func fittedFor(old record.Part, before, now record.Node) (fitted []record.Part) {
	known := map[string]bool{old.Label(): true}
	for _, device := range before.Devices {
		known[before.PartOf(device).Label()] = true
	}
	delete(known, "")
	// A node that was never reached has no parts to compare.
	if len(known) == 0 {
		return nil
	}
	for _, device := range now.Devices {
		part := now.PartOf(device)
		isThere := old.Device == "" || part.Place == old.Place || old.PCI != "" && part.PCI == old.PCI
		if isThere && part.Label() != "" && !known[part.Label()] {
			fitted = append(fitted, part)
		}
	}
	return fitted
}

// withoutWhatIsCleared returns the run without the errors and wrong results that a retest has made good. Its measurements all stay.
func (a *attempt) withoutWhatIsCleared() record.Run {
	run := a.Run.Run
	pending := a.allPending()
	if !slices.ContainsFunc(pending, func(p *pendingPart) bool { return !isOpen(p) }) {
		return run
	}
	allCleared := !slices.ContainsFunc(pending, isOpen)
	run.Records = partition.Filter(run.Records, func(r record.Record) bool {
		if r.Status == record.OK || r.Status == record.Skipped && r.Case != record.WholeDevice && !a.isLink(&r) {
			return true
		}
		var own []*pendingPart
		for _, at := range append(Blamed(r), r.At) {
			own = append(own, a.pending[at.Host]...)
		}
		if r.Status == record.Skipped {
			own = partition.Filter(own, func(p *pendingPart) bool { return p.suite == r.Suite && a.isWithin(p.at, r.At) })
			return own == nil || slices.ContainsFunc(own, isOpen)
		}
		return !allCleared && (own == nil || slices.ContainsFunc(own, isOpen))
	})
	if allCleared && (run.Unfinished() || run.Damage != nil) {
		manifest := *run.Manifest
		manifest.Finished = cmp.Or(manifest.Finished, pending[0].clearedBy.Manifest.Finished)
		run.Manifest = &manifest
		run.Damage = nil
	}
	return run
}

// isWithin reports whether outer is the place itself, the place that stands for all of its node's GPUs, or its node.
func (run *Run) isWithin(at, outer record.Place) bool {
	enclosing := run.enclosing(at)
	return slices.Contains(enclosing[:], outer)
}

// subjectOf returns the key that a finding shares with the same one in another run.
func subjectOf(f record.Finding) string {
	if f.Level == record.Fail && len(f.At) > 0 {
		return fmt.Sprint(f.Kind, f.At)
	}
	return repeatKey(f)
}

// latestOf takes the findings of each run in turn. Where a later run has the same finding, it keeps only that one.
func latestOf(byRun [][]record.Finding) (latest []record.Finding) {
	repeated := map[string]bool{}
	for _, findings := range slices.Backward(byRun) {
		latest = append(latest, partition.Filter(findings, func(f record.Finding) bool { return !repeated[subjectOf(f)] })...)
		for _, f := range findings {
			repeated[subjectOf(f)] = true
		}
	}
	return latest
}

// lastingRepairs lists each failure once, and leaves out those that have come back.
func lastingRepairs(repairs []record.Repair, standing []record.Finding) []record.Repair {
	stands := map[string]bool{}
	for _, f := range standing {
		stands[subjectOf(f)] = true
	}
	repairs = partition.Filter(repairs, func(r record.Repair) bool { return !stands[subjectOf(r.Finding)] })
	return partition.Firsts(repairs, func(r record.Repair) string { return fmt.Sprint(subjectOf(r.Finding), r.ClearedIn) })
}

// notCleared returns a finding for each run's pending parts that no retest cleared.
// It skips the nodes that another finding already keeps from passing.
func notCleared(attempts []*attempt, standing []record.Finding) (findings []record.Finding) {
	named := map[string]bool{}
	for _, f := range partition.Filter(standing, stopsAPass) {
		if len(placesOf(f)) == 0 {
			return nil
		}
		for _, at := range placesOf(f) {
			named[at.Host] = true
		}
	}
	for _, a := range attempts[:len(attempts)-1] {
		open := partition.Filter(a.allPending(), func(p *pendingPart) bool { return isOpen(p) && !named[p.at.Host] })
		if open == nil {
			continue
		}
		f := Incomplete(KindUntested, "", "Retest it on those nodes, and name that retest too.")
		f.Affects = partition.Keys(open, func(p *pendingPart) record.Place { return p.at })
		suites := strings.Join(partition.Keys(open, func(p *pendingPart) string { return p.suite }), ", ")
		f.Summary = Summary(f.Affects, "not cleared, with no good result in %s since %s", suites, a.Name)
		f.Evidence = []string{"no later run measured it there and found it good"}
		f.Reproduce = ContinueCommand(a.Run.Run, "retest")
		own := []record.Finding{f}
		nameParts(a.Run, own)
		findings = append(findings, own...)
		for _, at := range f.Affects {
			named[at.Host] = true
		}
	}
	return findings
}
