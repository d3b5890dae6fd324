//go:build long

package main

import (
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/record"
)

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
