package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/backend/cuda/nvml/nvmltest"
	"ridgeline/internal/inventory/rdma/rdmatest"
	"ridgeline/internal/record"
)

// withFakeNVML gives every node of a local fleet the stand-in for NVML, and returns its folder.
func withFakeNVML(t *testing.T) string {
	localFleet(t)
	folder := filepath.Dir(nvmltest.Build(t))
	t.Setenv("LD_LIBRARY_PATH", folder)
	t.Setenv("RIDGELINE_HOST", "n1")
	return folder
}

// wantLines runs `health`, and requires that exit code, and lines that start in these ways and no others.
func wantLines(t *testing.T, settings, flags string, code int, starts ...string) {
	t.Helper()
	t.Setenv(nvmltest.Variable, settings)
	printed, err := exec.Command("ridgeline", strings.Fields("health "+flags)...).CombinedOutput()
	if exitCode(err) != code || !slices.EqualFunc(slices.Collect(strings.Lines(string(printed))), starts, strings.HasPrefix) {
		t.Errorf("%s: want exit code %d and %q, got %v\n%s", settings, code, starts, err, printed)
	}
}

func TestHealthOfOneNode(t *testing.T) {
	folder := withFakeNVML(t)
	// Any use of CUDA crashes.
	cudatest.CompileLibrary(t, filepath.Join(folder, "libcuda.so.1"), "__attribute__((constructor)) void crash(void) { *(int *)8 = 0; }")
	check(t, os.WriteFile("expect.json", []byte(`{"schema": 1, "inventory": {"gpus": 2}}`), 0o644))
	before, _ := os.ReadDir(".")

	wantLines(t, "", "", 0, "OK n1: 1 GPU, 0 RDMA ports; not checked: NVLinks, PCIe path")
	wantLines(t, "gpus=8 links=18 power_mw:0=500000 ecc:3=12 links_down:5=3", "", 1,
		"FAIL n1 gpu3: 12 uncorrected ECC errors", "FAIL n1 gpu5: 3 of 18 NVLinks down (15, 16, 17)", "WARN n1 gpu0: power limit")
	wantLines(t, "gpus=8 ecc_mode=0", "", 0, "WARN n1 gpu[0-7]: ECC is off")
	wantLines(t, "gpus=2 ecc:1=12", "--device cuda:0", 0, "OK n1: 1 of 2 GPUs")
	wantLines(t, "", "--expect expect.json", 1, "FAIL n1: 1 GPU, expected 2")
	wantLines(t, "", "--expect absent.json", 2, "ridgeline: expectations absent.json")
	wantLines(t, "", "--load 0s", 2, "ridgeline: invalid argument")
	wantLines(t, "sleep=3600", "--timeout 1s", 1, "FAIL n1 gpu0: driver hung in the query")
	wantLines(t, "init_sleep=3600", "--timeout 200ms", 1, "FAIL n1: driver hung in nvmlInit")
	if after, _ := os.ReadDir("."); len(after) != len(before) {
		t.Errorf("files were written: %v", after)
	}

	wantLines(t, "remap_failed=1", "--out kept", 1, "FAIL n1 gpu0: row remapping failed", "Report: ")
	expectExit(t, 1, "n1", "report kept --format drain")
	if page, _ := os.ReadFile("kept/report.html"); !strings.Contains(string(page), "1650000000000") {
		t.Error("the page lacks the serial number")
	}
}

func TestHealthAsksCUDAOnlyAboutTheSwitchesOfOlderGPUs(t *testing.T) {
	folder := withFakeNVML(t)
	cudatest.CompileLibrary(t, filepath.Join(folder, "libcuda.so.1"), "int cuInit(int flags) { return 802; }")
	t.Setenv(busRootVariable, rdmatest.New(t).Device(rdmatest.OnRoot(0xc0, 0, 0), "0x10de", "0x068000").Root)
	wantLines(t, "", "", 1, "FAIL n1: NVSwitches not set up by Fabric Manager")
	wantLines(t, "fabric=3", "", 0, "OK n1")
}

func TestHealthOfAFleet(t *testing.T) {
	withFakeNVML(t)
	ssh := strings.Replace(localSSH, "SSH_CONNECTION=", `case " $* " in *" n3 "*) export FAKE_NVML="gpus=1 driver=9" ;; esac`+"\nSSH_CONNECTION=", 1)
	check(t, os.WriteFile("ssh", []byte(ssh), 0o755))
	wantLines(t, "gpus=2", "--hosts n1,n2", 0, "OK n[1-2]: 4 GPUs")
	wantLines(t, "gpus=2", "--hosts n[0-3]", 1,
		"FAIL n0: cannot be reached", "FAIL n3: 1 GPU, peers 2", "WARN n3: GPU driver 580.178.09")
	wantLines(t, "", "--hosts n0", 3, "")
}

// sudoAsClock stands in for `sudo dmesg`. Its second call, which follows the run's first suite, is where the faults come.
const sudoAsClock = `#!/bin/sh
echo "[ 1.0] booted"
if [ -e started ]; then
  [ -e repaired ] || { echo "[ 2.0] NVRM: Xid (PCI:0000:13:00): 74, NVLink: fatal error"; echo "links=18 link_errors=7" >settings; }
fi
touch started
`

func TestRunReadsHealthFirstAndLast(t *testing.T) {
	withFakeNVML(t)
	// A limit, even this one that hides every GPU, would leave them out of the reading.
	os.Unsetenv("CUDA_VISIBLE_DEVICES")
	cudatest.CompileLibrary(t, filepath.Join(os.Getenv("LD_LIBRARY_PATH"), "libcuda.so.1"),
		"int cuDriverGetVersion(int *v) { *v = 12040; return 0; } int cuInit(int flags) { return 100; }")
	t.Setenv(toyVariable, "10")
	t.Setenv(busRootVariable, rdmatest.New(t).Write("dev", "kmsg", "").Root)
	settings, _ := filepath.Abs("settings")
	t.Setenv(nvmltest.Variable, settings)
	check(t, os.WriteFile("sudo", []byte(sudoAsClock), 0o755))
	check(t, os.WriteFile(settings, []byte("links=18"), 0o644))

	expectExit(t, 1, "n1 gpu0: 7 NVLink or xGMI errors during the run", "run --suite health,toy --out first")
	expectExit(t, 1, "n1 gpu0: Xid 74 (an NVLink error) logged during toy", "report first --out again")
	run, err := record.Open("first")
	check(t, err)
	if first, last := run.Records[0], run.Records[len(run.Records)-1]; first.Params.Text("when") != "start" || last.Params.Text("when") != "end" {
		t.Errorf("the run starts with %+v, and ends with %+v", first, last)
	}

	// Only the same load can clear the GPU.
	check(t, os.WriteFile("repaired", nil, 0o644))
	if retest := ridgeline(t, "run", "--retest", "first"); retest.code != 0 || !slices.ContainsFunc(retest.Records, isToy) {
		t.Errorf("%+v", retest)
	}

	// A resumed run stores each reading once.
	expectExit(t, 0, "passed", "run --suite health,toy --out cut")
	whole, _ := record.Open("cut")
	interruptAfterFirstRecord(t, "cut")
	if resumed := ridgeline(t, "run", "--resume", "cut"); resumed.code != 0 || len(resumed.Records) != len(whole.Records) {
		t.Errorf("%d records, and then %+v", len(whole.Records), resumed)
	}
}

func TestXidsAreSeenWithoutTheKernelLog(t *testing.T) {
	folder := withFakeNVML(t)
	os.Unsetenv("CUDA_VISIBLE_DEVICES")
	// The Xids come when CUDA starts, which is after the first reading.
	cudatest.CompileLibrary(t, filepath.Join(folder, "libcuda.so.1"), `#include <stdlib.h>
		int cuDriverGetVersion(int *v) { *v = 12040; return 0; }
		int cuInit(int flags) { system("echo gpus=2 xid:0=31 xid:1=48 >settings"); return 100; }`)
	t.Setenv(toyVariable, "10")
	settings, _ := filepath.Abs("settings")
	t.Setenv(nvmltest.Variable, settings)
	check(t, os.WriteFile(settings, []byte("gpus=2"), 0o644))
	o := ridgeline(t, "run", "--suite", "health,toy")
	if o.code != 1 || len(o.Findings) != 1 || o.Findings[0].Summary != "n1 gpu1: Xid 48 (a double-bit ECC error) logged during toy" {
		t.Errorf("exit code %d, %+v", o.code, o.Findings)
	}
}

func isToy(r record.Record) bool { return r.Suite == toyDefinition.Name }

func TestANodeTooSickToPlanForStillFails(t *testing.T) {
	withFakeNVML(t)
	os.Unsetenv("CUDA_VISIBLE_DEVICES")
	cudatest.CompileLibrary(t, filepath.Join(os.Getenv("LD_LIBRARY_PATH"), "libcuda.so.1"), "int cuDriverGetVersion(int *v) { return *(int *)8; }")
	t.Setenv(nvmltest.Variable, "status=15")
	expectExit(t, 1, "n1 gpu0: lost to the driver", "run --quick --out sick")
}
