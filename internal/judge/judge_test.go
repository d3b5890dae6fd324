package judge

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/result"
)

func record(device, name string, params result.Params, metrics map[string]float64) result.Record {
	return result.Record{
		Suite: result.Roofline, Case: name, Impl: "tuned", At: result.Place{Host: "h", Device: device},
		Params: params, Metrics: metrics, Status: result.OK,
	}
}

func TestRules(t *testing.T) {
	ceiling := func(device, dtype string, measured float64, labels ...string) result.Record {
		r := record(device, result.Peak, result.Params{"dtype": dtype}, map[string]float64{result.GFLOPs: measured, result.TheoreticalGFLOPs: 100})
		r.Labels = labels
		return r
	}
	kernel := func(cache string, fraction float64, throttle string) result.Record {
		r := record("cuda:0", "triad", result.Params{"cache": cache}, map[string]float64{result.GBytes: 1, result.RoofFraction: fraction})
		r.Details = map[string]string{result.DetailThrottle: throttle}
		return r
	}
	for name, c := range map[string]struct {
		record result.Record
		kind   string
	}{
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
		for _, f := range Judge(result.Run{Records: []result.Record{c.record}}) {
			kinds += f.Class() + " " + f.Kind
		}
		if kinds != c.kind {
			t.Errorf("%s: got %q, want %q", name, kinds, c.kind)
		}
	}
}

func TestAKernelMayExceedARoofThatIsALowerBound(t *testing.T) {
	roof := record("cuda:0", result.Peak, result.Params{"dtype": "bf16"}, map[string]float64{result.GFLOPs: 500})
	vendor := record("cuda:0", "gemm", result.Params{"dtype": "bf16"}, map[string]float64{result.GFLOPs: 1500, result.RoofFraction: 3})
	vendor.Details = map[string]string{result.DetailBound: "compute"}
	exact := verdicts(result.Run{Records: []result.Record{roof, vendor}})
	roof.Labels = []string{"lower-bound"}
	if got := verdicts(result.Run{Records: []result.Record{roof, vendor}}); got != "" || exact != "warn above-ceiling [h cuda:0]" {
		t.Errorf("got %q, and under an exact roof %q", got, exact)
	}
}

func TestAWrongResultBlamesItsDeviceAlone(t *testing.T) {
	good := record("cuda:0", "gemv", result.Params{"dtype": "f32", "size": 5.0, "rows": 3e6, "cols": 5.0, "cache": "cold"}, map[string]float64{result.GBytes: 1})
	bad := good
	bad.At.Device, bad.Status, bad.Reason = "cuda:1", result.Wrong, "element 7: got 1, want 2"
	run := result.Run{Manifest: &result.Manifest{Seed: 42}, Records: append(slices.Repeat([]result.Record{bad}, 20), good)}
	findings := Judge(run)
	if len(findings) != 1 || findings[0].Level != result.Fail || !slices.Equal(findings[0].At, []result.Place{bad.At}) {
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
	command := reproduce(result.Run{}, record("", "spmv", result.Params{"matrix": name}, nil))
	words, err := exec.Command("sh", "-c", `printf '%s\n' `+command).Output()
	if err != nil || !strings.HasSuffix(string(words), "--matrix\n"+name+"\n") {
		t.Errorf("%s gave %q, %v", command, words, err)
	}
}

func TestVerdict(t *testing.T) {
	with := func(statuses ...result.Status) (run result.Run) {
		for _, status := range statuses {
			run.Records = append(run.Records, result.Record{Status: status, Metrics: map[string]float64{result.TimeUS: 1}})
		}
		return run
	}
	cut, whole := with(result.OK), with(result.OK)
	cut.Manifest, whole.Manifest = &result.Manifest{}, &result.Manifest{Finished: time.Unix(1, 0)}
	for name, c := range map[string]struct {
		run  result.Run
		want result.Verdict
	}{
		"some skipped": {with(result.OK, result.Skipped), result.Passed}, "finished": {whole, result.Passed},
		"all skipped": {with(result.Skipped), result.Incomplete}, "an error": {with(result.OK, result.Error), result.Incomplete},
		"cut short": {cut, result.Incomplete}, "wrong and an error": {with(result.Wrong, result.Error), result.Failed},
	} {
		if got := Verdict([]result.Run{c.run}, Judge(c.run)); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
