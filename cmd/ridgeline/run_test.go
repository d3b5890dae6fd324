package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/record"
)

func TestAQuickRunFromStartToReport(t *testing.T) {
	command := exec.Command("ridgeline", "run", "--quick")
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), noGPUsOrLibraries...)
	table, err := command.Output()
	if err != nil || !strings.Contains(string(table), "Verdict: passed") || strings.Contains(string(table), "\x1b") {
		t.Fatalf("%v\n%s", err, table)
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
	grouped := stored.find(t, record.Fwd, "tuned")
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

func TestSweeps(t *testing.T) {
	threads := []string{"1", "2"}
	if two, err := cpu.Open(2); err != nil {
		threads = threads[:1]
	} else {
		two.Close()
	}
	o := ridgeline(t, "roofline", "--device", "cpu", "--kernel", "triad", "--dtype", "f64", "--impl", "tuned",
		"--size", "1,4K", "--threads", strings.Join(threads, ","))
	var got, want []string
	for _, r := range o.Records {
		if r.Case == "triad" && r.Status == record.OK {
			got = append(got, r.Params.Text("size")+"@"+r.Params.Text("threads")+" "+r.Params.Text("cache"))
		}
	}
	for _, n := range threads {
		want = append(want, "1@"+n+" hot", "4096@"+n+" hot")
	}
	if o.code != 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("exit code %d, rows %v; %s", o.code, got, o.stderr)
	}
}

func TestAVendorLibraryGetsAProcessAndARatio(t *testing.T) {
	o := ridgeline(t, "roofline", "--device", "cpu", "--kernel", "gemm", "--dtype", "f32", "--size", "200", "--impl", "vendor,tuned")
	vendor := o.find(t, "gemm", "vendor")
	if strings.Contains(vendor.Reason, "not installed") && os.Getenv("CI") == "" {
		t.Skip(vendor.Reason)
	}
	m := o.find(t, "gemm", "tuned").Metrics
	if o.code != 0 || !strings.Contains(vendor.Variant, "OpenBLAS") || vendor.Metrics["samples"] < 9 ||
		!(0 < m["speedup_over_vendor_low"] && m["speedup_over_vendor_low"] <= m["speedup_over_vendor_high"]) {
		t.Errorf("exit code %d, %+v, %v", o.code, vendor, m)
	}
}

func TestAMatrixFromAPipe(t *testing.T) {
	command := exec.Command("ridgeline", "roofline", "--device", "cpu", "--matrix", "/dev/stdin", "--dtype", "f64",
		"--out", t.TempDir(), "--json")
	command.Stdin = strings.NewReader("%%MatrixMarket matrix coordinate real symmetric\r\n3 3 3\r\n1 1 1.5D0\r\n3 1 2\r\n3 1 0.25\r\n")
	output, err := command.Output()
	compact := strings.Join(strings.Fields(string(output)), "")
	if err != nil || !strings.Contains(compact, `"checksum":6,`) || !strings.Contains(compact, `"nnz":3,`) {
		t.Errorf("%v\n%s", err, output)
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
