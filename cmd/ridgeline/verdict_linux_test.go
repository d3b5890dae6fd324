package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

// plantGPUs puts 8 GPUs of one vendor on the bus that the program sees.
func plantGPUs(t *testing.T, vendor string) {
	root := t.TempDir()
	for gpu := range 8 {
		dir := filepath.Join(root, fmt.Sprintf("sys/bus/pci/devices/0000:%02x:00.0", gpu))
		os.MkdirAll(dir, 0o777)
		os.WriteFile(filepath.Join(dir, "vendor"), []byte(vendor+"\n"), 0o666)
		os.WriteFile(filepath.Join(dir, "class"), []byte("0x030200\n"), 0o666)
	}
	t.Setenv(busRootVariable, root)
}

func TestGPUsThatCannotBeUsedAreNeverPassed(t *testing.T) {
	for _, vendor := range []string{"0x10de", "0x1002"} {
		localFleet(t)
		plantGPUs(t, vendor)
		const run = "run --quick --suite grouped-gemm "
		expectExit(t, 3, "no result in grouped-gemm", run+"--out all")
		expectExit(t, 3, "clears no node", "report all --format drain")
		expectExit(t, 3, "<error", "report all --format junit")
		metrics, _ := exec.Command("ridgeline", "report", "all", "--format", "prometheus").Output()
		_, healthy, _ := strings.Cut(string(metrics), "\nridgeline_host_healthy{")
		if line, _, _ := strings.Cut(healthy, "\n"); !strings.HasSuffix(line, "} 0") {
			t.Errorf("the host is healthy: %s", line)
		}
		expectExit(t, 0, "Verdict: passed: 0 of 8 GPUs", run+"--device cpu --out cpu")
	}
}

func TestAJournalThatLostRecordsIsIncomplete(t *testing.T) {
	localFleet(t)
	expectExit(t, 0, "passed", "run --quick --suite grouped-gemm --out run")
	path := filepath.Join("run", record.JournalFile)
	journal, _ := os.ReadFile(path)
	lastLine := bytes.LastIndexByte(journal[:len(journal)-1], '\n') + 1
	for _, length := range []int{lastLine, lastLine + 20} {
		os.WriteFile(path, journal[:length], 0o666)
		expectExit(t, 3, "damaged", "report run")
		expectExit(t, 3, "damaged", "report "+path)
	}
	os.WriteFile("alone.jsonl", journal[:lastLine+20], 0o666)
	expectExit(t, 3, "damaged", "report alone.jsonl")
	expectExit(t, 0, "passed", "run --resume run")

	manifest, _ := os.ReadFile(filepath.Join("run", record.ManifestFile))
	os.WriteFile(filepath.Join("run", record.ManifestFile), bytes.Replace(manifest, []byte(`"finished"`), []byte(`"unknown"`), 1), 0o666)
	expectExit(t, 3, "did not finish", "report "+path)
}
