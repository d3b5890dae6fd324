package export

import (
	"encoding/xml"
	"io"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

// outcomes maps each test case of the JUnit export to the name of its first element, such as "failure".
// It also checks the counts that the file states.
func outcomes(t *testing.T, in render.Input) map[string]string {
	t.Helper()
	var file struct {
		Tests  int `xml:"tests,attr"`
		Suites []struct {
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
			Skipped  int `xml:"skipped,attr"`
			Cases    []struct {
				Class    string                       `xml:"classname,attr"`
				Name     string                       `xml:"name,attr"`
				Children []struct{ XMLName xml.Name } `xml:",any"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	must(t, xml.NewDecoder(written(t, JUnit, in)).Decode(&file))
	byName := map[string]string{}
	for _, s := range file.Suites {
		counts := map[string]int{}
		for _, c := range s.Cases {
			byName[c.Class+" "+c.Name] = c.Children[0].XMLName.Local
			counts[c.Children[0].XMLName.Local]++
		}
		if counts["failure"] != s.Failures || counts["error"] != s.Errors || counts["skipped"] != s.Skipped {
			t.Errorf("%+v holds %v", s, counts)
		}
	}
	if len(byName) != file.Tests {
		t.Errorf("%d tests have %d names", file.Tests, len(byName))
	}
	return byName
}

func TestJUnitGivesEachOutcomeItsElement(t *testing.T) {
	got := outcomes(t, judged(runOf(gemm("a", record.OK), gemm("b", record.Wrong), gemm("c", record.Error), gemm("d", record.Skipped))))
	want := map[string]string{
		"ridgeline.verdict verdict": "failure", "ridgeline.findings fail wrong-result: b cuda:0": "failure",
		"ridgeline.hosts a": "system-out", "ridgeline.hosts b": "failure", "ridgeline.hosts c": "error", "ridgeline.hosts d": "skipped",
		"ridgeline.coverage.roofline ran":                              "system-out",
		"ridgeline.coverage.roofline did not finish: gemm on c cuda:0": "error",
		"ridgeline.coverage.roofline not tested: gemm on d cuda:0":     "skipped",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestJUnitCountsAsTheReportDoes(t *testing.T) {
	failedPreflight := record.Record{
		Suite:  record.Fabric,
		Case:   record.Preflight,
		At:     record.Place{Host: "c"},
		Status: record.Error,
		Reason: "no perftest",
	}
	in := judged(runOf(link("a", "b", 64, 100), failedPreflight))
	summary := written(t, func(w io.Writer, in render.Input) error { return render.Summary(w, render.Style{}, in) }, in)
	for _, text := range []string{summary.String(), written(t, JUnit, in).String()} {
		if !strings.Contains(text, "(1 case measured, 1 not tested") {
			t.Error(text)
		}
	}
	got := outcomes(t, in)
	for name, want := range map[string]string{
		"ridgeline.coverage.fabric not tested: preflight on c": "skipped",
		"ridgeline.hosts c":         "error",
		"ridgeline.verdict verdict": "error",
	} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
}

func TestJUnitIsRedExactlyWhenTheVerdictIsNotPassed(t *testing.T) {
	throttled := gemm("b", record.OK)
	throttled.Metrics[record.ThrottledFraction] = 1
	throttled.Details = map[string]string{record.DetailThrottle: "hw_thermal"}
	rec := rapid.SampledFrom([]record.Record{
		gemm("a", record.OK), gemm("b", record.OK), throttled, gemm("a", record.Skipped), gemm("c", record.Skipped), gemm("b", record.Wrong),
		gemm("c", record.Error), link("a", "b", 64, 100), link("a", "b", 64, 1e6),
	})
	rapid.Check(t, func(r *rapid.T) {
		runs := make([]record.Run, rapid.IntRange(1, 2).Draw(r, "runs"))
		for i := range runs {
			runs[i].Records = rapid.SliceOfN(rec, 0, 3).Draw(r, "records")
			if rapid.IntRange(0, 5).Draw(r, "cut short") == 5 {
				runs[i].Manifest = &record.Manifest{}
			}
		}
		in := judged(runs...)
		red := false
		for _, outcome := range outcomes(t, in) {
			red = red || outcome == "failure" || outcome == "error"
		}
		if red == (in.Verdict == record.Passed) {
			r.Fatalf("the verdict is %v, and red is %v", in.Verdict, red)
		}
	})
}

func TestJUnitOfABrokenFleetStaysSmall(t *testing.T) {
	wrong := fleet(1024, func(host string) record.Record { return gemm(host, record.Wrong) })
	lost := fleet(1024, func(host string) record.Record {
		r := gemm(host, record.Error)
		r.Reason = "lost " + host
		return r
	})
	in := judged(wrong, lost)
	cases := len(outcomes(t, in))
	size := written(t, JUnit, in).Len()
	if cases != 1+(maxFindingCases+1)+1024+1+(render.MaxSuiteGaps+1) || size > 2<<20 {
		t.Errorf("%d cases in %d bytes", cases, size)
	}
}

func TestHostStates(t *testing.T) {
	dead := link("partner", "bad", 64, 0)
	group := gemm("g1", record.OK)
	dead.Status = record.Error
	group.Details = map[string]string{record.DetailHosts: "g[1-2]"}
	run := runOf(link("partner", "x", 64, 100), dead, group)
	s := overviewOf(render.Input{Runs: []record.Run{run}, Findings: []record.Finding{failure("host", "bad"), failure("path", "x", "y")}})
	for host, want := range map[string]string{"bad": "failed", "partner": "passed", "x": "suspect", "y": "suspect", "g2": "passed"} {
		if got := s.hosts[host].State.String(); got != want {
			t.Errorf("%s is %v, want %v", host, got, want)
		}
	}
}
