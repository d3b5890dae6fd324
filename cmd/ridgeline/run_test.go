package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/record"
	groupedgemmresults "ridgeline/internal/suites/groupedgemm/results"
)

func TestAQuickRunFromStartToReport(t *testing.T) {
	command := exec.Command("ridgeline", "run", "--quick")
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), noGPUsOrLibraries...)
	var log strings.Builder
	command.Stderr = &log
	table, err := command.Output()
	if err != nil || !strings.Contains(string(table), "Verdict: passed") || strings.Contains(string(table), "\x1b") {
		t.Fatalf("%v\n%s", err, table)
	}
	if lines := strings.Count(string(table), "\n"); lines > 32 {
		t.Errorf("the overview has %d lines:\n%s", lines, table)
	}
	for _, stage := range []string{"health", "roofline", "distance", "grouped-gemm", "collective", "moe"} {
		if strings.Count(log.String(), "ridgeline: "+stage+" ended at ") != 1 || !strings.Contains(string(table), "\n  "+stage+" ") {
			t.Errorf("%s needs one line in the log, and one in the overview:\n%s%s", stage, &log, table)
		}
	}
	runs, _ := filepath.Glob(filepath.Join(command.Dir, "ridgeline-runs", "*"))
	if len(runs) != 1 {
		t.Fatalf("runs: %v", runs)
	}
	files := []string{
		"run.json", "findings.json", "report.html", "roofline.csv", "collective.csv", "roofline_chart.png", "roofline_chart.svg", "logs",
	}
	for _, name := range files {
		if !exists(filepath.Join(runs[0], name)) {
			t.Errorf("no %s", name)
		}
	}

	stored := ridgeline(t, "report", runs[0])
	if stored.code != 0 || stored.Schema != 1 {
		t.Errorf("report: exit code %d, schema %d", stored.code, stored.Schema)
	}
	if gpu := stored.find(t, "device", ""); gpu.Status != record.Skipped || !strings.Contains(gpu.Reason, "NVIDIA") {
		t.Errorf("the missing GPU: %+v", gpu)
	}
	if r := stored.find(t, "all_reduce", "cpu"); !(r.Metrics["busbw_gbyte_s"] > 0) {
		t.Errorf("%+v", r)
	}
	grouped := stored.find(t, groupedgemmresults.Fwd, "tuned")
	// A CPU's bf16 unit has no ceiling.
	onFMAs := !strings.HasPrefix(grouped.Variant, "amx") && !strings.HasPrefix(grouped.Variant, "avx512bf16")
	if grouped.Metrics["roof_fraction"] > 0 != onFMAs || !(grouped.Metrics["sqnr_db"] > 0) {
		t.Errorf("%+v", grouped)
	}
	for _, kernel := range []string{"triad", "gemv", "gemm", "spmv", "fft"} {
		for _, impl := range []string{"baseline", "tuned"} {
			r := stored.find(t, kernel, impl)
			m := r.Metrics
			roof := min(m["peak_gflop_s"], m["peak_gbyte_s"]*m["flops"]/m["bytes"])
			for name, ratio := range map[string]float64{
				"gflop_s": m["gflop_s"] * m["time_us"] * 1e3 / m["flops"], "gbyte_s": m["gbyte_s"] * m["time_us"] * 1e3 / m["bytes"],
				"roof_fraction": m["roof_fraction"] * roof / m["gflop_s"],
			} {
				if !(math.Abs(ratio-1) < 1e-9) {
					t.Errorf("%s %s: %s does not follow from the rest: %v", kernel, impl, name, m)
				}
			}
			_, compared := m["speedup_over_baseline"]
			if compared != (impl == "tuned") || r.Details["limit"] == "" || r.Variant == "" || !(m["rel_error"] > 0) {
				t.Errorf("%+v", r)
			}
		}
	}
}

func TestReportJudgesARunOfEveryFormatVersion(t *testing.T) {
	samples, _ := filepath.Glob("../../internal/record/testdata/schema*/*")
	for _, sample := range samples {
		want := 0
		if stored, _ := os.ReadFile(filepath.Join(sample, record.FindingsFile)); strings.Contains(string(stored), `"level": "fail"`) {
			want = 1
		}
		if o := ridgeline(t, "report", sample); o.code != want || len(o.Records) == 0 {
			t.Errorf("%s: exit code %d; %s", sample, o.code, o.stderr)
		}
	}
	if len(samples) == 0 {
		t.Error("no samples")
	}
}
