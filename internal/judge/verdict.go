package judge

import (
	"slices"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// Verdict sums up runs and their findings. It passes only runs that finished, measured something, and have no error.
// Judge has turned each requirement that they did not meet into a finding.
func Verdict(runs []record.Run, findings []record.Finding) record.Verdict {
	switch {
	case slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Level == record.Fail }):
		return record.Failed
	case slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Incomplete }), slices.ContainsFunc(runs, isUnfinished):
		return record.Incomplete
	}
	return record.Passed
}

func isUnfinished(run record.Run) bool {
	measured := false
	for i := range run.Records {
		if run.Records[i].Status == record.Error {
			return true
		}
		measured = measured || run.Records[i].Status == record.OK
	}
	return !measured || run.Unfinished()
}

// A HostState is the verdict on one host. A later one outweighs an earlier.
type HostState int

const (
	HostUntested HostState = iota
	HostPassed
	HostWarned
	HostIncomplete
	// HostSuspect is for a host that a failure names along with others, or without settling that it is at fault.
	HostSuspect
	HostFailed
)

// HostStates are all of them, in order.
var HostStates = []HostState{HostUntested, HostPassed, HostWarned, HostIncomplete, HostSuspect, HostFailed}

func (s HostState) String() string {
	return [...]string{"untested", "passed", "warned", "incomplete", "suspect", "failed"}[s]
}

// Healthy reports whether the host can be accepted.
func (s HostState) Healthy() bool { return s == HostPassed || s == HostWarned }

// A HostVerdict is a host's state, and the reason for it.
type HostVerdict struct {
	State HostState
	Why   string
}

// HostVerdicts are by host.
type HostVerdicts map[string]HostVerdict

// IsNamed reports whether a host is known. It is not for a log that names none.
func IsNamed(host string) bool { return host != "" && host != record.Unknown }

// mark gives a host the state, unless it has a more severe one already.
func (v HostVerdicts) mark(host string, state HostState, why string) {
	if old, known := v[host]; IsNamed(host) && (!known || state > old.State) {
		v[host] = HostVerdict{state, why}
	}
}

// Hosts returns a verdict for each host. If the runs did not pass, at least one host is not healthy.
func (Judge) Hosts(runs []record.Run, findings []record.Finding) HostVerdicts {
	v := HostVerdicts{}
	for _, f := range partition.Filter(findings, stopsAPass) {
		for _, at := range placesOf(f) {
			v.mark(at.Host, stateFrom(f), f.Summary)
		}
	}
	for _, run := range runs {
		v.markRecords(run)
		for _, node := range run.Inventory() {
			v.mark(node.Host, HostUntested, "nothing was measured on it")
		}
	}
	// A warned host counts as healthy, so a warning leaves an untested host as it is.
	for _, f := range findings {
		for _, at := range placesOf(f) {
			if v[at.Host].State == HostPassed {
				v.mark(at.Host, HostWarned, f.Summary)
			}
		}
	}
	// A finding with no place applies to every host. The exception is a failure while some part has failed too: that part explains it.
	explained := slices.ContainsFunc(findings, blamesAPart)
	for _, f := range findings {
		hasPlaces := len(f.At)+len(f.Affects) > 0
		isUnexplainedFailure := f.Level == record.Fail && !explained
		if hasPlaces || !f.Incomplete && !isUnexplainedFailure {
			continue
		}
		for host := range v {
			v.mark(host, stateFrom(f), f.Summary)
		}
	}
	return v
}

func blamesAPart(f record.Finding) bool { return f.Level == record.Fail && len(f.At) > 0 }

// stateFrom returns the state that a failure or an incomplete finding gives the hosts that it names.
func stateFrom(f record.Finding) HostState {
	_, alone := Culprit(f)
	switch {
	case alone:
		return HostFailed
	case f.Level == record.Fail:
		return HostSuspect
	}
	return HostIncomplete
}

// markRecords marks the hosts of each record by the record's status.
func (v HostVerdicts) markRecords(run record.Run) {
	// A group's host list is long, and many records repeat it, so each is expanded only once.
	type group struct {
		hosts string
		state HostState
	}
	marked := map[group]bool{}
	unnamedError := ""
	for i := range run.Records {
		r := &run.Records[i]
		state, why := HostPassed, r.Reason
		switch {
		case r.Supplied(), r.QuotesKernelLog():
			continue
		case r.Status == record.Skipped:
			state = HostUntested
		case r.Status != record.OK && r.Peer != nil && (v[r.At.Host].State == HostFailed || v[r.Peer.Host].State == HostFailed):
			continue // a link that a bad node broke says nothing against its other end
		case r.Status == record.Error:
			state = HostIncomplete
		case r.Status == record.Wrong:
			state = HostSuspect
		case run.Unfinished():
			state, why = HostIncomplete, "the run did not finish"
		}
		if state == HostIncomplete && !IsNamed(r.At.Host) {
			unnamedError = why
		}
		v.mark(r.At.Host, state, why)
		if r.Peer != nil {
			v.mark(r.Peer.Host, state, why)
		}
		for _, rank := range r.Ranks {
			v.mark(rank.At.Host, state, why)
		}
		if g := (group{r.HostList(), state}); g.hosts != "" && !marked[g] {
			marked[g] = true
			hosts, _ := hostlist.Expand(g.hosts) // a list that does not expand says nothing
			for _, host := range hosts {
				v.mark(host, state, why)
			}
		}
	}
	if unnamedError != "" {
		for host := range v {
			v.mark(host, HostIncomplete, unnamedError)
		}
	}
}

// participants are a record's place and its peer.
func participants(r *record.Record) []record.Place {
	if r.Peer != nil {
		return []record.Place{r.At, *r.Peer}
	}
	return []record.Place{r.At}
}
