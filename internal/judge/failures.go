package judge

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/result"
)

// only returns the run with just the records of those suites, and of the nodes that could not be reached.
func only(run result.Run, suites ...string) result.Run {
	all := run.Records
	run.Records = nil
	for i := range all {
		if slices.Contains(suites, all[i].Suite) || all[i].Case == result.Unreachable {
			run.Records = append(run.Records, all[i])
		}
	}
	return run
}

// Unfit says, by host, what those suites have found wrong with a node.
func Unfit(run result.Run, suites []string) map[string]string {
	unfit := map[string]string{}
	for _, f := range faults(only(run, suites...)) {
		if host, found := Culprit(f); found {
			unfit[host] = cmp.Or(unfit[host], f.Summary)
		}
	}
	return unfit
}

// Failures are what a retest repeats. A nil one stands for a run that is no retest, and so covers everything.
type Failures struct {
	parent    *result.Manifest
	suites    map[string]*retestScope
	baselines []result.Norm
	// wantedGPUs has the nodes that had fewer GPUs than their peers, with the peers' count.
	wantedGPUs map[string]int
}

// A retestScope is what one suite repeats.
type retestScope struct {
	whole bool
	// parts are by their names in the run that failed. One with no device is a whole node.
	parts map[result.Place]result.Identity
	hosts map[string]bool
	// nodes are the inventory of the run that failed.
	nodes map[string]result.Node
}

func (s *retestScope) identityOf(at result.Place) result.Identity {
	for _, device := range s.nodes[at.Host].Devices {
		if device.Name == at.Device {
			return device.Identity()
		}
	}
	return result.Identity{}
}

func (s *retestScope) add(at result.Place) { s.addPart(at, s.identityOf(at)) }

func (s *retestScope) addPart(at result.Place, identity result.Identity) {
	if at.Host == "" {
		s.whole = true
		return
	}
	s.parts[at] = cmp.Or(s.parts[at], identity)
	s.hosts[at.Host] = true
}

// FailuresOf takes from each of the suites what it failed, could not finish, or did not test.
func FailuresOf(run result.Run, suites []string) (*Failures, error) {
	if Verdict([]result.Run{run}, Judge(run)) == result.Passed {
		return nil, fmt.Errorf("%s passed, so there is nothing to retest", run.Name)
	}
	f := &Failures{parent: run.Manifest, suites: map[string]*retestScope{}, wantedGPUs: map[string]int{}}
	for _, short := range gpuShortages(run, surveyedNodes(run)) {
		f.wantedGPUs[short.node.Host] = short.wanted
	}
	// Inherited baselines come first, so that a retest of a retest keeps the standard that failed.
	f.baselines = firstOfEachSubject(slices.Concat(deviceBaselines(run), hostCopyBaselines(run), linkBaselines(run)))
	nodes := map[string]result.Node{}
	for _, node := range run.Inventory() {
		nodes[node.Host] = node
	}
	for _, suite := range suites {
		f.suites[suite] = &retestScope{
			whole: run.CutShort() || damagedRun(run) != nil,
			parts: map[result.Place]result.Identity{}, hosts: map[string]bool{}, nodes: nodes,
		}
	}
	for _, g := range gapsOf(run) {
		if scope := f.suites[g.suite]; scope != nil {
			scope.addPart(g.at, g.identity)
			scope.add(g.at)
		}
	}
	for _, suite := range suites {
		f.suites[suite].addFaults(only(run, suite), suite)
	}
	f.addOutliers(run)
	return f, nil
}

func firstOfEachSubject(norms []result.Norm) []result.Norm {
	seen := map[string]bool{}
	return slices.DeleteFunc(norms, func(norm result.Norm) bool {
		repeated := seen[norm.Subject()]
		seen[norm.Subject()] = true
		return repeated
	})
}

// addFaults takes a run of the one suite's records.
func (s *retestScope) addFaults(run result.Run, suite string) {
	for _, finding := range faults(run) {
		stopsAPass := finding.Level == result.Fail || finding.Incomplete
		if finding.Kind == unmatchedKind || !stopsAPass && suite != result.Fabric {
			continue
		}
		places := slices.Concat(finding.At, finding.Affects)
		s.whole = s.whole || stopsAPass && len(places) == 0
		for _, at := range places {
			s.add(at)
		}
	}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Status == result.Error || r.Details[result.DetailFoundBad] != "" || r.MissesThreshold() {
			for _, at := range participants(r) {
				s.add(at)
			}
		}
	}
}

// addOutliers is for a device whose slow cases are in several suites, of which none has enough by itself.
func (f *Failures) addOutliers(run result.Run) {
	named := map[result.Place]bool{}
	for _, finding := range outliers(run) {
		for _, at := range slices.Concat(finding.At, finding.Affects) {
			named[at] = named[at] || finding.Level == result.Fail || finding.Incomplete
		}
	}
	c := newCensus(run)
	for _, group := range c.baselines(run, c.hasPeers) {
		for _, s := range c.shortfalls(group) {
			if scope := f.suites[s.Suite]; scope != nil && named[s.At] {
				scope.add(s.At)
			}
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

// Covers says whether a device is to be repeated, under whichever name it has now. With no name, it asks for any of the node.
func (f *Failures) Covers(suite, host string, device result.Device) bool {
	if f == nil || f.suites[suite].whole {
		return true
	}
	scope := f.suites[suite]
	if device.Name == "" || !scope.hosts[host] {
		return scope.hosts[host]
	}
	for _, at := range enclosing(result.Place{Host: host, Device: device.Name}) {
		if _, doubted := scope.parts[at]; doubted {
			return true
		}
	}
	alone := result.Node{Devices: []result.Device{device}}
	for at, identity := range scope.parts {
		if _, same := alone.Find(at.Device, identity); same && at.Host == host {
			return true
		}
	}
	return false
}

// Hosts is nil where all of them are covered.
func (f *Failures) Hosts(suite string) map[string]bool {
	if f == nil || f.suites[suite].whole {
		return nil
	}
	return f.suites[suite].hosts
}

// Baselines are those of the failed run, by which its retest judges a part when the rest of the fleet sits out.
func (f *Failures) Baselines() []result.Norm {
	if f == nil {
		return nil
	}
	return f.baselines
}
