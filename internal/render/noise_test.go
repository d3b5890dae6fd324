package render_test

import (
	"strings"
	"testing"

	"ridgeline/internal/compare"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
)

// withNoisySpeedups gives every speedup of a run the value 7.77 and an interval from 0.02 to 48.
func withNoisySpeedups(records []record.Record) []record.Record {
	for _, r := range records {
		for _, name := range []string{"speedup", "speedup_over_baseline", "speedup_over_vendor", "speedup_over_dense", "speedup_over_copies"} {
			if _, has := r.Metrics[name]; has {
				r.Metrics[name] = 7.77
				r.Metrics[name+"_low"] = 0.02
				r.Metrics[name+"_high"] = 48
			}
		}
	}
	return records
}

func TestANoisySpeedupIsNeverShownAsANumber(t *testing.T) {
	grouped := record.Record{
		Suite: "grouped-gemm", Case: "fwd", Impl: "tuned", At: record.Place{Host: "h", Device: "cuda:0"}, Status: record.OK,
		Params:  record.Params{"m": 4096, "n": 2048, "k": 7168, "groups": 4, "recipe": "mxfp8"},
		Metrics: map[string]float64{record.TimeUS: 100, "speedup": 1, "speedup_over_vendor": 1},
	}
	for suite, records := range map[string][]record.Record{
		"roofline":     rendertest.RunOf("run", "h", rendertest.GPUBench("h")).Records,
		"moe":          rendertest.MoEInput("h").Runs[0].Records,
		"distance":     rendertest.DistanceInput("h", 1, 1).Runs[0].Records,
		"grouped-gemm": {grouped},
	} {
		in := render.Input{Suites: registry.Views(), Runs: []record.Run{{Name: "run", Records: withNoisySpeedups(records)}}}
		outputs := map[string]string{"terminal": rendertest.Text(t, render.Style{Width: 200}, in)}
		// The page of distance shows times, and no speedup.
		if suite != "distance" {
			outputs["page"] = rendertest.Page(t, in)
		}
		for name, output := range outputs {
			if !strings.Contains(output, record.TooNoisy) {
				t.Errorf("%s: the %s does not say that a speedup is too noisy", suite, name)
			}
			for _, claim := range []string{"7.77×", "7.770×", "no measurable difference on"} {
				if strings.Contains(output, claim) {
					t.Errorf("%s: the %s says %q", suite, name, claim)
				}
			}
		}
	}
}

func TestANoisyChangeIsNotCalledUnchanged(t *testing.T) {
	side := func(us float64) compare.RunSet {
		return compare.RunSet{{Records: []record.Record{{
			Suite: "roofline", Case: "gemm", Impl: "tuned", At: record.Place{Host: "h", Device: "cpu"}, Status: record.OK,
			Metrics: map[string]float64{record.TimeUS: us, record.TimeUSLow: us / 30, record.TimeUSHigh: us * 30},
		}}}}
	}
	comparison, outcome := registry.Judge().Compare(side(100), side(9), compare.DefaultTolerance)
	var printed strings.Builder
	rendertest.Must(t, render.ComparisonText(&printed, render.Style{}, comparison, outcome))
	rendertest.WantWords(t, printed.String(), "-91.0% too noisy to tell", "Verdict: passed (1 inconclusive)")
}
