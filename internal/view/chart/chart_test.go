package chart

import (
	"io"
	"regexp"
	"testing"
)

func TestChartsOfExtremeValuesDrawInThePagesColours(t *testing.T) {
	wide := Span{Median: 1, Low: 1e-30, High: 1e30}
	fromZero := []Sample{{X: 1, Y: 1, High: 2}, {X: 1e9, Y: 1e20, Low: 1, High: 1e40}}
	marks := []Mark{{Shape: Ring, Intensity: 1e-30, Rate: 1e-30}, {Shape: Dot, Intensity: 1e30, Rate: 1e30}}
	charts := map[string]Chart{
		"range from zero": Sweep{Logarithmic: true, Lines: []Line{{Samples: fromZero}}},
		"one sample":      Sweep{OverBytes: true, Lines: []Line{{Samples: []Sample{{X: 3, Y: 1}}}}},
		"one moment":      Timeline{Traces: []Trace{{Runs: [][]Sample{{{X: 1, Y: 1}}}}}},
		"wide hierarchy":  Hierarchy{Levels: []Level{{Seconds: wide, Bandwidth: wide, From: -1}}},
		"wide roofline":   Roofline{Bandwidth: []Roof{{Label: "DRAM", Rate: 1e9}}, Problems: []Problem{{Label: "gemm", Marks: marks}}},
		"one ratio": Ratios{
			Rows:   []string{"row"},
			Panels: []string{"panel"},
			Series: []Key{{Shape: Triangle}},
			Ratios: []Ratio{{Value: 2, Low: 1, High: 3}},
		},
	}
	fixedColourOrBadNumber := regexp.MustCompile(`#[0-9A-Fa-f]{6}|NaN|Inf`)
	for name, c := range charts {
		if found := fixedColourOrBadNumber.FindString(Inline(c)); found != "" {
			t.Errorf("%s: the SVG holds %s", name, found)
		}
		if err := PNG(io.Discard, c); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
