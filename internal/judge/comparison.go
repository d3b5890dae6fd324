package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/compare"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// An Outcome is the verdict on a comparison of two runs.
type Outcome struct {
	Verdict record.Verdict
	// Why is what the changes alone do not explain, or "".
	Why string
	// Regressions are the changes that fail. Others are what the new run lacks, or has wrong by itself.
	Regressions, Others []record.Finding
}

// Compare compares two runs, and judges the comparison.
// The new run must have lost no GPU, have no failure that the old one lacks, and be complete.
func (j Judge) Compare(before, after record.Run, tolerance float64) (*compare.Comparison, Outcome) {
	suites := Map(j.Suites, func(s Suite) compare.Suite { return compare.Suite{Suite: s.Suite, Matching: s.Matching} })
	c := compare.Runs(suites, before, after, tolerance)
	newRun := j.Bind(after)
	o := Outcome{Regressions: regressions(newRun, c), Others: lostGPUs(newRun, c)}
	o.Verdict, o.Why = c.Verdict()
	own := slices.DeleteFunc(allFindings(newRun), func(f record.Finding) bool { return f.Level != record.Fail && !f.Incomplete })
	failedBefore := map[string]bool{}
	if len(own) > 0 {
		for _, f := range faults(j.Bind(before)) {
			failedBefore[failureKey(c, f)] = failedBefore[failureKey(c, f)] || f.Level == record.Fail
		}
	}
	stillFailing := false
	for _, f := range own {
		if f.Level == record.Fail && failedBefore[failureKey(c, f)] {
			stillFailing = true
		} else {
			o.Others = append(o.Others, f)
		}
	}
	slices.SortStableFunc(o.Others, record.WorstFirst)
	switch {
	case o.Verdict == record.Failed:
	case len(o.Others) > 0 && o.Others[0].Level == record.Fail:
		o.Verdict, o.Why = record.Failed, o.Others[0].Summary
	case o.Verdict == record.Incomplete:
	case len(o.Others) > 0:
		o.Verdict, o.Why = record.Incomplete, o.Others[0].Summary
	case stillFailing:
		o.Why = "nothing got worse, but both runs fail by themselves"
	}
	return c, o
}

// failureKey returns the key by which a failure is found in both runs. Runs of one host each are matched whatever their names.
func failureKey(c *compare.Comparison, f record.Finding) string {
	places := slices.Clone(f.At)
	if len(c.Old.Inventory()) == 1 && len(c.New.Inventory()) == 1 {
		for i := range places {
			places[i].Host = ""
		}
	}
	return fmt.Sprint(f.Kind, places)
}

// nodesOf returns a stored run's inventory. For a journal alone, it is the devices that its records of single devices name.
func nodesOf(run Run, stored record.Run) (nodes []record.Node) {
	if stored.Manifest != nil {
		return stored.Inventory()
	}
	var places []record.Place
	for i := range stored.Records {
		if r := &stored.Records[i]; run.suites.isLocal(r.Suite) && !r.Imported() && !r.Supplied() {
			places = append(places, r.At)
		}
	}
	for _, ofHost := range partition.By(partition.Unique(places), func(at record.Place) string { return at.Host }) {
		devices := Map(ofHost, func(at record.Place) record.Device { return record.Device{Name: at.Device} })
		nodes = append(nodes, record.Node{Host: ofHost[0].Host, Devices: devices})
	}
	return nodes
}

// lostGPUs names each node that has fewer GPUs than it had, unless the new run was narrowed on purpose.
func lostGPUs(run Run, c *compare.Comparison) (findings []record.Finding) {
	if !run.suites.selectionOf(run.Manifest).hasEveryGPU() {
		return nil
	}
	before := map[string]record.Node{}
	for _, node := range nodesOf(run, c.Old) {
		before[node.Host] = node
	}
	now := inventoriedNodes(run)
	if run.Manifest == nil {
		now = nodesOf(run, run.Run)
	}
	for _, node := range now {
		was, known := before[node.Host]
		has := len(node.GPUs())
		// Another machine may well have fewer, but with none it cannot stand in for one that had GPUs.
		if !known && has == 0 && len(c.Old.Inventory()) == 1 && len(c.New.Inventory()) == 1 {
			was = c.Old.Inventory()[0]
		}
		granted := node.Bus != nil && node.Bus.GrantedBy != "" && has > 0
		if has >= len(was.GPUs()) || granted {
			continue
		}
		findings = append(findings, record.Finding{
			Level: record.Fail, Kind: "regression", At: []record.Place{{Host: node.Host}},
			Summary:  fmt.Sprintf("%s has %s that can be used, where the old run had %d", node.Host, human.Plural(has, "GPU"), len(was.GPUs())),
			Evidence: []string{"the old run had " + human.FirstFew(Map(was.GPUs(), withAddress), 16)},
			Remedy:   missingGPURemedy, Reproduce: listGPUs(node.Host),
		})
	}
	return findings
}
