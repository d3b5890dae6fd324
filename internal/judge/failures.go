package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	for _, f := range Judge(only(run, suites...)) {
		if host, found := Culprit(f); found {
			unfit[host] = cmp.Or(unfit[host], f.Summary)
		}
	}
	return unfit
}

// Failures are what a retest repeats. A nil one stands for a run that is no retest, and so covers everything.
type Failures struct {
	parent string
	suites map[string]*doubts
	norms  []result.Norm
	// fleet says that the parent had several nodes.
	fleet bool
}

// doubts are one suite's.
type doubts struct {
	whole bool
	// places with no device are whole nodes.
	places map[result.Place]bool
	hosts  map[string]bool
	// owed is what it takes to clear each place that failed.
	owed map[result.Place]proof
	// linked has the hosts of every link that the failed run tried.
	linked map[string]bool
}

func (d *doubts) add(at result.Place, needs proof) {
	if at.Host == "" {
		d.whole = true
		return
	}
	d.places[at], d.hosts[at.Host], d.owed[at] = true, true, max(d.owed[at], needs)
}

// FailuresOf takes from each of the suites what it failed, could not finish, or was kept from testing.
func FailuresOf(run result.Run, suites []string) (*Failures, error) {
	if Verdict([]result.Run{run}, Judge(run)) == result.Passed {
		return nil, fmt.Errorf("%s passed, so there is nothing to retest", run.Name)
	}
	f := &Failures{run.Name, map[string]*doubts{}, fleetNorms(run), len(run.Manifest.Inventory) > 1}
	for _, name := range suites {
		f.suites[name] = doubtsOf(only(run, name), name)
	}
	// A device may fail by slow cases of several suites, of which none has enough by itself.
	c := newCensus(run)
	for _, own := range c.shortfalls(run) {
		if finding, _ := c.slowDevice(run, own); finding.Level == result.Fail {
			for _, s := range own {
				if d := f.suites[s.Suite]; d != nil {
					d.add(s.At, measured)
				}
			}
		}
	}
	return f, nil
}

// doubtsOf takes a run of the one suite's records.
func doubtsOf(run result.Run, suite string) *doubts {
	d := &doubts{whole: run.Manifest.Finished.IsZero(), places: map[result.Place]bool{}, hosts: map[string]bool{}, owed: map[result.Place]proof{}, linked: map[string]bool{}}
	// A suite that measured nothing anywhere may not apply to this fleet.
	needs := present
	if slices.ContainsFunc(run.Records, func(r result.Record) bool { return r.Status == result.OK || r.Status == result.Wrong }) {
		needs = measured
	}
	for _, finding := range Judge(run) {
		failed := finding.Level == result.Fail && finding.Kind != unmatchedKind
		d.whole = d.whole || failed && len(finding.At) == 0
		for _, at := range finding.At {
			if failed {
				d.add(at, needs)
			} else if suite == result.Fabric {
				d.add(at, nothing)
			}
		}
	}
	for i := range run.Records {
		r := &run.Records[i]
		if r.OnLink() {
			d.linked[r.At.Host], d.linked[r.Peer.Host] = true, true
		}
		if r.Status == result.Error || r.Details[result.DetailFoundBad] != "" || r.MissesThreshold() || r.Untrue() {
			if d.add(r.At, needs); r.Peer != nil {
				d.add(*r.Peer, needs)
			}
		}
	}
	usual, _ := majority(run.Manifest.Inventory, func(n result.Node) int { return len(gpusOf(n)) })
	for _, node := range run.Manifest.Inventory {
		if at := (result.Place{Host: node.Host}); d.whole || d.places[at] {
			d.owed[at] = max(d.owed[at], needs)
			if usual != nil && len(gpusOf(node)) < len(gpusOf(usual[0])) {
				node = usual[0]
			}
			for _, gpu := range gpusOf(node) {
				at.Device = gpu.Name
				d.owed[at] = max(d.owed[at], present)
			}
		}
	}
	return d
}

// Has says whether any of a suite is to be repeated.
func (f *Failures) Has(suite string) bool {
	return f == nil || f.suites[suite].whole || len(f.suites[suite].places) > 0
}

// Covers says whether a device is, or for a place with no device, whether any of that node is.
func (f *Failures) Covers(suite string, at result.Place) bool {
	if f == nil || f.suites[suite].whole {
		return true
	} else if at.Device == "" {
		return f.suites[suite].hosts[at.Host]
	}
	return slices.ContainsFunc(enclosing(at), func(p result.Place) bool { return f.suites[suite].places[p] })
}

// enclosing lists a device, its kind and its node. The kind, "cuda", stands for GPUs that could not be counted.
func enclosing(at result.Place) []result.Place {
	kind, _, _ := strings.Cut(at.Device, ":")
	return []result.Place{at, {Host: at.Host, Device: kind}, {Host: at.Host}}
}

// Hosts is nil where all of them are covered.
func (f *Failures) Hosts(suite string) map[string]bool {
	if f == nil || f.suites[suite].whole {
		return nil
	}
	return f.suites[suite].hosts
}

// Norms are what was usual in the failed run, by which its retest judges a device when the rest of the fleet sits out.
func (f *Failures) Norms() []result.Norm {
	if f == nil {
		return nil
	}
	return f.norms
}
