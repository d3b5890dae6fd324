//go:build long

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ridgeline/internal/record"
	collectiveresults "ridgeline/internal/suites/collective/results"
)

func TestASlowCollectiveIsNarrowed(t *testing.T) {
	localFleet(t)
	expectExit(t, 0, "passed", "run --quick --device cpu --hosts n[1-3] --suite collective --out good")
	expectExit(t, 0, "1 expectation", "init expect good")
	expectations, _ := os.ReadFile("expect.json")
	os.WriteFile("expect.json", regexp.MustCompile(`"limit":[^}]+`).ReplaceAll(expectations, []byte(`"limit":9999`)), 0o666)
	expectExit(t, 1, ", limit ", "run --retest good --expect expect.json --out slow")
	run, _ := record.Open("slow")
	var pairs []string
	for _, r := range run.Records {
		if r.Round > 0 && r.Status == record.OK && r.Metrics[collectiveresults.LimitBusBW] == 9999 {
			pairs = append(pairs, r.Details[record.DetailHosts])
		}
	}
	if len(pairs) < 3 || strings.Join(pairs[:3], " ") != "n[1-2] n[2-3] n[1,3]" {
		t.Errorf("the groups were %v", pairs)
	}

	t.Setenv("DOWN", "n3")
	expectExit(t, 0, "passed", "run --resume good")
	expectExit(t, 2, "ran on n3", "run --resume slow --hosts n[1-2]")
	expectExit(t, 2, "takes no --quick", "run --retest slow --suite moe")
	expectExit(t, 2, "no burn-in failed", "run --retest slow --burn-in 1s")
}

func TestANodeThatWasDownIsClearedOnlyByATest(t *testing.T) {
	localFleet(t)
	t.Setenv("DOWN", "n2")
	expectExit(t, 1, "n2: cannot be reached", "run --quick --device cpu --hosts n[1-2] --suite grouped-gemm --out first")
	expectExit(t, 3, "n2: not cleared", "run --retest first --hosts n1 --out second")
	t.Setenv("DOWN", "n0")
	expectExit(t, 0, "ridgeline report first second third", "run --retest second --hosts n[1-2] --out third")

	expectExit(t, 1, "n2: cannot be reached", "report first second")
	expectExit(t, 0, "Verdict: accepted", "report third first second --out page")
	if page, _ := os.ReadFile("page/report.html"); !regexp.MustCompile(`(?s)<h1>Accepted.*Repairs.*n2: cannot be reached`).Match(page) {
		t.Error("the page lacks the verdict or the repair")
	}
	if list := printed(t, 0, "report first second third --format drain"); len(list) > 0 {
		t.Errorf("it drains %s", list)
	}
	if cases := printed(t, 0, "report first second third --format junit"); regexp.MustCompile(`<failure|<error`).Match(cases) {
		t.Errorf("JUnit has a problem:\n%s", cases)
	}
	if archive := printed(t, 0, "report first second third --format zip"); !bytes.Contains(archive, []byte("3-third/run.json")) {
		t.Error("the zip lacks a run")
	}
}

func TestAGPUThatHasGoneByTheResumeIsAnError(t *testing.T) {
	localFleet(t)
	expectExit(t, 0, "passed", "run --quick --suite grouped-gemm --out run")
	run, _ := record.Open("run")
	node := &run.Manifest.Inventory[0]
	node.Devices = append(node.Devices, record.Device{Name: "cuda:0"})
	manifest, _ := json.Marshal(record.Manifest{
		Schema:    record.Schema,
		Command:   run.Manifest.Command,
		Started:   run.Manifest.Started,
		Inventory: run.Manifest.Inventory,
	})
	os.WriteFile(filepath.Join("run", record.ManifestFile), manifest, 0o666)
	expectExit(t, 3, "cuda:0 was gone", "run --resume run")
}

// The nodes share a kernel, so n1 is idle while n2 has its turn.
func TestANodeThatIsLostWhileIdleIsAFinding(t *testing.T) {
	localFleet(t)
	args := strings.Fields("run --quick --device cpu --hosts n[1-2] --suite distance,collective --out run")
	coordinator := exec.Command("ridgeline", args...)
	var printed bytes.Buffer
	coordinator.Stdout = &printed
	if err := coordinator.Start(); err != nil {
		t.Fatal(err)
	}
	defer coordinator.Process.Kill()
	await(t, "n2 to have its turn", func() bool {
		journal, _ := os.ReadFile(filepath.Join("run", record.JournalFile))
		return bytes.Contains(journal, []byte(`"host":"n2"`))
	})
	killAgent(t, "n1")
	if code := exitCode(coordinator.Wait()); code != 1 || !strings.Contains(printed.String(), "n1: cannot be reached") {
		t.Errorf("exit code %d\n%s", code, &printed)
	}
}

// anyRate chooses a short fabric test whose verdict does not depend on this machine's load.
// Latency would not do: on loopback it varies fivefold, and --tolerance does not apply to it.
const anyRate = "--test tcp_bw --size 64K --qps 1 --duration 100ms --tolerance 90"

// The hosts are addresses, since preflight would look a name up.
func TestAFabricRetestClearsNoNodeThatItLeftOut(t *testing.T) {
	localFleet(t)
	t.Setenv("DOWN", "127.0.0.3")
	expectExit(t, 1, "127.0.0.3: cannot be reached", "fabric --hosts 127.0.0.[1-3] --out first "+anyRate)
	expectExit(t, 3, "127.0.0.3: not cleared", "fabric --retest first --hosts 127.0.0.[1-2] --out second")
}

func TestARetestsNewHostsReplaceItsParentsOnly(t *testing.T) {
	localFleet(t)
	t.Setenv("DOWN", "127.0.0.3")
	expectExit(t, 1, "127.0.0.3: cannot be reached", "fabric --hosts 127.0.0.[1-4] --only 127.0.0.[1-3] --out first "+anyRate)
	t.Setenv("DOWN", "n0")
	expectExit(t, 0, "passed", "fabric --retest first --hosts 127.0.0.[2-3] --out second")
}

func TestANodeThatThePairingLeavesOutIsNotPassed(t *testing.T) {
	localFleet(t)
	expectExit(t, 3, "without a partner", "fabric --hosts 127.0.0.[1-3] --pairing sequential --out first "+anyRate)
	expectExit(t, 3, "127.0.0.3 lo: not cleared", "fabric --retest first --out second")
	expectExit(t, 0, "passed", "fabric --retest second --pairing adaptive --out third")
}

func TestOnlyTakesSomeOfAClusterFilesNodes(t *testing.T) {
	localFleet(t)
	t.Setenv("DOWN", "n3")
	os.WriteFile("cluster.json", []byte(`{"node_dict": {"n1": {}, "n2": {}, "n3": {}}}`), 0o666)
	expectExit(t, 0, "passed", "run --quick --device cpu --suite grouped-gemm --cluster cluster.json --only n2 --out run")
	expectExit(t, 0, "For every result: ridgeline report run --only n2 --verbose", "report run --out page --only n2")
	if run, _ := record.Open("run"); len(run.Inventory()) != 1 || run.Inventory()[0].Host != "n2" {
		t.Errorf("it ran on %+v", run.Inventory())
	}
	expectExit(t, 2, "--only names n4", "distance --cluster cluster.json --only n4")
	expectExit(t, 2, "--only needs --hosts or --cluster", "distance --only n1")
	expectExit(t, 2, "takes no --only", "init sbatch distance --only n1")
	expectExit(t, 0, "--only n1,n2", "init sbatch --out - fabric --only n1,n2")
}
