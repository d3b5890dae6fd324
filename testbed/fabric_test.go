package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
)

const tcpFabric = ` fabric --test tcp_bw --duration 300ms --tolerance 50 --out $out`

// limitLinkRates limits the links of node1, node2 and so on to these rates, so that the results measure the links and not two
// busy cores.
func limitLinkRates(t *testing.T, rates ...string) {
	for i, rate := range rates {
		nodesScript(t, "slow", fmt.Sprint("node", i+1), rate)
		t.Cleanup(func() { nodesScript(t, "slow", fmt.Sprint("node", i+1), "off") })
	}
}

func failures(run record.Run) (findings []record.Finding) {
	return slices.DeleteFunc(registry.Judge().Findings(run), func(f record.Finding) bool { return f.Level != record.Fail })
}

// wantBlamed checks that the job failed with exactly one finding, of this kind and place, and returns it.
func (j *job) wantBlamed(want string) record.Finding {
	j.t.Helper()
	j.wantExit(1)
	found := failures(j.run())
	if len(found) != 1 || fmt.Sprint(found[0].Kind, found[0].At) != want {
		j.t.Fatalf("want %s in\n%s", want, &j.output)
	}
	return found[0]
}

func TestTheTCPEngineNamesASlowNodeAndProvesItsRepair(t *testing.T) {
	limitLinkRates(t, "800mbit", "40mbit", "800mbit")
	first := start(t, `$ridgeline`+tcpFabric+overSSH)
	finding := first.wantBlamed("host[node2]")
	// The shaper counts headers too.
	if slow := first.run().Records[0].Metrics[record.GBits]; slow < 0.020 || slow > 0.048 {
		t.Errorf("a link of 40 Mbit/s measured %g Gbit/s", slow)
	}
	stored, _ := record.Open(filepath.Join(first.out, record.JournalFile))
	if again := failures(stored); len(again) != 1 || again[0].Summary != finding.Summary {
		t.Errorf("the journal alone gives %+v", again)
	}
	start(t, strings.Replace(finding.Reproduce, "ridgeline", "$ridgeline", 1)+" --out $out").wantBlamed("host[node2]")

	nodesScript(t, "slow", "node2", "800mbit")
	repaired := start(t, `$ridgeline fabric --out $out --retest `+first.out)
	repaired.wantExit(0)
	if repaired.run().Manifest.Parent != first.out {
		t.Error(repaired.run().Manifest)
	}
}

func TestTheFabricInsideASlurmStep(t *testing.T) {
	limitLinkRates(t, "800mbit", "800mbit", "40mbit")
	start(t, `srun -N3 -n6 $ridgeline`+tcpFabric).wantBlamed("host[node3]")
	start(t, `srun -N3 $ridgeline fabric --plan --pairing sequential`).wantExit(0, "node1  node2", "Left out, and not tested: node3")
}

func TestAnUnreachableNodeFailsAndTheRestIsMeasured(t *testing.T) {
	for _, command := range []string{tcpFabric, ` run --quick --suite collective --out $out`} {
		j := start(t, `$ridgeline`+command+` --hosts node1,head,node2 --ssh-config $ssh`)
		j.wantBlamed("host[head]")
		if !slices.ContainsFunc(j.run().Records, func(r record.Record) bool { return r.Status == record.OK }) {
			t.Error(&j.output)
		}
	}
}

func TestANodeThatIsLostMidRunCostsOnlyItsOwnPairs(t *testing.T) {
	limitLinkRates(t, "800mbit", "800mbit", "800mbit")
	j := start(t, `$ridgeline`+tcpFabric+` --duration 1s`+overSSH).waitForFirstSize()
	syscall.Kill(ridgelinePIDs(t, "agent", "node3")[0], syscall.SIGKILL)
	j.wantBlamed("host[node3]")
	j.wantCleanExit()
}

func TestANodeThatDropsItsPeersTrafficIsNamed(t *testing.T) {
	for _, peer := range []string{"10.78.0.1", "10.78.0.3"} {
		nodesScript(t, "on", "node2", "ip", "route", "add", "blackhole", peer)
		defer nodesScript(t, "on", "node2", "ip", "route", "delete", "blackhole", peer)
	}
	finding := start(t, `$ridgeline`+tcpFabric+` --timeout 1500ms`+overSSH).wantBlamed("host[node2]")
	if !strings.Contains(finding.Summary, ": no traffic") {
		t.Error(finding)
	}
}

func TestAnInterruptedRunIsResumed(t *testing.T) {
	limitLinkRates(t, "800mbit", "800mbit", "800mbit")
	j := start(t, `exec $ridgeline`+tcpFabric+` --duration 700ms`+overSSH).waitForFirstSize()
	j.Process.Signal(os.Interrupt)
	j.wantExit(3)
	before := len(j.run().Records)
	start(t, `$ridgeline fabric --resume `+j.out).wantExit(0)
	screened := slices.DeleteFunc(j.run().Records, func(r record.Record) bool { return r.Round > 3 })
	if before >= 6 || len(screened) != 6 || j.run().Manifest.Finished.IsZero() {
		t.Errorf("%d records, and then %d", before, len(screened))
	}
}
