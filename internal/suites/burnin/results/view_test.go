package results_test

import (
	"strings"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
)

func TestBurnInOfANode(t *testing.T) {
	in := rendertest.BurnInInput(1)
	var text strings.Builder
	if err := render.Text(&text, render.Style{}, in); err != nil {
		t.Fatal(err)
	}
	rendertest.WantCounts(t, text.String(), map[string]int{
		"\n  gpu000 cuda:0 ":               2,
		"\n  gpu000 cuda:5 ":               3,
		"from 450 TFLOP/s (gpu000 cuda:3)": 1,
		"not counting 1 device":            1,
		"Could not be read on some or all: remapped rows, the kernel's log.": 1,
	})
	rendertest.WantCounts(t, rendertest.File(t, in, "report.html"), map[string]int{
		"<svg":                     5,
		">cuda:7</text>":           5,
		"<H100>":                   0,
		"minutes into the burn-in": 5,
	})
	rendertest.WantCounts(t, rendertest.File(t, in, "burn-in.csv"), map[string]int{
		"\n": 1 + 8*22,
		"\ngpu000,cuda:3,window,gemm,6,150,30,30000,450000,,1000,520,88,": 1,
	})
}

func TestBurnInOfAFleetStaysSmall(t *testing.T) {
	page := rendertest.File(t, rendertest.BurnInInput(40), "report.html")
	rendertest.WantCounts(t, page, map[string]int{
		"<svg":                  5,
		">median of 320</text>": 5,
		">gpu000 cuda:3</text>": 5,
		"32 of 320 devices":     1,
	})
	if len(page) > 300_000 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func TestWhatWasNotReadHasNoChart(t *testing.T) {
	in := rendertest.BurnInInput(1)
	for _, r := range in.Runs[0].Records {
		delete(r.Metrics, record.PowerW)
	}
	rendertest.WantCounts(t, rendertest.File(t, in, "report.html"), map[string]int{
		"<svg":                4,
		"some or all: power,": 1,
		" W<":                 0,
	})
}
