package judge

import (
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/compare"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file gives the verdict of `ridgeline compare`. Package compare finds the changes, and this file turns them into findings.

// An Outcome is the verdict on a comparison of old runs with new ones.
type Outcome struct {
	Verdict record.Verdict
	// Why gives the reason for a verdict that the changes alone do not explain. Otherwise it is "".
	Why string
	// Regressions are the changes that fail. Others are what the new run lacks, or has wrong by itself.
	Regressions, Others []record.Finding
}

// Compare compares old runs with new ones, and judges the comparison.
// The new runs must have lost no node or GPU, have no failure that the old ones lack, and be complete.
func (j Judge) Compare(before, after compare.RunSet, tolerance float64) (*compare.Comparison, Outcome) {
	suites := Map(j.Suites, func(s Suite) compare.Suite { return compare.Suite{Suite: s.Suite, Matching: s.Matching} })
	c := compare.Runs(suites, before, after, tolerance)
	o := Outcome{Regressions: regressions(j.Bind(after.Last()), c), Others: j.absentNodes(c)}
	o.Verdict, o.Why = c.Verdict()
	var newProblems []record.Finding
	for _, run := range Map(after, j.Bind) {
		for _, old := range before {
			o.Others = append(o.Others, lostGPUs(old, run)...)
		}
		newProblems = append(newProblems, slices.DeleteFunc(allFindings(run), func(f record.Finding) bool { return !stopsAPass(f) })...)
	}
	failedBefore := map[string]bool{}
	if len(newProblems) > 0 {
		failedBefore = j.failureKeys(c)
	}
	stillFailing := false
	for _, f := range newProblems {
		if f.Level == record.Fail && failedBefore[failureKey(c, f)] {
			stillFailing = true
		} else {
			o.Others = append(o.Others, f)
		}
	}
	o.Others = partition.Firsts(o.Others, repeatKey)
	slices.SortStableFunc(o.Others, record.WorstFirst)
	nameParts(j.Bind(after.Last()), o.Regressions)
	nameParts(j.Bind(before.Last()), o.Others)
	switch {
	case o.Verdict == record.Failed:
		// A regression already fails the comparison.
	case len(o.Others) > 0 && o.Others[0].Level == record.Fail:
		o.Verdict, o.Why = record.Failed, o.Others[0].Summary
	case o.Verdict == record.Incomplete:
		// The comparison's own reason stays.
	case len(o.Others) > 0:
		o.Verdict, o.Why = record.Incomplete, o.Others[0].Summary
	case stillFailing:
		o.Why = "nothing got worse, but both runs fail by themselves"
	}
	return c, o
}

// failureKeys returns the failureKey of each failure in the old runs.
func (j Judge) failureKeys(c *compare.Comparison) map[string]bool {
	keys := map[string]bool{}
	for _, run := range c.Old {
		for _, f := range faults(j.Bind(run)) {
			if f.Level == record.Fail {
				keys[failureKey(c, f)] = true
			}
		}
	}
	return keys
}

// failureKey returns the key by which a failure is found on both sides. Runs of one host each are matched whatever their names.
func failureKey(c *compare.Comparison, f record.Finding) string {
	places := slices.Clone(f.At)
	if len(c.Old.Last().Inventory()) == 1 && len(c.New.Last().Inventory()) == 1 {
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
func lostGPUs(old record.Run, run Run) (findings []record.Finding) {
	if !run.suites.selectionOf(run.Manifest).hasEveryGPU() {
		return nil
	}
	before := map[string]record.Node{}
	for _, node := range nodesOf(run, old) {
		before[node.Host] = node
	}
	now := inventoriedNodes(run)
	if run.Manifest == nil {
		now = nodesOf(run, run.Run)
	}
	for _, node := range now {
		was, known := before[node.Host]
		has := len(node.GPUs())
		// If each run is of one machine, and the machines differ, fewer GPUs are no loss. Having none is, if the old machine had some.
		if !known && has == 0 && len(old.Inventory()) == 1 && len(run.Inventory()) == 1 {
			was = old.Inventory()[0]
		}
		granted := node.Bus != nil && node.Bus.GrantedBy != "" && has > 0
		if has >= len(was.GPUs()) || granted {
			continue
		}
		findings = append(findings, record.Finding{
			Level: record.Fail, Kind: "regression", At: []record.Place{{Host: node.Host}},
			Summary:  fmt.Sprintf("%s: %s, was %d", node.Host, human.Plural(has, "usable GPU"), len(was.GPUs())),
			Evidence: []string{"the old run had " + human.FirstFew(Map(was.GPUs(), withAddress), 16)},
			Remedy:   missingGPURemedy, Reproduce: listGPUs(node.Host),
		})
	}
	return findings
}

// absentNodes names the nodes that the old runs have and the new ones lack.
// Sides that share no node are of different machines, and a retest or --only leaves nodes out on purpose.
func (j Judge) absentNodes(c *compare.Comparison) []record.Finding {
	before, after := j.Hosts(c.Old, nil), j.Hosts(c.New, nil)
	absent, added := hostsOnlyIn(before, after), hostsOnlyIn(after, before)
	isNarrowed := func(run record.Run) bool {
		only := run.Manifest.Flag("only")
		return run.IsRetest() || only != nil && !slices.Equal(only, c.Old.Last().Manifest.Flag("only"))
	}
	if len(absent) == 0 || len(absent) == len(before) || slices.ContainsFunc(c.New, isNarrowed) {
		return nil
	}
	f := record.Finding{
		Level: record.Fail, Kind: "regression", At: HostPlaces(absent),
		Summary:  Summary(HostPlaces(absent), "in the old run, missing from the new one"),
		Evidence: []string{fmt.Sprintf("it has %d of the old run's %s", len(before)-len(absent), human.Plural(len(before), "node"))},
		Remedy:   "Bring them back, and measure again. With a cluster file, --only leaves nodes out on purpose.",
	}
	// A scheduler may have granted other nodes, and a folder of logs may just lack a file.
	isLogs := func(run record.Run) bool { return len(run.Records) > 0 && run.Records[0].Imported() }
	if len(added) > 0 {
		f.Evidence = append(f.Evidence, "only the new run has "+hostlist.Compress(added))
	}
	if len(added) >= len(absent) || slices.ContainsFunc(c.New, isLogs) {
		f = AsIncomplete(f, KindUntested)
	}
	return []record.Finding{f}
}

func hostsOnlyIn(these, others HostVerdicts) []string {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(these), human.CompareNatural), func(host string) bool {
		_, shared := others[host]
		return shared
	})
}
