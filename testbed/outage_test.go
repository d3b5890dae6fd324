package testbed

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"ridgeline/internal/record"
	collectiveresults "ridgeline/internal/suites/collective/results"
)

// wantNoBlame checks that the job was incomplete, with no node to drain.
func (j *job) wantNoBlame(texts ...string) {
	j.t.Helper()
	j.wantExit(3, texts...)
	if found := failures(j.run()); len(found) > 0 || strings.Contains(j.output.String(), "cannot be reached") {
		j.t.Fatalf("something is blamed:\n%s", &j.output)
	}
}

func (j *job) waitForJournal(text string) *job {
	waitFor(j.t, text, func() bool {
		journal, _ := os.ReadFile(filepath.Join(j.out, record.JournalFile))
		return bytes.Contains(journal, []byte(text))
	})
	return j
}

const quickSuites = ` run --quick --suite grouped-gemm,collective --out $out`

func TestTheCoordinatorsOutageBlamesNoNode(t *testing.T) {
	stop := func(j *job) {
		j.Process.Signal(syscall.SIGSTOP)
		time.Sleep(27 * time.Second)
		j.Process.Signal(syscall.SIGCONT)
	}
	// The head is the switch too, and the nodes still reach each other through it.
	disconnect := func(j *job) {
		nodesScript(j.t, "on", "head", "ip", "route", "add", "blackhole", "10.78.0.0/30")
		time.Sleep(27 * time.Second)
		nodesScript(j.t, "on", "head", "ip", "route", "delete", "blackhole", "10.78.0.0/30")
	}
	for name, c := range map[string]struct {
		command, after string
		outage         func(*job)
	}{
		"stopped in a device's suite": {quickSuites, "grouped-gemm", stop},
		"offline in a collective":     {quickSuites, "all_reduce", disconnect},
		"offline in the fabric":       {tcpFabric + ` --duration 700ms`, "tcp_bw", disconnect},
	} {
		t.Run(name, func(t *testing.T) {
			limitLinkRates(t, "800mbit", "800mbit", "800mbit")
			j := start(t, `exec $ridgeline`+c.command+overSSH).waitForJournal(c.after)
			c.outage(j)
			j.wantNoBlame("no node is blamed", "--resume")
			start(t, `$ridgeline `+strings.Fields(c.command)[0]+` --resume `+j.out).wantExit(0)
		})
	}
}

func TestANodeThatFallsSilentFailsUntilItIsMeasured(t *testing.T) {
	j := start(t, `$ridgeline`+quickSuites+overSSH).waitForJournal("all_reduce")
	nodesScript(t, "on", "node3", "ip", "link", "set", "eth0", "down")
	j.Wait()
	nodesScript(t, "on", "node3", "ip", "link", "set", "eth0", "up")
	j.wantBlamed("host[node3]")
	start(t, `$ridgeline run --verbose --resume `+j.out).wantExit(0, "node3: could not be reached until")
	if last := j.run().Records[len(j.run().Records)-1]; len(last.Ranks) != 3 {
		t.Errorf("the resumed run ended with %+v", last)
	}
}

func TestALoginThatIsRefusedBlamesNoNode(t *testing.T) {
	const quick = ` run --quick --suite collective --hosts 'node[1-3]' --out $out --ssh-config `
	start(t, `grep Identity $ssh >$out.ssh; $ridgeline`+quick+`$out.ssh`).wantNoBlame("Host key verification failed")
	start(t, `PATH=/absent $ridgeline`+quick+`$ssh`).wantExit(3, "ssh is not on the PATH")
	j := start(t, `printf 'Host node2\nPubkeyAuthentication no\nHost *\n' | cat - $ssh >$out.ssh; $ridgeline`+quick+`$out.ssh`)
	j.wantNoBlame("node2", "Permission denied")
	start(t, `$ridgeline run --ssh-config $ssh --resume `+j.out).wantExit(0)
	if measured := j.measuredOn(collectiveresults.Name); measured != "node1 node2 node3" {
		t.Errorf("the collectives ran on %s", measured)
	}
}

// mountOnNode2 covers one of node2's folders with a new file system, for its logins alone.
func mountOnNode2(t *testing.T, folder, options string) {
	path := filepath.Join(bed, "node2", folder)
	nodesScript(t, "mounts", "node2", "mount", "-t", "tmpfs", "-o", options, "tmpfs", path)
	t.Cleanup(func() { nodesScript(t, "mounts", "node2", "umount", "--lazy", path) })
}

func TestAHomeThatIsFullOrNoexecGivesWayToTMPDIR(t *testing.T) {
	const quick = `$ridgeline run --quick --suite collective --out $out` + overSSH
	for options, cause := range map[string]string{"noexec": "noexec", "size=1m": "No space left on device"} {
		t.Run(options, func(t *testing.T) {
			mountOnNode2(t, "home", options)
			start(t, quick).wantExit(0)
			mountOnNode2(t, "tmp", options)
			start(t, quick).wantNoBlame("node2", cause)
		})
	}
}

func TestAStoppedFabricWorkerIsItsOwnNodes(t *testing.T) {
	limitLinkRates(t, "800mbit", "800mbit", "800mbit")
	j := start(t, `$ridgeline`+tcpFabric+` --duration 700ms --timeout 3s`+overSSH).waitForFirstSize()
	syscall.Kill(ridgelinePIDs(t, "worker", "node2")[0], syscall.SIGSTOP)
	j.wantExit(3, "on node2, its worker stopped answering")
	misplaced := func(r record.Record) bool {
		return strings.Contains(r.Reason, "stopped answering") && !strings.Contains(r.Reason, "on node2") && r.At.Host != "node2"
	}
	if slices.ContainsFunc(j.run().Records, misplaced) {
		t.Error(&j.output)
	}
}
