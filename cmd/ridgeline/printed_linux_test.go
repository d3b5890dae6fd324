//go:build long

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/simulated"
	"ridgeline/internal/suites/fabric"
)

// troubledRuns are the stored runs, and simulated ones with faults.
func troubledRuns(t *testing.T) (runs []record.Run) {
	folders, _ := filepath.Glob("../../internal/record/testdata/schema1/*")
	for _, nodes := range []int{1, 2, 6} {
		folder := t.TempDir()
		if _, err := simulated.FaultyCluster(nodes).Store(t.Context(), fabric.Request{}, record.Directory(folder)); err != nil {
			t.Fatal(err)
		}
		folders = append(folders, folder)
	}
	for _, folder := range folders {
		run, err := record.Open(folder)
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	return runs
}

// reproduceCommands are those of the run's findings, and those that it would have if any one kind of its cases were wrong.
func reproduceCommands(run record.Run) (commands []string) {
	findings := registry.Judge().Findings(run)
	seen := map[string]bool{}
	for _, r := range run.Records {
		kind := fmt.Sprint(r.Suite, r.Case, r.At.Device == "cpu")
		if !seen[kind] && r.Status == record.OK {
			seen[kind] = true
			r.Status = record.Wrong
			findings = append(findings, registry.Judge().Findings(record.Run{Manifest: run.Manifest, Records: []record.Record{r}})...)
		}
	}
	for _, f := range findings {
		if strings.HasPrefix(f.Reproduce, "ridgeline ") {
			commands = append(commands, f.Reproduce)
		}
	}
	return commands
}

// Each command goes through a shell to the real program, and must get as far as logging in. No login succeeds, and none is dialled.
func TestEveryReproduceCommandIsAccepted(t *testing.T) {
	var commands []string
	for _, run := range troubledRuns(t) {
		commands = append(commands, reproduceCommands(run)...)
	}
	slices.Sort(commands)
	commands = slices.Compact(commands)
	if len(commands) < 20 {
		t.Fatal("too few commands: ", commands)
	}
	localFleet(t)
	os.WriteFile("ssh", []byte("#!/bin/sh\necho 'No route to host' >&2; exit 255\n"), 0o755)
	// A stored run names these.
	os.WriteFile("ssh_config", nil, 0o666)
	expectExit(t, 0, "Wrote", "init config --out config.json")
	for i, command := range commands {
		line := command
		if !strings.Contains(line, " --hosts ") && !strings.HasPrefix(line, "ridgeline fabric") {
			line += " --hosts n1"
		}
		printed, err := exec.Command("sh", "-c", fmt.Sprint(line, " --out run", i)).CombinedOutput()
		loggedIn := exitCode(err) == 3 && strings.Contains(string(printed), "No route to host")
		planned := err == nil && strings.HasSuffix(command, "--plan")
		if !loggedIn && !planned {
			t.Errorf("%s: %v\n%s", command, err, printed)
		}
	}
}

func TestInitExpectsCommandRepeatsTheRun(t *testing.T) {
	localFleet(t)
	for _, line := range []string{
		"--out=first run --quick --device cpu --suite grouped-gemm --hosts n1",
		"grouped-gemm --device cpu --shape 128,128,128,2 --recipe bf16 --out first",
	} {
		os.RemoveAll("first")
		expectExit(t, 0, "passed", line)
		advice, _ := exec.Command("ridgeline", "init", "expect", "first", "--force").Output()
		// No machine meets these limits, so the commands fail them only if they measure the same cases.
		expectations, _ := os.ReadFile("expect.json")
		os.WriteFile("expect.json", regexp.MustCompile(`"limit":[^,}]+`).ReplaceAll(expectations, []byte(`"limit":1e9`)), 0o666)
		_, commands, _ := strings.Cut(string(advice), "them:\n")
		printed, err := exec.Command("sh", "-ec", commands).CombinedOutput()
		if exitCode(err) != 1 || !strings.Contains(string(printed), ", limit 1000000") {
			t.Errorf("%s: %v\n%s", commands, err, printed)
		}
	}
}
