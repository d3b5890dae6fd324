package judge

import (
	"ridgeline/internal/compare"
	"ridgeline/internal/record"
)

// A Suite says how one suite's records are judged.
type Suite struct {
	record.Suite
}

// A Judge draws findings from the records of its suites. Those of any other suite get the rules that hold for all.
type Judge struct {
	Suites []Suite
}

// Findings returns failures, then what makes the run incomplete, then warnings.
func (j Judge) Findings(run record.Run) []record.Finding { return allFindings(run) }

// Scope says each way in which the runs tested less than the machines have.
func (j Judge) Scope(runs []record.Run, findings []record.Finding) []string {
	return scope(runs, findings)
}

// Hosts divides the verdict between the hosts.
func (j Judge) Hosts(runs []record.Run, findings []record.Finding) HostVerdicts {
	return judgeHosts(runs, findings)
}

// Compare compares two runs, and judges the comparison.
func (j Judge) Compare(before, after record.Run, tolerance float64) (*compare.Comparison, Outcome) {
	c := compare.Runs(before, after, tolerance)
	return c, judgeComparison(c)
}

// Baselines are what later runs can be held to.
func (j Judge) Baselines(run record.Run, tolerance float64) []record.Baseline {
	return norms(run, tolerance)
}

// Unfit says, by host, what those suites have found wrong with a node.
func (j Judge) Unfit(run record.Run, suites []string) map[string]string { return unfit(run, suites) }

// FailuresOf returns what a retest of the run repeats.
func (j Judge) FailuresOf(run record.Run, suites []string) (*Failures, error) {
	return failuresOf(run, suites)
}

// Require lists what a run must measure. failed is nil unless it is a retest.
func (j Judge) Require(m *record.Manifest, failed *Failures) []record.Requirement {
	return failed.Require(m)
}

// SlowCollective says whether a whole group's record is worth narrowing down.
func (j Judge) SlowCollective(run record.Run, whole *record.Record) (slow bool, limit float64) {
	return slowCollective(run, whole)
}
