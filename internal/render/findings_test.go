package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

func failureAt(host, device, symptom string) record.Finding {
	at := []record.Place{{Host: host, Device: device}}
	return record.Finding{Level: record.Fail, Kind: "device", At: at, Summary: judge.Summary(at, "%s", symptom)}
}

func mergedSummaries(findings ...record.Finding) []string {
	return judge.Map(MergeFindings(findings), func(m MergedFinding) string { return m.Summary })
}

func TestOneFaultOnManyNodesIsOneEntry(t *testing.T) {
	var findings []record.Finding
	for node := 200; node > 0; node-- {
		findings = append(findings, failureAt(fmt.Sprint("node", node), "mlx5_3", fmt.Sprintf("%d Gbit/s receiving, peers 390", 90+node%20)))
	}
	merged := MergeFindings(findings)
	const want = "node[1-200] mlx5_3: 90 to 109 Gbit/s receiving, peers 390"
	if len(merged) != 1 || merged[0].Summary != want || len(merged[0].At) != 200 || len(merged[0].Members) != 200 {
		t.Errorf("got %q, want %q with 200 places", mergedSummaries(findings...), want)
	}
}

func TestWhichSymptomsMerge(t *testing.T) {
	for _, c := range []struct{ first, second, merged string }{
		{"1 uncorrected ECC error", "12 uncorrected ECC errors", "1 to 12 uncorrected ECC errors"},
		{"9.50 µs latency, peers 1.90", "12.0 µs latency, peers 2.00", "9.50 to 12.0 µs latency, peers 1.90 to 2.00"},
		{"power limit 500 W, default 700", "power limit 400 W, default 700", "power limit 400 to 500 W, default 700"},
		{"unreachable", "unreachable", "unreachable"},
		{"96 Gbit/s receiving, peers 390", "96 Gbit/s sending, peers 390", ""},
		{"Xid 48 since boot", "Xid 79 since boot", ""},
		{"GPU driver 550.54, peers have 570.86", "GPU driver 550.90, peers have 570.86", ""},
		{"400 TFLOP/s in gemm 4096, peers 700", "400 TFLOP/s in gemm 8192, peers 700", ""},
	} {
		want := []string{"n1 cuda:0: " + c.first, "n2 cuda:5: " + c.second}
		if c.merged != "" {
			want = []string{"n1 cuda:0, n2 cuda:5: " + c.merged}
		}
		if got := mergedSummaries(failureAt("n1", "cuda:0", c.first), failureAt("n2", "cuda:5", c.second)); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWarningIsNotMergedWithAFailure(t *testing.T) {
	warning := failureAt("n1", "cuda:0", "3 PCIe replays")
	warning.Level = record.Warn
	want := []string{"n2 cuda:0: 900 PCIe replays", "n1 cuda:0: 3 PCIe replays"}
	if got := mergedSummaries(warning, failureAt("n2", "cuda:0", "900 PCIe replays")); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShortenedSubjectIsGivenInFull(t *testing.T) {
	var findings []record.Finding
	for node := 1; node < 200; node += 2 {
		findings = append(findings, failureAt(fmt.Sprint("n", node), "cuda:0", "lost"))
	}
	m := MergeFindings(findings)[0]
	if len(m.Subject) > 48 || !strings.HasSuffix(m.Subject, " more") || !strings.HasSuffix(m.Evidence[0], ",197,199] cuda:0") {
		t.Errorf("the subject is %q, and the evidence %q", m.Subject, m.Evidence)
	}
}
