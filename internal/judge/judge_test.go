package judge_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/judge"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
	rooflineresults "ridgeline/internal/suites/roofline/results"
)

func TestRules(t *testing.T) {
	ceiling := func(device, dtype string, measured float64, labels ...string) record.Record {
		r := judgetest.RooflineRecord(device, rooflineresults.Peak, record.Params{"dtype": dtype},
			map[string]float64{record.GFLOPs: measured, record.TheoreticalGFLOPs: 100})
		r.Labels = labels
		return r
	}
	kernel := func(cache string, fraction float64, throttle string) record.Record {
		r := judgetest.RooflineRecord("cuda:0", "triad", record.Params{"cache": cache},
			map[string]float64{record.GBytes: 1, rooflineresults.RoofFraction: fraction})
		r.Details = map[string]string{record.DetailThrottle: throttle}
		return r
	}
	timed := func(r record.Record, median, high float64) record.Record {
		r.Metrics["time_us"] = median
		r.Metrics["time_us_low"] = 0.9 * median
		r.Metrics["time_us_high"] = high
		return r
	}
	for name, c := range map[string]struct {
		record record.Record
		kind   string
	}{
		"above its roof within noise":    {timed(kernel("cold", 1.3, ""), 3300, 7000), ""},
		"above its roof beyond noise":    {timed(kernel("cold", 1.3, ""), 3300, 3400), "warn above-ceiling"},
		"a healthy ceiling":              {ceiling("cuda:0", "f32", 95), ""},
		"a slow GPU":                     {ceiling("cuda:0", "f32", 50), "fail below-theoretical"},
		"an export model's f64":          {ceiling("cuda:0", "f64", 3), ""},
		"a lower bound":                  {ceiling("cuda:0", "f32", 50, "lower-bound"), ""},
		"a CPU, whose theory is a guess": {ceiling("cpu", "f32", 45), ""},
		"over its rated clock":           {ceiling("cuda:0", "f32", 120), "warn above-ceiling"},
		"cold, and above its roof":       {kernel("cold", 1.4, ""), "warn above-ceiling"},
		"hot, and above its roof":        {kernel("hot", 1.4, ""), ""},
		"a power cap":                    {kernel("cold", 0.9, "power-cap"), ""},
		"heat":                           {kernel("cold", 0.9, "power-cap,hardware-thermal"), "warn throttled"},
	} {
		var kinds string
		for _, f := range judgetest.Judge.Findings(record.Run{Records: []record.Record{c.record}}) {
			kinds += f.Class() + " " + f.Kind
		}
		if kinds != c.kind {
			t.Errorf("%s: got %q, want %q", name, kinds, c.kind)
		}
	}
}

func TestAKernelMayExceedARoofThatIsALowerBound(t *testing.T) {
	roof := judgetest.RooflineRecord("cuda:0", rooflineresults.Peak, record.Params{"dtype": "bf16"}, map[string]float64{record.GFLOPs: 500})
	vendor := judgetest.RooflineRecord("cuda:0", "gemm", record.Params{"dtype": "bf16"},
		map[string]float64{record.GFLOPs: 1500, rooflineresults.RoofFraction: 3})
	vendor.Details = map[string]string{rooflineresults.DetailBound: "compute"}
	exact := judgetest.Verdicts(record.Run{Records: []record.Record{roof, vendor}})
	roof.Labels = []string{"lower-bound"}
	if got := judgetest.Verdicts(record.Run{Records: []record.Record{roof, vendor}}); got != "" || exact != "warn above-ceiling [h cuda:0]" {
		t.Errorf("got %q, and under an exact roof %q", got, exact)
	}
}

func TestAWrongResultBlamesItsDeviceAlone(t *testing.T) {
	good := judgetest.RooflineRecord("cuda:0", "gemv",
		record.Params{"dtype": "f32", "size": 5.0, "rows": 3e6, "cols": 5.0, "cache": "cold"}, map[string]float64{record.GBytes: 1})
	bad := good
	bad.At.Device, bad.Status, bad.Reason = "cuda:1", record.Wrong, "element 7: got 1, want 2"
	run := record.Run{Manifest: &record.Manifest{Seed: 42}, Records: append(slices.Repeat([]record.Record{bad}, 20), good)}
	findings := judgetest.Judge.Findings(run)
	if len(findings) != 1 || findings[0].Level != record.Fail || !slices.Equal(findings[0].At, []record.Place{bad.At}) {
		t.Fatalf("%+v", findings)
	}
	if e := findings[0].Evidence; !strings.HasSuffix(e[0], bad.Reason) || e[len(e)-1] != "and 12 more" {
		t.Errorf("evidence %q", e)
	}
	if want := "ridgeline roofline --device cuda:1 --kernel gemv --impl tuned --dtype f32 --shape 3000000,5 --cold --seed 42"; findings[0].Reproduce != want {
		t.Errorf("got %s", findings[0].Reproduce)
	}
}

func TestAFileNameStaysOneWordInTheShell(t *testing.T) {
	const name = `it's $HOME; "a" (b) *.mtx`
	command := judgetest.Reproduce(record.Run{}, judgetest.RooflineRecord("", "spmv", record.Params{"matrix": name}, nil))
	arguments, err := exec.Command("sh", "-c", `printf '%s\n' `+command).Output()
	if err != nil || !strings.HasSuffix(string(arguments), "--matrix\n"+name+"\n") {
		t.Errorf("%s gave %q, %v", command, arguments, err)
	}
}

func TestVerdict(t *testing.T) {
	with := func(statuses ...record.Status) (run record.Run) {
		for _, status := range statuses {
			run.Records = append(run.Records, record.Record{Status: status, Metrics: map[string]float64{record.TimeUS: 1}})
		}
		return run
	}
	cut, whole := with(record.OK), with(record.OK)
	cut.Manifest = &record.Manifest{}
	whole.Manifest = &record.Manifest{Finished: time.Unix(1, 0)}
	for name, c := range map[string]struct {
		run  record.Run
		want record.Verdict
	}{
		"some skipped": {with(record.OK, record.Skipped), record.Passed}, "finished": {whole, record.Passed},
		"all skipped": {with(record.Skipped), record.Incomplete}, "an error": {with(record.OK, record.Error), record.Incomplete},
		"cut short": {cut, record.Incomplete}, "wrong and an error": {with(record.Wrong, record.Error), record.Failed},
	} {
		if got := judge.Verdict([]record.Run{c.run}, judgetest.Judge.Findings(c.run)); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
