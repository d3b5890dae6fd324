package testbed

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ridgeline/internal/record"
)

const overSSH = ` --hosts 'node[1-3]' --ssh-config $ssh`

func TestOverSSH(t *testing.T) {
	run := start(t, `$ridgeline`+shortSweep+overSSH).wantPassOn("node1 node2 node3")
	sent, _ := filepath.Glob(filepath.Join(bed, "node*/home/.cache/ridgeline/agent-*"))
	if r := run.Records[0]; len(sent) != 3 || len(run.Manifest.Inventory) != 3 || !slices.Contains(r.Labels, record.LabelTCP) {
		t.Errorf("sent %v, and measured %+v", sent, r)
	}
	run = start(t, `$ridgeline collective alltoall -e 1M --ranks 5 --agent-binary $ridgeline --interface eth0`+
		` --env RIDGELINE_CPU_ISA=go --out $out`+overSSH).wantPassOn("node1 node1 node2 node2 node3")
	transport := run.Records[0].Params["transport"]
	if transport != "shm+tcp" || run.Manifest.Inventory[2].Devices[0].Facts["isa"] != "go" {
		t.Error(transport, run.Manifest.Inventory)
	}
}

func TestAClusterFileGivesTheOrderTheKeyAndTheVariables(t *testing.T) {
	file := filepath.Join(t.TempDir(), "cluster.json")
	os.WriteFile(file, []byte(`{"username": "{user-id}", "priv_key_file": "`+bed+`/user_key",
		"env_vars": {"_note": "not a variable", "CHOICE": "go", "RIDGELINE_CPU_ISA": "$CHOICE"},
		"node_dict": {"node3": {}, "10.78.0.1": {"bmc_ip": "NA"}, "node2": {}}}`), 0o600)
	run := start(t, `grep Known $ssh >$out.ssh; USER=root $ridgeline`+shortSweep+` --ssh-config $out.ssh --cluster `+file).
		wantPassOn("node3 10.78.0.1 node2")
	if variant := run.Records[0].Variant; !strings.HasSuffix(variant, "-go") {
		t.Errorf("the ranks ran %s", variant)
	}
}

func TestTheNodesAreToldOfTheActivePython(t *testing.T) {
	venv := t.TempDir()
	j := start(t, `python3 -m venv --without-pip `+venv+` && PATH=`+venv+`/bin:$PATH exec $ridgeline`+longSweep+overSSH).waitForFirstSize()
	environment, _ := os.ReadFile(procFolder(ridgelinePIDs(t, "worker", "node2")[0]) + "environ")
	if variables := strings.Split(string(environment), "\x00"); !slices.Contains(variables, "RIDGELINE_PYTHON="+venv+"/bin/python3") {
		t.Errorf("the worker has %q", variables)
	}
	j.Process.Kill()
	j.wantExit(-1)
	j.wantCleanExit()
}

func TestANodeThatCannotBeUsedIsNamed(t *testing.T) {
	start(t, `$ridgeline`+shortSweep+` --hosts node1,head --ssh-config $ssh`).wantExit(3, "cannot start on head", "Connection refused")
	start(t, `grep Identity $ssh >$out.ssh; $ridgeline`+shortSweep+` --hosts node1 --ssh-config $out.ssh`).
		wantExit(3, "node1", "Host key verification failed")
	start(t, `$ridgeline`+shortSweep+overSSH+` --interface absent0`).
		wantExit(3, "failed while starting: there is no network interface absent0")
	waitFor(t, "every process to end", func() bool { return len(ridgelinePIDs(t, "", "")) == 0 })
}

func TestASlowNodeIsNamed(t *testing.T) {
	nodesScript(t, "slow", "node2", "20mbit")
	defer nodesScript(t, "slow", "node2", "off")
	finding := start(t, `$ridgeline collective all_reduce -e 1K --out $out`+overSSH).wantBlamed("host[node2]")
	start(t, strings.Replace(finding.Reproduce, "ridgeline", "$ridgeline", 1)+" --out $out").wantBlamed("host[node2]")
}

func TestFaultsOverSSH(t *testing.T) {
	for name, fault := range map[string]struct {
		role   string
		signal syscall.Signal
		want   []string
	}{
		"a killed rank":  {"worker", syscall.SIGKILL, []string{"rank 1 on node2 was lost while", "killed"}},
		"a stopped rank": {"worker", syscall.SIGSTOP, []string{"rank 1 on node2 hung while"}},
		"a killed agent": {"agent", syscall.SIGKILL, []string{"rank 1 on node2 was lost while", "the connection to node2 was lost"}},
	} {
		t.Run(name, func(t *testing.T) {
			j := start(t, `$ridgeline`+longSweep+overSSH).waitForFirstSize()
			syscall.Kill(ridgelinePIDs(t, fault.role, "node2")[0], fault.signal)
			j.wantExit(3, fault.want...)
			j.wantCleanExit()
		})
	}
	t.Run("a link that drops everything", func(t *testing.T) {
		j := start(t, `$ridgeline`+longSweep+` --hosts node1,node2 --ssh-config $ssh`).waitForFirstSize()
		nodesScript(t, "on", "node2", "ip", "route", "add", "blackhole", "10.78.0.1")
		defer nodesScript(t, "on", "node2", "ip", "route", "delete", "blackhole", "10.78.0.1")
		j.wantExit(3, "failed while", "its link to rank")
		j.wantCleanExit()
	})
	t.Run("a killed coordinator", func(t *testing.T) {
		j := start(t, `exec $ridgeline`+longSweep+overSSH).waitForFirstSize()
		j.Process.Kill()
		j.wantExit(-1)
		j.wantCleanExit()
	})
}
