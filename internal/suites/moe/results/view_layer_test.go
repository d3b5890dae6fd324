package results_test

import (
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/view"
)

func exchangeRun(device string, ep, tokens int, labels ...string) (run record.Run) {
	for name, us := range map[string]float64{record.Dispatch: 100, record.Combine: 200} {
		run.Records = append(run.Records, record.Record{
			Suite: record.MoE, Case: name, Impl: view.ImplTuned, At: record.Place{Host: "n1", Device: device}, Status: record.OK, Labels: labels, Metrics: rendertest.Metrics{record.TimeUS: us},
			Params: record.Params{"ranks": ep, "dp": ep, "experts": 256, "top_k": 8, "hidden": 7168, "tokens": tokens},
		})
	}
	return run
}

// A productShape is m rows in all, by g matrices of n × k.
type productShape struct{ m, n, k, g int64 }

func product(recipe string, s productShape, m rendertest.Metrics, labels ...string) record.Record {
	return record.Record{Suite: record.GroupedGEMM, Case: record.Fwd, Impl: view.ImplTuned, At: record.Place{Host: "n1", Device: "cuda:0"}, Status: record.OK, Labels: labels, Metrics: m,
		Params: record.Params{"m": s.m, "n": s.n, "k": s.k, "groups": s.g, "recipe": recipe, "model": "dsv3-671b"}}
}

func TestLayerEstimates(t *testing.T) {
	usual := productShape{16384, 2048, 7168, 4}
	scaledDown := product("bf16", productShape{1024, 64, 224, 32}, rendertest.Metrics{record.TimeUS: 10}, record.LabelScaledDown)
	scaledDown.At.Device, scaledDown.Details = "cpu", map[string]string{record.DetailFullShape: "1024,2048,7168,32"}
	for name, c := range map[string]struct {
		exchanges record.Run
		products  []record.Record
		want      []string
	}{
		"measured": {exchangeRun("cuda:0", 8, 128, record.LabelSharedGPU), []record.Record{
			product("bf16", usual, rendertest.Metrics{record.TimeUS: 800}),
			product("bf16", productShape{1024, 2048, 7168, 32}, rendertest.Metrics{record.TimeUS: 250}), product("bf16", productShape{1024, 7168, 2048, 32}, rendertest.Metrics{record.TimeUS: 120}),
		}, []string{"8 128 bf16 100 µs 500 µs 120 µs 200 µs 920 µs measured [shared-gpu]", "Nothing overlaps"}},
		// Half the rows take half the time.
		"by FLOPs": {exchangeRun("cuda:0", 64, 1024), []record.Record{product("bf16", usual, rendertest.Metrics{record.TimeUS: 800, record.PeakGBytes: 4000})},
			[]string{"100 µs ≈800 µs ≈400 µs 200 µs ≈1.50 ms by FLOPs from 16384,2048,7168,4", "grouped-gemm --device cuda --model dsv3-671b --ep 64 --tokens 1024"}},
		// 32 experts' weights, the rows and the result are 958 MB.
		"by bytes": {exchangeRun("cuda:0", 8, 128), []record.Record{product("bf16", usual, rendertest.Metrics{record.TimeUS: 800, record.PeakGBytes: 4000})},
			[]string{"100 µs ≈479 µs ≈240 µs 200 µs ≈1.02 ms by bytes from"}},
		// The operands of the up product shrink by a third, and those of the down product by 4/7.
		"casts": {exchangeRun("cuda:0", 64, 1024), []record.Record{product("mxfp8", usual, rendertest.Metrics{record.TimeUS: 600, record.CastFraction: 0.5}, record.LabelEmulated)},
			[]string{"mxfp8 100 µs ≈700 µs ≈279 µs 200 µs ≈1.28 ms", "[emulated]"}},
		"no bandwidth to scale by": {exchangeRun("cuda:0", 8, 128), []record.Record{product("bf16", usual, rendertest.Metrics{record.TimeUS: 800})},
			[]string{"100 µs n/a n/a 200 µs n/a too unlike", "--ep 8 --tokens 128"}},
		"scaled down": {exchangeRun("cpu", 8, 128), []record.Record{scaledDown}, []string{"MoE layer, CPU", "≈20.5 ms", "[scaled-down]"}},
		"a CPU's and a GPU's": {exchangeRun("cpu", 8, 128), []record.Record{product("bf16", usual, rendertest.Metrics{record.TimeUS: 800})},
			[]string{"No MoE layer is estimated", "ridgeline moe --model dsv3-671b"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := render.Input{Suites: registry.Views(), Runs: []record.Run{c.exchanges, {Records: c.products}}}
			rendertest.WantWords(t, rendertest.Summary(t, in), c.want...)
			rendertest.WantCounts(t, rendertest.Page(t, in), map[string]int{">MoE layer</a>": 1})
		})
	}
}
