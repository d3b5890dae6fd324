package testbed

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ridgeline/internal/record"
)

// inContainers writes a cluster file for node1 and node2, and returns the flags that use it.
// The container is named box, and change may alter its block and its runtime's arguments.
func inContainers(t *testing.T, lifetime string, change ...func(block, args map[string]any)) string {
	t.Cleanup(func() { podman(t, "node1 node2", "rm --all --force --time 0") })
	// Any --ulimit drops the defaults that podman.sh has lowered.
	args := map[string]any{"ulimit": []string{"nofile=1024:1024", "nproc=4096:4096"}}
	block := map[string]any{
		"lifetime": lifetime, "image": "localhost/bed:1", "name": "box",
		"runtime": map[string]any{"name": "podman", "args": args},
	}
	for _, c := range change {
		c(block, args)
	}
	text, _ := json.Marshal(map[string]any{
		"orchestrator": "container", "container": block, "node_dict": map[string]any{"node1": struct{}{}, "node2": struct{}{}},
		"env_vars": map[string]string{"PATH": "/first:$PATH", "PHRASE": "two words; $(not run)"},
	})
	file := filepath.Join(t.TempDir(), "cluster.json")
	os.WriteFile(file, text, 0o600)
	return " --ssh-config $ssh --cluster " + file
}

// podman runs one command on each host, and returns the fields of its output.
func podman(t *testing.T, hosts, command string) (fields []string) {
	t.Helper()
	for host := range strings.FieldsSeq(hosts) {
		fields = append(fields, strings.Fields(nodesScript(t, "on", "head", "ssh", "-n", "-F", sshConfig, host, "podman "+command))...)
	}
	return fields
}

const (
	listAll          = "ps --all --quiet"
	runUserContainer = "run --detach --name box --network host --user 1234 localhost/bed:1 sleep 1000"
)

func TestAPerRunContainerEndsWithTheRun(t *testing.T) {
	flags := inContainers(t, "per_run")
	start(t, `$ridgeline`+shortSweep+flags).wantPassOn("node1 node2")
	if left := podman(t, "node1 node2", listAll); left != nil {
		t.Errorf("%v are left", left)
	}

	j := start(t, `exec $ridgeline`+longSweep+flags).waitForFirstSize()
	start(t, `$ridgeline`+shortSweep+flags).wantExit(3, "the container box belongs to another run")
	worker := procFolder(ridgelinePIDs(t, "worker", "node1")[0])
	environment, _ := os.ReadFile(worker + "environ")
	variables := strings.Split(string(environment), "\x00")
	imagesPath := podman(t, "node1", "inspect --format '{{range .Config.Env}}{{println .}}{{end}}' box | grep ^PATH= | cut -d= -f2")[0]
	if !slices.Contains(variables, "PATH=/first:"+imagesPath) || !slices.Contains(variables, "PHRASE=two words; $(not run)") {
		t.Errorf("the worker has %q", variables)
	}
	if _, err := os.Stat(worker + "root/usr/bin/podman"); err == nil {
		t.Error("the worker sees the host's files")
	}

	// With its agent killed too, nothing of ours is left on node2 to remove the container.
	for _, agent := range ridgelinePIDs(t, "agent", "node2") {
		if line, _ := os.ReadFile(procFolder(agent) + "cmdline"); strings.Contains(string(line), "/agent-") {
			syscall.Kill(agent, syscall.SIGKILL)
		}
	}
	j.Process.Kill()
	j.wantExit(-1)
	j.wantCleanExit()
	waitFor(t, "the containers to go", func() bool { return podman(t, "node1 node2", listAll) == nil })
}

func TestAPersistentContainerStays(t *testing.T) {
	flags := inContainers(t, "persistent")
	j := start(t, `$ridgeline`+longSweep+flags).waitForFirstSize()
	first := podman(t, "node1 node2", "ps --quiet")
	syscall.Kill(ridgelinePIDs(t, "worker", "node1")[0], syscall.SIGSTOP)
	syscall.Kill(ridgelinePIDs(t, "worker", "node2")[0], syscall.SIGKILL)
	j.wantExit(3, "rank 1 on node2 was lost while", "killed")
	waitFor(t, "all but the containers to end", func() bool { return slices.Equal(ridgelinePIDs(t, "", ""), ridgelinePIDs(t, "hold", "")) })

	podman(t, "node2", "stop box")
	start(t, `$ridgeline`+shortSweep+flags).wantExit(3, "container box is running on node1, but not on node2")
	podman(t, "node1", "stop box")
	start(t, `$ridgeline`+shortSweep+flags).wantPassOn("node1 node2")
	if now := podman(t, "node1 node2", "ps --quiet"); len(first) != 2 || !slices.Equal(first, now) {
		t.Errorf("the containers were %v, and are %v", first, now)
	}
}

func TestSomebodyElsesContainerIsUsedButNeverRemoved(t *testing.T) {
	flags := inContainers(t, "no_launch")
	start(t, `$ridgeline`+shortSweep+flags).wantExit(3, "box is running on none of the nodes")
	theirs := podman(t, "node1", runUserContainer)
	start(t, `$ridgeline`+shortSweep+flags).wantExit(3, "cannot start on node2", "box is not running")
	theirs = append(theirs, podman(t, "node2", runUserContainer)...)
	start(t, `$ridgeline`+shortSweep+flags).wantPassOn("node1 node2")
	start(t, `$ridgeline`+shortSweep+inContainers(t, "per_run")).wantExit(3, "Ridgeline did not make it")
	if now := podman(t, "node1 node2", "ps --quiet --no-trunc"); !slices.Equal(theirs, now) {
		t.Errorf("the containers were %v, and are %v", theirs, now)
	}
}

func TestAContainerThatCannotStartIsExplainedAndRemoved(t *testing.T) {
	badDevice := inContainers(t, "persistent", func(_, args map[string]any) {
		args["privileged"] = false
		args["devices"] = []string{"/dev/absent"}
	})
	start(t, `$ridgeline`+shortSweep+badDevice).wantExit(3, "cannot start on node1: podman", "/dev/absent", "nor on node2")
	badGroup := inContainers(t, "persistent", func(_, args map[string]any) { args["group_add"] = []string{"--help"} })
	start(t, `$ridgeline`+shortSweep+badGroup).wantExit(3, "cannot start on node1: podman start", "group --help")
	noImage := inContainers(t, "per_run", func(block, _ map[string]any) { block["image"] = "head:5000/absent" })
	start(t, `$ridgeline`+shortSweep+noImage).wantExit(3, "pulling head:5000/absent on node1, node2", "podman pull", "connection refused")
	if left := podman(t, "node1 node2", listAll); left != nil {
		t.Errorf("%v are left", left)
	}
}

func TestFabricRunsInContainers(t *testing.T) {
	limitLinkRates(t, "800mbit", "800mbit")
	j := start(t, `$ridgeline fabric --engine tcp --test tcp_bw --duration 300ms --tolerance 50 --out $out`+inContainers(t, "persistent"))
	j.wantExit(0)
	measured := slices.ContainsFunc(j.run().Records, func(r record.Record) bool { return r.Case == "tcp_bw" && r.Status == record.OK })
	if running := podman(t, "node1 node2", "ps --quiet"); !measured || len(running) != 2 {
		t.Errorf("%v are running, after\n%s", running, &j.output)
	}
}

func procFolder(pid int) string { return fmt.Sprintf("/proc/%d/", pid) }
