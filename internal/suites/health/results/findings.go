package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file runs the checks on each node's readings, and turns the problems that they report into findings.
// A reading is a snapshot of a node's state. A run takes one at its start, and one at its end.

// A severity is what a problem does to the verdict.
type severity int

const (
	severityWarn severity = iota
	severityIncomplete
	severityFail
)

// A problem is what one check found wrong with one part of a node.
type problem struct {
	// check names the check, so that the same problem is recognized in a later reading.
	check    string
	severity severity
	// device is "" for the node itself.
	device string
	// text is the symptom, as in "12 uncorrected ECC errors".
	text, remedy string
	evidence     []string
	// isNew marks a problem that appeared during the run.
	isNew bool
}

// A problems is the list of one node's problems. Each check appends to it.
type problems []problem

// A deviceProblems appends to a node's list the problems of one of its devices, or of the node itself.
type deviceProblems struct {
	list   *problems
	device string
}

func (list *problems) forDevice(device string) deviceProblems { return deviceProblems{list, device} }

// add appends a problem. The pointer that it returns is valid until the next one is added.
func (p deviceProblems) add(s severity, check, remedy, format string, args ...any) *problem {
	*p.list = append(*p.list, problem{check: check, severity: s, device: p.device, text: fmt.Sprintf(format, args...), remedy: remedy})
	return &(*p.list)[len(*p.list)-1]
}

func (p deviceProblems) fail(check, remedy, format string, args ...any) *problem {
	return p.add(severityFail, check, remedy, format, args...)
}

func (p deviceProblems) warn(check, remedy, format string, args ...any) *problem {
	return p.add(severityWarn, check, remedy, format, args...)
}

// findings returns all of the suite's findings.
func findings(run judge.Run) []record.Finding {
	histories := historiesOf(run.Records)
	checkedByFabric := hostsWithFabricPorts(run)
	expected := run.Expected().Inventory
	fleetByHost := fleetProblems(judge.Map(histories, func(h *history) *Node { return h.first }))
	var all []nodeProblem
	for _, h := range histories {
		found := h.problems(!checkedByFabric[h.first.Name])
		found.checkExpected(h.first, expected)
		if expected.GPUs == nil {
			found.checkBoard(h.first)
		}
		for _, p := range append(found, fleetByHost[h.first.Name]...) {
			all = append(all, nodeProblem{p, h.first})
		}
	}
	if histories == nil {
		return slices.Concat(unreachable(run), inventoryFindings(run))
	}
	return slices.Concat(unreachable(run), findingsOf(run, all))
}

// hostsWithFabricPorts returns the hosts on which the fabric suite ran. That suite reports their down and slow ports.
func hostsWithFabricPorts(run judge.Run) map[string]bool {
	hosts := map[string]bool{}
	for _, node := range run.Inventory() {
		hosts[node.Host] = slices.ContainsFunc(node.Devices, record.Device.IsPort)
	}
	return hosts
}

// stateProblems returns the problems that one reading shows, with likely causes before their effects.
func stateProblems(node *Node, checksPorts bool) (found problems) {
	found.checkDriver(node)
	for _, gpu := range node.GPUs {
		found.checkGPU(gpu)
	}
	found.checkGPULinks(node)
	found.checkPCIe(node)
	if checksPorts {
		found.checkPortsAreUp(node)
	}
	found.checkPortSettings(node)
	found.checkHost(node)
	return found
}

// problems returns the problems in the first reading and in the kernel log, and then any that are new in the last reading.
func (h *history) problems(checksPorts bool) problems {
	found := stateProblems(h.first, checksPorts)
	found.checkLogs(h.first, h.logs)
	if h.last == nil {
		return found
	}
	var later problems
	later.checkChanges(h.first, h.last)
	for _, p := range append(later, stateProblems(h.last, checksPorts)...) {
		isKnown := slices.ContainsFunc(found, func(known problem) bool {
			return known.check == p.check && known.device == p.device && known.severity >= p.severity
		})
		if isKnown {
			continue
		}
		if !p.isNew {
			p.text += " (new since the run began)"
		}
		p.isNew = true
		found = append(found, p)
	}
	return found
}

// A nodeProblem is a problem, with the node that has it.
type nodeProblem struct {
	problem
	node *Node
}

// findingsOf gives each failure a finding. Any other problem gets one for all the parts that have it.
func findingsOf(run judge.Run, all []nodeProblem) (findings []record.Finding) {
	for _, p := range partition.Filter(all, func(p nodeProblem) bool { return p.severity == severityFail }) {
		findings = append(findings, newFinding(run, []nodeProblem{p}))
	}
	type sameProblem struct {
		text     string
		severity severity
	}
	others := partition.Filter(all, func(p nodeProblem) bool { return p.severity != severityFail })
	for _, same := range partition.By(others, func(p nodeProblem) sameProblem { return sameProblem{p.text, p.severity} }) {
		findings = append(findings, newFinding(run, same))
	}
	return findings
}

// newFinding returns one finding for the same problem on one or more parts.
func newFinding(run judge.Run, same []nodeProblem) record.Finding {
	first := same[0]
	f := record.Finding{
		Level:     record.Warn,
		Kind:      blame.Device,
		At:        partition.Keys(same, func(p nodeProblem) record.Place { return p.node.at(p.device) }),
		Evidence:  []string{},
		Remedy:    first.remedy,
		Reproduce: reproduce(run, first.node.Name),
	}
	f.Summary = judge.Summary(f.At, "%s", first.text)
	for _, p := range same {
		f.Evidence = append(f.Evidence, p.evidence...)
		// A reading names a lost GPU too, and may number the rest otherwise than CUDA does.
		if part := p.node.part(p.device); part.PCI != "" && !slices.Contains(f.Parts, part) {
			f.Parts = append(f.Parts, part)
		}
	}
	f.Evidence = append([]string{}, partition.Unique(f.Evidence)...)
	switch {
	case first.isNew:
		f.Kind = judge.KindUnderLoad
	case first.device == "":
		f.Kind = judge.KindHost
	}
	switch first.severity {
	case severityFail:
		f.Level = record.Fail
	case severityIncomplete:
		f = judge.AsIncomplete(f, judge.KindUntested)
	}
	return f
}

// reproduce returns the command that reads a node again, with the run's flags that bear on what is found.
func reproduce(run judge.Run, host string) string {
	var command judge.Command
	// No check uses random inputs, so the seed is dropped.
	command.Text, _, _ = strings.Cut(run.Reproduce(record.Record{Suite: Name, Case: caseHost, At: record.Place{Host: host}}), " --seed ")
	command.CopyFlags(run.Manifest, "expect", "exclude-nic")
	return command.Text
}

// unreachable blames each node that `health` could not reach. Where it reached none, this machine is the likelier cause.
func unreachable(run judge.Run) (findings []record.Finding) {
	anyReached := slices.ContainsFunc(run.Records, func(r record.Record) bool { return r.Suite == Name && r.Case != record.Unreachable })
	var untested []*record.Record
	for i := range run.Records {
		r := &run.Records[i]
		switch {
		case r.Suite != Name || r.Case != record.Unreachable:
		case r.BlamesSetup() || !anyReached:
			untested = append(untested, r)
		default:
			findings = append(findings, record.Finding{
				Level: record.Fail, Kind: judge.KindHost, At: []record.Place{r.At},
				Summary: r.At.Host + ": cannot be reached", Evidence: []string{r.Reason},
				Remedy: "Check that it is up, and that ssh logs in without a prompt.", Reproduce: reproduce(run, r.At.Host),
			})
		}
	}
	if untested == nil {
		return findings
	}
	places := judge.Map(untested, judge.PlaceOf)
	summary := judge.Summary(places, "Ridgeline could not start: %s", untested[0].Reason)
	f := judge.Incomplete("set-up", summary, "Check this machine's network, the nodes' names, and that ssh logs in without a prompt.")
	f.Affects = places
	f.Evidence = judge.Map(untested, func(r *record.Record) string { return r.At.Host + ": " + r.Reason })
	f.Reproduce = reproduce(run, places[0].Host)
	return append(findings, f)
}
