package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file reports on nodes rather than links: those that cannot be reached, faults in their kernel logs, and the problems that
// preflight found. Preflight is the check of each node and port before any traffic.

// unreachableRecords splits the records of the nodes that could not be reached by what they blame.
// If no node at all was reached, the coordinator is the likelier cause, and all of them count as problems of the set-up.
func (f *linkAnalysis) unreachableRecords() (nodes, ofSetup []*record.Record) {
	nodeRecords := f.nodeRecords(record.Unreachable)
	for _, r := range nodeRecords {
		if r.Details[record.DetailCause] == record.CauseSetup {
			ofSetup = append(ofSetup, r)
		} else {
			nodes = append(nodes, r)
		}
	}
	if nodes != nil && len(partition.Keys(nodes, judge.PlaceOf)) == len(f.hosts()) {
		return nil, nodeRecords
	}
	return nodes, ofSetup
}

// preflightFailures are the nodes and ports that were found broken without a measurement.
func (f *linkAnalysis) preflightFailures() (findings []record.Finding) {
	broken := slices.DeleteFunc(f.nodeRecords(record.Preflight), func(r *record.Record) bool {
		return r.Details[record.DetailCause] != record.CausePart
	})
	unreachable, _ := f.unreachableRecords()
	for _, same := range partition.By(append(unreachable, broken...), judge.PlaceOf) {
		r := same[0]
		finding := record.Finding{
			Level: record.Fail, Kind: blame.Device, At: []record.Place{r.At}, Summary: fmt.Sprintf("%v: %s", r.At, preflightSymptom(r)),
			Evidence: partition.Keys(same, (*record.Record).Problem), Remedy: r.Details[record.DetailRemedy],
			Reproduce: f.withPartner(r.At.Host),
		}
		if r.At.Device == "" {
			finding.Kind = judge.KindHost
		}
		if r.Case == record.Unreachable {
			finding.Summary = r.At.Host + ": cannot be reached"
		}
		if hardware := f.hardware(finding.At); hardware != "" {
			finding.Evidence = append(finding.Evidence, hardware)
		}
		findings = append(findings, finding)
	}
	return findings
}

// preflightSymptom shortens a preflight problem, which is a sentence about the record's node or port, to a summary's symptom.
func preflightSymptom(r *record.Record) string {
	symptom, _, _ := strings.Cut(r.Problem(), "; ")
	for _, subject := range []string{"it has ", r.At.Device + " is "} {
		symptom = strings.TrimPrefix(symptom, subject)
	}
	return symptom
}

// loggedFaults names the faults that some records quote from the kernel log.
func loggedFaults(records []*record.Record) string {
	return human.FirstFew(partition.Keys(records, func(r *record.Record) string { return kernellog.Describe(r.Problem()) }), 3)
}

// kernelLogs fails each node whose kernel logged a fault during a test.
func (f *linkAnalysis) kernelLogs() (findings []record.Finding) {
	matches := slices.DeleteFunc(f.nodeRecords(record.KernelLog), func(r *record.Record) bool { return r.Status == record.Skipped })
	for _, same := range partition.By(matches, judge.PlaceOf) {
		at := same[0].At
		findings = append(findings, record.Finding{
			Level: record.Fail, Kind: "kernel-log", At: []record.Place{at},
			Summary:  fmt.Sprintf("%v: %s in the kernel log during a fabric test", at, loggedFaults(same)),
			Evidence: partition.Keys(same, (*record.Record).Problem), Reproduce: f.withPartner(at.Host),
			Remedy: "Read the node's whole kernel log around these lines, and give it to the vendor of the device that they name.",
		})
	}
	return append(findings, f.kernelWarnings()...)
}

// kernelWarnings has one finding for all the lines that fail nothing.
func (f *linkAnalysis) kernelWarnings() []record.Finding {
	var lines []*record.Record
	for i := range f.records {
		if r := &f.records[i]; r.Case == record.KernelLog && r.Suite == record.Fabric && r.Status == record.OK {
			lines = append(lines, r)
		}
	}
	if lines == nil {
		return nil
	}
	places := partition.Keys(lines, judge.PlaceOf)
	finding := judge.Unplaced(record.Warn, "kernel-log",
		judge.Summary(places, "%s in the kernel log during a fabric test", loggedFaults(lines)),
		"No result was affected. If it recurs on the same device, have that checked.")
	finding.Affects = places
	finding.Evidence = partition.Keys(lines, func(r *record.Record) string { return r.At.Host + ": " + r.Problem() })
	finding.Reproduce = f.withPartner(places[0].Host)
	return []record.Finding{finding}
}

// A setUpProblem is something on one node that stopped a test, or may affect its result.
type setUpProblem struct {
	at           record.Place
	text, remedy string
	// incomplete says that the run cannot pass with it.
	incomplete bool
}

func (f *linkAnalysis) setUpProblems() (problems []setUpProblem) {
	for _, r := range f.nodeRecords(record.Preflight) {
		if r.Details[record.DetailCause] != record.CausePart {
			problems = append(problems, problemIn(r, r.Status == record.Error))
		}
	}
	// Most systems keep the kernel log from ordinary users, and every result is verified without it.
	for _, r := range f.nodeRecords(record.KernelLog) {
		if r.Status == record.Skipped {
			problems = append(problems, problemIn(r, false))
		}
	}
	for _, node := range f.manifest.Inventory {
		for _, warning := range node.Warnings {
			// Such a port cannot reach its rate, so its ceiling is lower. If its peers can, mismatchedPorts fails it.
			limitsPort := strings.Contains(warning.Text, "PCIe link")
			problems = append(problems, setUpProblem{
				at: record.Place{Host: node.Host}, text: warning.Text, remedy: warning.Remedy, incomplete: limitsPort,
			})
		}
	}
	return problems
}

// setupFindings gives one finding for all the nodes that share a problem.
func (f *linkAnalysis) setupFindings() (findings []record.Finding) {
	// What follows a semicolon is a node's own detail.
	commonPart := func(p setUpProblem) string { return strings.SplitN(p.text, "; ", 2)[0] }
	for _, same := range partition.By(f.setUpProblems(), commonPart) {
		places := partition.Keys(same, func(p setUpProblem) record.Place { return p.at })
		finding := judge.Unplaced(record.Warn, kindSetUp, judge.Summary(places, "%s", commonPart(same[0])), same[0].remedy)
		finding.Incomplete = slices.ContainsFunc(same, func(p setUpProblem) bool { return p.incomplete })
		// A warning that holds for every node lists no places. Otherwise all would count as warned, and hide those with a fault of their own.
		hosts := partition.Keys(places, judge.HostOf)
		if !finding.Incomplete && len(hosts) > 1 && len(hosts) == len(f.manifest.Inventory) {
			finding.Summary = "every node: " + commonPart(same[0])
		} else {
			finding.Affects = places
		}
		finding.Evidence = partition.Keys(same, func(p setUpProblem) string { return fmt.Sprintf("%v: %s", p.at, p.text) })
		finding.Reproduce = f.withPartner(places[0].Host)
		findings = append(findings, finding)
	}
	return slices.Concat(f.notStarted(), findings, f.reconnected())
}

const kindSetUp = "set-up"

// notStarted reports the nodes that the set-up kept Ridgeline from using.
func (f *linkAnalysis) notStarted() []record.Finding {
	_, nodeRecords := f.unreachableRecords()
	if nodeRecords == nil {
		return nil
	}
	places := partition.Keys(nodeRecords, judge.PlaceOf)
	finding := judge.Incomplete(kindSetUp, judge.Summary(places, "Ridgeline could not start: %s", nodeRecords[0].Problem()),
		"Check this machine's network, the nodes' names, that ssh logs in without a prompt, and that a program can be stored and run "+
			"in each node's home or $TMPDIR. Then resume the run.")
	finding.Affects = places
	finding.Evidence = partition.Keys(nodeRecords, func(r *record.Record) string { return r.At.Host + ": " + r.Problem() })
	finding.Reproduce = f.withPartner(places[0].Host)
	return []record.Finding{finding}
}

// reconnected reports the nodes that were down for a part of the run, and were measured when it was resumed.
func (f *linkAnalysis) reconnected() []record.Finding {
	nodeRecords := slices.DeleteFunc(f.nodeRecords(record.Reconnected), func(r *record.Record) bool {
		return r.Details[record.DetailCause] == record.CauseSetup
	})
	if len(nodeRecords) == 0 {
		return nil
	}
	places := partition.Keys(nodeRecords, judge.PlaceOf)
	finding := judge.Unplaced(record.Warn, "reconnected", judge.Summary(places, "could not be reached until the run was resumed"),
		"If nobody repaired or restarted such a node, look in its logs for why it was down.")
	finding.Affects = places
	finding.Evidence = partition.Keys(nodeRecords, func(r *record.Record) string { return r.At.Host + ": " + r.Problem() })
	finding.Reproduce = f.withPartner(places[0].Host)
	return []record.Finding{finding}
}

// problemIn returns the problem that a node's record reports.
func problemIn(r *record.Record, incomplete bool) setUpProblem {
	return setUpProblem{at: r.At, text: r.Problem(), remedy: r.Details[record.DetailRemedy], incomplete: incomplete}
}
