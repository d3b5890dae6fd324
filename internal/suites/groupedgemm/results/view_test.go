package results_test

import (
	"encoding/csv"
	"maps"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/view"
)

// A mockShape makes one shape's records, with made-up figures.
type mockShape struct {
	model      string
	m, n, k, g float64
	// speedups are those of mxfp8 and the recipes after it. Each has an interval of 1% either way.
	speedups []float64
}

func (s mockShape) Records(at record.Place) (records []record.Record) {
	for i, pass := range []string{record.Fwd, record.FwdBwd} {
		products := float64(1 + 2*i)
		flops := 2 * s.m * s.n * s.k * products
		bf16 := flops / 640e6
		add := func(recipe, impl string, us float64, more rendertest.Metrics) *record.Record {
			maps.Copy(more, rendertest.Metrics{record.TimeUS: us, record.FLOPs: flops, record.GFLOPs: flops / us / 1e3, record.Bytes: 2 * products * (s.m*s.k + s.g*s.n*s.k + s.m*s.n)})
			records = append(records, record.Record{
				Suite: record.GroupedGEMM, Case: pass, Impl: impl, At: at, Status: record.OK, Metrics: more,
				Params: record.Params{"m": s.m, "n": s.n, "k": s.k, "groups": s.g, "recipe": recipe, "split": "random", "model": s.model},
			})
			return &records[len(records)-1]
		}
		add("bf16", view.ImplTuned, bf16, rendertest.Metrics{record.SQNR: 55.6, record.SpeedupOverVendor: 1.02})
		add("bf16", view.ImplVendor, bf16*1.02, rendertest.Metrics{record.SQNR: 55.6})
		for j, speedup := range s.speedups {
			r := add([]string{"mxfp8", "fp8-rowwise", "fp8-block"}[j], view.ImplTuned, bf16/speedup, rendertest.Metrics{
				record.Speedup: speedup, record.Speedup + "_low": 0.99 * speedup, record.Speedup + "_high": 1.01 * speedup,
				record.BF16TimeUS: bf16, record.CastFraction: 0.25, record.CastGBytes: 2700, record.SQNR: 28 - products/10,
			})
			if r.Details = map[string]string{record.DetailAgainst: view.ImplTuned}; j == 0 {
				r.Params[record.ParamScale], r.Details[record.DetailPath] = "floor", "folded"
			}
		}
	}
	return records
}

// groupedInput has a shape of each standing, one where much went wrong, and one from a CPU.
func groupedInput(text string) render.Input {
	gpu := rendertest.GPUBench(text)
	run := rendertest.RunOf("runs/g", text)
	for i, speedup := range []float64{2, 1.005, 0.5, 1.3} {
		run.Records = append(run.Records, mockShape{"dsv3-671b", 16384, 2048, 7168, float64(int(1) << i), []float64{speedup, 1.4}}.Records(gpu.At)...)
	}
	troubled := run.Records[24:]
	troubled[1].Status, troubled[1].Reason = record.Skipped, "cuBLAS is not installed"
	troubled[5].Status, troubled[5].Reason = record.Skipped, "cuBLAS is not installed"
	troubled[2].Status, troubled[2].Reason = record.Wrong, "Y, element 7: got 1.5, want 1.25"
	troubled[3].Warnings, troubled[3].Details[record.DetailSettled] = []string{text}, "no"
	troubled[6].Details[record.DetailPath], troubled[6].Labels = "folded,folded,decoded", []string{record.LabelEmulated}
	delete(troubled[7].Metrics, record.Speedup+"_low")

	for _, r := range (mockShape{text, 512, 256, 896, 2, []float64{0.8}}).Records(record.Place{Host: text, Device: "cpu"}) {
		r.Labels, r.Details = []string{record.LabelScaledDown, record.LabelEmulated}, map[string]string{record.DetailFullShape: "16384,2048,7168,2"}
		if !results.IsBF16(r) {
			r.Params[record.ParamScale], r.Details[record.DetailPath], r.Details[record.DetailAgainst] = "rceil", "decoded", view.ImplTuned
		}
		run.Records = append(run.Records, r)
	}
	run.Records = append(run.Records,
		record.Record{Suite: record.GroupedGEMM, Case: record.WholeDevice, At: record.Place{Host: "n02", Device: "cuda"}, Status: record.Skipped, Reason: "no NVIDIA driver is installed"})
	return render.Input{Suites: registry.Views(), Runs: []record.Run{run}, Verdict: record.Failed}
}

func TestGroupedTextGolden(t *testing.T) {
	rendertest.Golden(t, "grouped.txt", rendertest.Text(t, render.Style{Width: 110}, groupedInput("n01")))
}

func TestGroupedRowsAppearAsEachShapeEnds(t *testing.T) {
	in := groupedInput("n01")
	var out strings.Builder
	table := render.NewTable(&out, render.Style{}, registry.Views(), in.Runs[0].Manifest.Inventory)
	for shape := range slices.Chunk(in.Runs[0].Records[:32], 8) {
		if rendertest.Must(t, table.Add(shape...)); !strings.Contains(out.String(), shape[0].GroupedShape()+"   fp8-rowwise") {
			t.Errorf("no row for %s in\n%s", shape[0].GroupedShape(), &out)
		}
	}
	if stored := rendertest.Text(t, render.Style{}, in); !strings.HasPrefix(stored, out.String()) {
		t.Errorf("live:\n%s\nstored:\n%s", &out, stored)
	}
}

func TestTheAnswerIsAGeometricMeanAndFollowsTheIntervals(t *testing.T) {
	for want, speedups := range map[string][]float64{
		"4.000× yes: faster on 2 of 2 shapes":                               {2, 8},
		"1.000× on some shapes: faster on 1, slower on 1 of 2 shapes":       {2, 0.5},
		"0.709× no: no measurable difference on 1, slower on 1 of 2 shapes": {1.005, 0.5},
	} {
		var all []record.Record
		for i, speedup := range speedups {
			all = append(all, mockShape{"", 64, 64, 64, float64(i + 1), []float64{speedup}}.Records(record.Place{})...)
		}
		if answer := results.Answers(all)[0]; answer.Value+" "+answer.Notes[0] != want {
			t.Errorf("got %+v, want %q", answer, want)
		}
	}
}

func TestGroupedCSVHasNoSpeedForAWrongResult(t *testing.T) {
	var out strings.Builder
	rendertest.Must(t, render.CSV(&out, groupedInput("n01")))
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	rendertest.Must(t, err)
	speedup, status := slices.Index(rows[0], record.Speedup), slices.Index(rows[0], "status")
	if len(rows) != 39 || rows[3][speedup] != "2" || rows[27][status] != "wrong" || rows[27][speedup] != "" {
		t.Errorf("got\n%s", &out)
	}
}

func TestBareGroupedRecordsAreAllShown(t *testing.T) {
	bare := record.Record{Suite: record.GroupedGEMM, Case: record.Fwd, Status: record.OK, Metrics: rendertest.Metrics{record.TimeUS: 123, record.Speedup: 1.5}}
	again := bare
	again.Metrics = rendertest.Metrics{record.TimeUS: 456}
	in := render.Input{Suites: registry.Views(), Runs: []record.Run{{Records: []record.Record{bare, again, {Suite: record.GroupedGEMM}}}}}
	var page strings.Builder
	rendertest.Must(t, render.Files(in)[0].Write(&page))
	for _, got := range []string{rendertest.Text(t, render.Style{}, in), page.String()} {
		if !strings.Contains(got, "123") || !strings.Contains(got, "456") || !strings.Contains(got, "not known") {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestATinyGroupedShapeReadsWell(t *testing.T) {
	r := record.Record{Suite: record.GroupedGEMM, Case: record.FwdBwd, Status: record.OK, Params: record.Params{"tokens": 1.0}, Metrics: rendertest.Metrics{record.GFLOPs: 0.0212}}
	if got := rendertest.Text(t, render.Style{}, render.Input{Suites: registry.Views(), Runs: []record.Run{{Records: []record.Record{r}}}}); !strings.Contains(got, " <0.001\n") || !strings.Contains(got, "1 token\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestGroupedPageInChromium(t *testing.T) {
	ctx := rendertest.StartBrowser(t)
	rendertest.InspectPage(t, ctx, "grouped-troubled", groupedInput(rendertest.HostileName), 0, "no measurable difference", "dW decoded", "scaled-down", "emulated", "got 1.5", rendertest.HostileName)

	gpu := rendertest.GPUBench("n01")
	gpu.AllKernels()
	for i, size := range [][3]float64{{16384, 8192, 5120}, {128000, 8192, 5120}, {16384, 2048, 7168}, {128000, 2048, 7168}, {16640, 5120, 1536}, {128000, 1536, 5120}} {
		for g := 1.0; g <= 8; g *= 2 {
			speedup := 1.6 - float64(i)/10 - g/50
			shape := mockShape{[]string{"llama4-16e", "dsv3-671b", "dsv3-236b"}[i/2], size[0], size[1], size[2], g, []float64{speedup, speedup + 0.03, speedup - 0.1}}
			gpu.Records = append(gpu.Records, shape.Records(gpu.At)...)
		}
	}
	const charts = 2 // the roofline, and the speedups
	rendertest.InspectPage(t, ctx, "grouped", render.Input{Suites: registry.Views(), Runs: []record.Run{rendertest.RunOf("runs/g", "n01", gpu)}}, charts, "FP8 tensor cores outrun bf16's, so a grouped FP8 point may stand above the bf16 roof.", "grouped mxfp8", "Does low precision pay")
}
