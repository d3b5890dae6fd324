package testbed

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ridgeline/internal/record"
	collectiveresults "ridgeline/internal/suites/collective/results"
	moeresults "ridgeline/internal/suites/moe/results"
	rooflineresults "ridgeline/internal/suites/roofline/results"
)

const wholeRun = ` run --quick --tolerance 50`

// measuredOn lists the hosts on which the suite has a good record, sorted and with spaces between.
func (j *job) measuredOn(suite string) (hosts string) {
	var all []string
	for _, r := range j.run().Records {
		if r.Suite == suite && r.Status == record.OK {
			all = append(all, r.At.Host)
			for _, rank := range r.Ranks {
				all = append(all, rank.At.Host)
			}
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), " ")
}

func TestTheWholeRunNamesASlowNodeAndARetestClearsIt(t *testing.T) {
	for name, launch := range map[string]func(t *testing.T, flags string) *job{
		"ssh": func(t *testing.T, flags string) *job { return start(t, `$ridgeline`+flags+` --out $out`+overSSH) },
		"sbatch": func(t *testing.T, flags string) *job {
			return start(t, batch("-N3", `srun $ridgeline`+flags+` --out $out`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			limitLinkRates(t, "2gbit", "100mbit", "2gbit")
			first := launch(t, wholeRun)
			first.wantBlamed("host[node2]")
			first.wantExit(1, "left out of the group")
			if first.measuredOn(moeresults.Name) == "" ||
				first.measuredOn(rooflineresults.Name) != "node1 node2 node3" || first.measuredOn(collectiveresults.Name) != "node1 node3" {
				t.Errorf("the stages ran on the wrong nodes:\n%s", &first.output)
			}
			nodesScript(t, "slow", "node2", "2gbit")
			repaired := launch(t, ` run --retest `+first.out)
			repaired.wantExit(0)
			if repaired.measuredOn(rooflineresults.Name) != "" || repaired.measuredOn(collectiveresults.Name) != "node1 node2 node3" {
				t.Errorf("the retest repeated the wrong things:\n%s", &repaired.output)
			}
			start(t, `$ridgeline report `+first.out+` `+repaired.out+` --out $out`).wantExit(0, "Verdict: accepted", "CLEARED  node2")
		})
	}
}

func TestANodeLostMidRunIsAFindingAndTheRestGoesOn(t *testing.T) {
	j := start(t, `$ridgeline run --quick --suite grouped-gemm,collective --out $out`+overSSH)
	waitFor(t, "the collectives to start", func() bool {
		journal, _ := os.ReadFile(filepath.Join(j.out, record.JournalFile))
		return strings.Contains(string(journal), "all_reduce")
	})
	for _, pid := range ridgelinePIDs(t, "agent", "node3") {
		syscall.Kill(pid, syscall.SIGKILL)
	}
	j.wantBlamed("host[node3]")
	if last := j.run().Records[len(j.run().Records)-1]; last.Status != record.OK || len(last.Ranks) != 2 {
		t.Errorf("the sweep did not end on the other two nodes:\n%s", &j.output)
	}
}
