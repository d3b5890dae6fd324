package export

import (
	"encoding/xml"
	"io"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ridgeline/internal/report"
	"ridgeline/internal/result"
)

// endings reads the file as a CI server does, and checks its counts.
func endings(t *testing.T, in report.Input) map[string]string {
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
	got := endings(t, judged(runOf(gemm("a", result.OK), gemm("b", result.Wrong), gemm("c", result.Error), gemm("d", result.Skipped))))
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
	unfit := result.Record{Suite: result.Fabric, Case: result.Preflight, At: result.Place{Host: "c"}, Status: result.Error, Reason: "no perftest"}
	in := judged(runOf(link("a", "b", 64, 100), unfit))
	summary := written(t, func(w io.Writer, in report.Input) error { return report.Summary(w, report.Style{}, in) }, in)
	for _, text := range []string{summary.String(), written(t, JUnit, in).String()} {
		if !strings.Contains(text, "(1 case measured, 1 not tested") {
			t.Error(text)
		}
	}
	got := endings(t, in)
	if got["ridgeline.coverage.fabric not tested: preflight on c"] != "skipped" || got["ridgeline.hosts c"] != "error" || got["ridgeline.verdict verdict"] != "error" {
		t.Errorf("got %q", got)
	}
}

func TestJUnitIsRedExactlyWhenTheVerdictIsNotPassed(t *testing.T) {
	throttled := gemm("b", result.OK)
	throttled.Metrics[result.ThrottledFraction], throttled.Details = 1, map[string]string{result.DetailThrottle: "hw_thermal"}
	record := rapid.SampledFrom([]result.Record{
		gemm("a", result.OK), gemm("b", result.OK), throttled, gemm("a", result.Skipped), gemm("c", result.Skipped), gemm("b", result.Wrong),
		gemm("c", result.Error), link("a", "b", 64, 100), link("a", "b", 64, 1e6),
	})
	rapid.Check(t, func(r *rapid.T) {
		runs := make([]result.Run, rapid.IntRange(1, 2).Draw(r, "runs"))
		for i := range runs {
			if runs[i].Records = rapid.SliceOfN(record, 0, 3).Draw(r, "records"); rapid.IntRange(0, 5).Draw(r, "cut short") == 5 {
				runs[i].Manifest = &result.Manifest{}
			}
		}
		in, red := judged(runs...), false
		for _, ending := range endings(t, in) {
			red = red || ending == "failure" || ending == "error"
		}
		if red == (in.Verdict == result.Passed) {
			r.Fatalf("the verdict is %v, and red is %v", in.Verdict, red)
		}
	})
}

func TestJUnitOfABrokenFleetStaysSmall(t *testing.T) {
	in := judged(fleet(1024, func(host string) result.Record { return gemm(host, result.Wrong) }), fleet(1024, func(host string) result.Record {
		r := gemm(host, result.Error)
		r.Reason = "lost " + host
		return r
	}))
	if cases, size := len(endings(t, in)), written(t, JUnit, in).Len(); cases != 1+(mostFindingCases+1)+1024+1+(mostGaps+1) || size > 2<<20 {
		t.Errorf("%d cases in %d bytes", cases, size)
	}
}

func TestHostStates(t *testing.T) {
	dead, group := link("partner", "bad", 64, 0), gemm("g1", result.OK)
	dead.Status, group.Details = result.Error, map[string]string{result.DetailHosts: "g[1-2]"}
	run := runOf(link("partner", "x", 64, 100), dead, group)
	s := surveyOf(report.Input{Runs: []result.Run{run}, Findings: []result.Finding{failure("host", "bad"), failure("path", "x", "y")}})
	for host, want := range map[string]string{"bad": "failed", "partner": "passed", "x": "suspect", "y": "suspect", "g2": "passed"} {
		if got := s.hosts[host].State.String(); got != want {
			t.Errorf("%s is %v, want %v", host, got, want)
		}
	}
}
