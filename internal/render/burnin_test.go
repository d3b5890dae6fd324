package render

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
)

// burntFleet is ten made-up minutes on nodes of eight GPUs. The first node's cuda:3 overheats, and its cuda:5 corrupts a product.
func burntFleet(nodes int) Input {
	const windows = 20
	run := record.Run{Name: "burnt"}
	for i := range 8 * nodes {
		at := record.Place{Host: fmt.Sprintf("gpu%03d", i/8), Device: device.GPUName(i % 8)}
		for w := range windows {
			load, warmth := record.BurnGEMM, 1-math.Exp(-float64(w+1)/3)
			clock, power, degrees := 1500-100*warmth-float64(device.Hash(1, uint64(i))%60), 698.0, 40+warmth*float64(30+device.Hash(2, uint64(i))%9)
			r := record.Record{Suite: record.BurnIn, Case: record.Window, At: at, Status: record.OK, Details: map[string]string{record.DetailThrottle: "power-cap"}}
			if w >= windows/4*3 {
				load, clock, power, degrees = record.BurnMemory, 1980, 480, degrees-8
			} else if i == 3 && w > 4 {
				clock, power, degrees, r.Details[record.DetailThrottle] = 1000, 520, 88, "hardware-thermal"
			}
			rate, _ := record.RateOf(load)
			r.Params = record.Params{record.ParamSeconds: 600, record.ParamLoad: load, record.ParamWindow: w + 1}
			r.Metrics = map[string]float64{
				record.StartS: 30 * float64(w), record.DurationS: 30, record.Iterations: 30000, rate: clock * map[string]float64{record.BurnGEMM: 450, record.BurnMemory: 1.45}[load],
				record.ClockMHz: clock, record.PowerW: power, record.TemperatureC: degrees, record.MaxTemperatureC: degrees, record.ThrottledFraction: 1,
			}
			if i == 5 && (w == 7 || w == 8 || w == 14) {
				r.Status, r.Reason, r.Metrics = record.Wrong, "silent corruption in iteration 9", nil
			}
			if run.Records = append(run.Records, r); w == windows/4*3-1 || w == windows-1 {
				r.Case, r.Params = load, record.Params{record.ParamSeconds: 600}
				r.Details = map[string]string{record.DetailModel: "NVIDIA <H100>", record.DetailWatched: "ecc_corrected,xids", record.DetailThrottle: r.Details[record.DetailThrottle]}
				run.Records = append(run.Records, r)
			}
		}
	}
	return Input{Runs: []record.Run{run}, Findings: registry.Judge().Findings(run), Verdict: record.Failed}
}

func burnFile(t *testing.T, in Input, name string) string {
	var text strings.Builder
	for _, file := range Files(in) {
		if file.Name == name {
			if err := file.Write(&text); err != nil {
				t.Fatal(err)
			}
		}
	}
	return text.String()
}

func expectCounts(t *testing.T, text string, counts map[string]int) {
	t.Helper()
	for part, want := range counts {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q is there %d times, not %d", part, got, want)
		}
	}
}

func TestBurnInOfANode(t *testing.T) {
	in := burntFleet(1)
	var text strings.Builder
	if err := Text(&text, Style{}, in); err != nil {
		t.Fatal(err)
	}
	expectCounts(t, text.String(), map[string]int{
		"\n  gpu000 cuda:0 ": 2, "\n  gpu000 cuda:5 ": 3, "from 450 TFLOP/s (gpu000 cuda:3)": 1, "not counting 1 device": 1,
		"Could not be read on some or all: remapped rows, the kernel's log.": 1,
	})
	expectCounts(t, burnFile(t, in, "report.html"), map[string]int{"<svg": 5, ">cuda:7</text>": 5, "<H100>": 0, "minutes into the burn-in": 5})
	expectCounts(t, burnFile(t, in, "burn-in.csv"), map[string]int{"\n": 1 + 8*22, "\ngpu000,cuda:3,window,gemm,6,150,30,30000,450000,,1000,520,88,": 1})
}

func TestBurnInOfAFleetStaysSmall(t *testing.T) {
	page := burnFile(t, burntFleet(40), "report.html")
	expectCounts(t, page, map[string]int{"<svg": 5, ">median of 320</text>": 5, ">gpu000 cuda:3</text>": 5, "32 of 320 devices": 1})
	if len(page) > 300_000 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func TestWhatWasNotReadHasNoChart(t *testing.T) {
	in := burntFleet(1)
	for _, r := range in.Runs[0].Records {
		delete(r.Metrics, record.PowerW)
	}
	expectCounts(t, burnFile(t, in, "report.html"), map[string]int{"<svg": 4, "some or all: power,": 1, " W<": 0})
}
