package results_test

import (
	"encoding/csv"
	"maps"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/suites/groupedgemm/results/torchao"
	"ridgeline/internal/view"
)

var quantisingRecipes = []string{"mxfp8", "fp8-rowwise", "fp8-block"}

// A mockShape makes one shape's records, with made-up times.
type mockShape struct {
	model      string
	m, n, k, g float64
	// speedups are those of the first few quantisingRecipes. Each has an interval of 1% either way.
	speedups []float64
}

func (s mockShape) Records(at record.Place) (records []record.Record) {
	for i, pass := range []string{results.Fwd, results.FwdBwd} {
		products := float64(1 + 2*i)
		flops := 2 * s.m * s.n * s.k * products
		bf16 := flops / 640e6
		bytes := 2 * products * (s.m*s.k + s.g*s.n*s.k + s.m*s.n)
		newRecord := func(recipe, impl string, us float64, metrics rendertest.Metrics) record.Record {
			maps.Copy(metrics, rendertest.Metrics{record.TimeUS: us, record.FLOPs: flops, record.GFLOPs: flops / us / 1e3, record.Bytes: bytes})
			params := record.Params{"m": s.m, "n": s.n, "k": s.k, "groups": s.g, "recipe": recipe, "split": "random", "model": s.model}
			return record.Record{Suite: results.Name, Case: pass, Impl: impl, At: at, Status: record.OK, Metrics: metrics, Params: params}
		}
		records = append(records,
			newRecord("bf16", view.ImplTuned, bf16, rendertest.Metrics{results.SQNR: 55.6, record.SpeedupOverVendor: 1.02}),
			newRecord("bf16", view.ImplVendor, bf16*1.02, rendertest.Metrics{results.SQNR: 55.6}))
		for j, speedup := range s.speedups {
			recipe := quantisingRecipes[j]
			r := newRecord(recipe, view.ImplTuned, bf16/speedup, rendertest.Metrics{
				results.Speedup: speedup, results.Speedup + "_low": 0.99 * speedup, results.Speedup + "_high": 1.01 * speedup,
				results.BF16TimeUS: bf16, results.CastFraction: 0.25, results.CastGBytes: 2700, results.SQNR: 28 - products/10,
			})
			r.Details = map[string]string{record.DetailAgainst: view.ImplTuned}
			if recipe == "mxfp8" {
				r.Params[results.ParamScale] = "floor"
				r.Details[results.DetailPath] = "folded"
			}
			records = append(records, r)
		}
	}
	return records
}

// inputOf wraps records of no named run for rendering.
func inputOf(records ...record.Record) render.Input {
	return render.Input{Suites: registry.Views(), Runs: []record.Run{{Records: records}}}
}

// groupedInput has a shape that is faster than bf16, one that is no different, one that is slower, one with failures,
// and one from a CPU. name is the host's, and is used for other free text too.
func groupedInput(name string) render.Input {
	gpu := rendertest.GPUBench(name)
	run := rendertest.RunOf("runs/g", name)
	for i, speedup := range []float64{2, 1.005, 0.5, 1.3} {
		shape := mockShape{model: "dsv3-671b", m: 16384, n: 2048, k: 7168, g: float64(int(1) << i), speedups: []float64{speedup, 1.4}}
		run.Records = append(run.Records, shape.Records(gpu.At)...)
	}
	failing := run.Records[24:]
	for _, vendor := range []int{1, 5} {
		failing[vendor].Status = record.Skipped
		failing[vendor].Reason = "cuBLAS is not installed"
	}
	failing[2].Status = record.Wrong
	failing[2].Reason = "Y, element 7: got 1.5, want 1.25"
	failing[3].Warnings = []string{name}
	failing[3].Details[record.DetailSettled] = "no"
	failing[6].Details[results.DetailPath] = "folded,folded,decoded"
	failing[6].Labels = []string{results.LabelEmulated}
	delete(failing[7].Metrics, results.Speedup+"_low")

	scaledDown := mockShape{model: name, m: 512, n: 256, k: 896, g: 2, speedups: []float64{0.8}}
	for _, r := range scaledDown.Records(record.Place{Host: name, Device: "cpu"}) {
		r.Labels = []string{results.LabelScaledDown, results.LabelEmulated}
		r.Details = map[string]string{results.DetailFullShape: "16384,2048,7168,2"}
		if !results.IsBF16(r) {
			r.Params[results.ParamScale] = "rceil"
			r.Details[results.DetailPath] = "decoded"
			r.Details[record.DetailAgainst] = view.ImplTuned
		}
		run.Records = append(run.Records, r)
	}
	run.Records = append(run.Records, record.Record{
		Suite:  results.Name,
		Case:   record.WholeDevice,
		At:     record.Place{Host: "n02", Device: "cuda"},
		Status: record.Skipped,
		Reason: "no NVIDIA driver is installed",
	})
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
		rendertest.Must(t, table.Add(shape...))
		if !strings.Contains(out.String(), results.ShapeText(shape[0])+"   fp8-rowwise") {
			t.Errorf("no row for %s in\n%s", results.ShapeText(shape[0]), &out)
		}
	}
	if stored := rendertest.Text(t, render.Style{}, in); !strings.Contains(stored, out.String()) {
		t.Errorf("live:\n%s\nstored:\n%s", &out, stored)
	}
}

func TestTheSummaryIsAGeometricMeanAndFollowsTheIntervals(t *testing.T) {
	for want, speedups := range map[string][]float64{
		"4.000× yes: faster on 2 of 2 shapes":                               {2, 8},
		"1.000× on some shapes: faster on 1, slower on 1 of 2 shapes":       {2, 0.5},
		"0.709× no: no measurable difference on 1, slower on 1 of 2 shapes": {1.005, 0.5},
	} {
		var all []record.Record
		for i, speedup := range speedups {
			shape := mockShape{m: 64, n: 64, k: 64, g: float64(i + 1), speedups: []float64{speedup}}
			all = append(all, shape.Records(record.Place{})...)
		}
		if tile := results.SpeedupTiles(all)[0]; tile.Value+" "+tile.Notes[0] != want {
			t.Errorf("got %+v, want %q", tile, want)
		}
	}
}

func TestGroupedCSVHasNoSpeedForAWrongResult(t *testing.T) {
	var out strings.Builder
	rendertest.Must(t, render.CSV(&out, groupedInput("n01")))
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	rendertest.Must(t, err)
	speedup := slices.Index(rows[0], results.Speedup)
	status := slices.Index(rows[0], "status")
	if len(rows) != 39 || rows[3][speedup] != "2" || rows[27][status] != "wrong" || rows[27][speedup] != "" {
		t.Errorf("got\n%s", &out)
	}
}

func TestBareGroupedRecordsAreAllShown(t *testing.T) {
	bare := record.Record{Suite: results.Name, Case: results.Fwd, Status: record.OK}
	bare.Metrics = rendertest.Metrics{record.TimeUS: 123, results.Speedup: 1.5}
	again := bare
	again.Metrics = rendertest.Metrics{record.TimeUS: 456}
	in := inputOf(bare, again, record.Record{Suite: results.Name})
	var page strings.Builder
	rendertest.Must(t, render.Files(in)[0].Write(&page))
	for _, got := range []string{rendertest.Text(t, render.Style{}, in), page.String()} {
		if !strings.Contains(got, "123") || !strings.Contains(got, "456") || !strings.Contains(got, "not known") {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestATinyGroupedShapeReadsWell(t *testing.T) {
	r := record.Record{Suite: results.Name, Case: results.FwdBwd, Status: record.OK, Params: record.Params{"tokens": 1.0}}
	r.Metrics = rendertest.Metrics{record.GFLOPs: 0.0212}
	got := rendertest.Text(t, render.Style{}, inputOf(r))
	if !strings.Contains(got, " <0.001\n") || !strings.Contains(got, "1 token\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestTheVendorsFP8RowsAreToldFromOurs(t *testing.T) {
	shape := mockShape{m: 16384, n: 2048, k: 7168, g: 4, speedups: []float64{1.2, 1.3, 1.4}}
	var records []record.Record
	for _, r := range shape.Records(record.Place{Host: "n01", Device: "cuda:0"}) {
		if r.Params[results.ParamRecipe] == "fp8-block" {
			r.Params[results.ParamScale] = "rceil"
		}
		records = append(records, r)
		if strings.HasPrefix(r.Params.Text(results.ParamRecipe), "fp8") {
			r.Impl = view.ImplVendor
			records = append(records, r)
		}
	}
	names := func(records []record.Record) (names []string) {
		for _, r := range records {
			names = append(names, r.Case+" "+r.Impl+" "+results.RecipeName(r))
		}
		return slices.Sorted(slices.Values(names))
	}
	text := rendertest.Text(t, render.Style{Width: 110}, inputOf(records...))
	if strings.Count(text, "   fp8 vendor ") != 2 {
		t.Errorf("got\n%s", text)
	}
	log := torchao.Importer.ReadText([]logtext.Stream{{Text: text}}, "")
	if got := names(log.Records); !slices.Equal(got, names(records)) {
		t.Errorf("read back %q from\n%s", got, text)
	}
}
