package judge

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/record"
)

// This file works out what a retest (--retest) must repeat: for each suite, the devices and nodes that failed or went untested.

// withSuites returns the run with just the records of those suites, and of the nodes that could not be reached.
func withSuites(run Run, suites ...string) Run {
	all := run.Records
	run.Records = nil
	for i := range all {
		if slices.Contains(suites, all[i].Suite) || all[i].Case == record.Unreachable {
			run.Records = append(run.Records, all[i])
		}
	}
	return run
}

// Unfit returns, by host, the summary of the first failure that the named suites found in that node.
func (j Judge) Unfit(run record.Run, suites []string) map[string]string {
	unfit := map[string]string{}
	for _, f := range faults(withSuites(j.Bind(run), suites...)) {
		if host, found := Culprit(f); found {
			unfit[host] = cmp.Or(unfit[host], f.Summary)
		}
	}
	return unfit
}

// Failures are what a retest repeats. A nil one stands for a run that is no retest, and so covers everything.
type Failures struct {
	// parent is the run that failed, without its records.
	parent    Run
	suites    map[string]*retestScope
	baselines []record.Baseline
	// wantedGPUs has the nodes that had fewer GPUs than their peers, with the peers' count.
	wantedGPUs map[string]int
}

// A retestScope is what one suite repeats.
type retestScope struct {
	whole bool
	// parts are keyed by their names in the run that failed. A place with no device is a whole node.
	parts map[record.Place]record.Identity
	hosts map[string]bool
	// nodes are the inventory of the run that failed.
	nodes map[string]record.Node
}

func (s *retestScope) identityOf(at record.Place) record.Identity {
	for _, device := range s.nodes[at.Host].Devices {
		if device.Name == at.Device {
			return device.Identity()
		}
	}
	return record.Identity{}
}

func (s *retestScope) add(at record.Place) { s.addPart(at, s.identityOf(at)) }

func (s *retestScope) addPart(at record.Place, identity record.Identity) {
	if at.Host == "" {
		s.whole = true
		return
	}
	s.parts[at] = cmp.Or(s.parts[at], identity)
	s.hosts[at.Host] = true
}

// FailuresOf returns what a retest repeats: what each of the suites failed, could not finish, or did not test.
func (j Judge) FailuresOf(stored record.Run, suites []string) (*Failures, error) {
	run := j.Bind(stored)
	findings := allFindings(run)
	if Verdict([]record.Run{stored}, findings) == record.Passed {
		return nil, fmt.Errorf("%s passed, so there is nothing to retest", run.Name)
	}
	return j.failuresOf(run, findings, suites), nil
}

// failuresOf is FailuresOf for a run that is known not to have passed, given its findings.
func (j Judge) failuresOf(run Run, findings []record.Finding, suites []string) *Failures {
	f := &Failures{parent: j.Bind(record.Run{Manifest: run.Manifest}), suites: map[string]*retestScope{}, wantedGPUs: map[string]int{}}
	for _, short := range gpuShortages(run, inventoriedNodes(run)) {
		f.wantedGPUs[short.node.Host] = short.wanted
	}
	f.baselines = retestBaselines(run)
	nodes := map[string]record.Node{}
	for _, node := range run.Inventory() {
		nodes[node.Host] = node
	}
	for _, suite := range suites {
		f.suites[suite] = &retestScope{
			whole: run.Unfinished() || damagedRun(run) != nil,
			parts: map[record.Place]record.Identity{}, hosts: map[string]bool{}, nodes: nodes,
		}
	}
	for _, g := range coverageGaps(run) {
		if scope := f.suites[g.suite]; scope != nil {
			scope.addPart(g.at, g.identity)
			scope.add(g.at)
		}
	}
	for _, suite := range suites {
		f.suites[suite].addFaults(withSuites(run, suite), suite)
	}
	f.addOutliers(run)
	f.addLoads(run, findings)
	return f
}

// addFaults adds the places of one suite's failures and errors. The run has only that suite's records.
func (s *retestScope) addFaults(run Run, suite string) {
	for _, finding := range faults(run) {
		if finding.Kind == unmatchedKind || !stopsAPass(finding) && !run.suites.isPairs(suite) {
			continue
		}
		places := finding.At
		if stopsAPass(finding) {
			places = placesOf(finding)
		}
		// Uplinks are judged against other leaves under the same load.
		s.whole = s.whole || stopsAPass(finding) && len(places) == 0 || finding.Kind == KindUplinks
		for _, at := range places {
			s.add(at)
		}
	}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Status == record.Error || r.WasFoundBad() || r.MissesThreshold() {
			for _, at := range participants(r) {
				s.add(at)
			}
		}
	}
}

// addOutliers adds each outlier to every suite in which it was slow.
// A device is an outlier by its cases in all suites, so addFaults, which sees one suite at a time, can miss it.
func (f *Failures) addOutliers(run Run) {
	named := map[record.Place]bool{}
	for _, finding := range outliers(run) {
		for _, at := range slices.Concat(finding.At, finding.Affects) {
			named[at] = named[at] || stopsAPass(finding)
		}
	}
	fleet := NewFleet(run)
	for _, group := range fleet.baselines(fleet.hasPeers) {
		for _, s := range fleet.shortfalls(group) {
			if scope := f.suites[s.Suite]; scope != nil && named[s.At] {
				scope.add(s.At)
			}
		}
	}
}

// addLoads repeats, on a node that became worse during the run, every suite that measured it.
func (f *Failures) addLoads(run Run, findings []record.Finding) {
	worse := map[string]bool{}
	for _, finding := range findings {
		if host, found := Culprit(finding); found && finding.Kind == KindUnderLoad {
			worse[host] = true
		}
	}
	if len(worse) == 0 {
		return
	}
	for at := range coverageOf(run).measured {
		if scope := f.suites[at.suite]; scope != nil && worse[at.at.Host] {
			scope.add(record.Place{Host: at.at.Host})
		}
	}
}

// Has says whether any of a suite is to be repeated.
func (f *Failures) Has(suite string) bool {
	if f == nil {
		return true
	}
	scope := f.suites[suite]
	return scope != nil && (scope.whole || len(scope.parts) > 0)
}

// Covers reports whether the retest repeats a device, even one that has been renamed.
// For a device with no name, it reports whether any part of the node is repeated.
func (f *Failures) Covers(suite, host string, device record.Device) bool {
	if f == nil || f.suites[suite].whole {
		return true
	}
	scope := f.suites[suite]
	if device.Name == "" || !scope.hosts[host] {
		return scope.hosts[host]
	}
	for _, at := range f.parent.enclosing(record.Place{Host: host, Device: device.Name}) {
		if _, retested := scope.parts[at]; retested {
			return true
		}
	}
	alone := record.Node{Devices: []record.Device{device}}
	for at, identity := range scope.parts {
		if _, same := alone.Find(at.Device, identity); same && at.Host == host {
			return true
		}
	}
	return false
}

// Hosts returns the hosts that a suite repeats, or nil if it repeats all.
func (f *Failures) Hosts(suite string) map[string]bool {
	if f == nil || f.suites[suite].whole {
		return nil
	}
	return f.suites[suite].hosts
}

// Baselines returns those of the failed run. The retest judges a part by them, since the part's peers are not measured again.
func (f *Failures) Baselines() []record.Baseline {
	if f == nil {
		return nil
	}
	return f.baselines
}
