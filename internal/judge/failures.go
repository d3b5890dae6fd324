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
	run.Records = slices.DeleteFunc(slices.Clone(run.Records), func(r result.Record) bool {
		return !slices.Contains(suites, r.Suite) && r.Case != result.Unreachable
	})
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
	// places are by suite. One with no device is a whole node, and one with no host the whole suite.
	places map[string]map[result.Place]bool
	norms  []result.Norm
}

// FailuresOf takes from each of the suites what it failed, could not finish, or was kept from testing.
func FailuresOf(run result.Run, suites []string) (*Failures, error) {
	if Verdict([]result.Run{run}, Judge(run)) == result.Passed {
		return nil, fmt.Errorf("%s passed, so there is nothing to retest", run.Name)
	}
	f := &Failures{map[string]map[result.Place]bool{}, fleetNorms(run)}
	for _, name := range suites {
		own, places := only(run, name), map[result.Place]bool{}
		for _, finding := range Judge(own) {
			if finding.Level == result.Fail && len(finding.At) == 0 && finding.Kind != unmatchedKind {
				places[result.Place{}] = true
			}
			for i := 0; i < len(finding.At) && (finding.Level == result.Fail || name == result.Fabric); i++ {
				places[finding.At[i]] = true
			}
		}
		for i := range own.Records {
			if r := &own.Records[i]; r.Status == result.Error || r.Details[result.DetailFoundBad] != "" || r.MissesThreshold() {
				if places[r.At] = true; r.Peer != nil {
					places[*r.Peer] = true
				}
			}
		}
		if run.Manifest.Finished.IsZero() {
			places[result.Place{}] = true
		}
		f.places[name] = places
	}
	return f, nil
}

// Has says whether any of a suite is to be repeated.
func (f *Failures) Has(suite string) bool { return f == nil || len(f.places[suite]) > 0 }

// Covers says whether a device is, or for a place with no device, whether any of that node is.
func (f *Failures) Covers(suite string, at result.Place) bool {
	if f == nil || f.places[suite][result.Place{}] {
		return true
	}
	for failed := range f.places[suite] {
		// "cuda" stands for GPUs that could not be counted.
		if failed.Host == at.Host && (failed.Device == "" || at.Device == "" || failed.Device == at.Device || strings.HasPrefix(at.Device, failed.Device+":")) {
			return true
		}
	}
	return false
}

// Hosts is nil where all of them are covered.
func (f *Failures) Hosts(suite string) map[string]bool {
	if f == nil || f.places[suite][result.Place{}] {
		return nil
	}
	hosts := map[string]bool{}
	for at := range f.places[suite] {
		hosts[at.Host] = true
	}
	return hosts
}

// Norms are what was usual in the failed run, by which its retest judges a device when the rest of the fleet sits out.
func (f *Failures) Norms() []result.Norm {
	if f == nil {
		return nil
	}
	return f.norms
}
