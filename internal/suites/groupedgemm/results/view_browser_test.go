//go:build long

package results_test

import (
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
)

func TestGroupedPageInChromium(t *testing.T) {
	ctx := rendertest.StartBrowser(t)
	rendertest.InspectPage(t, ctx, "grouped-troubled", groupedInput(rendertest.HostileName), 0,
		"no measurable difference", "dW decoded", "scaled-down", "emulated", "got 1.5", rendertest.HostileName)

	gpu := rendertest.GPUBench("n01")
	gpu.AllKernels()
	shapes := []mockShape{
		{model: "llama4-16e", m: 16384, n: 8192, k: 5120},
		{model: "llama4-16e", m: 128000, n: 8192, k: 5120},
		{model: "dsv3-671b", m: 16384, n: 2048, k: 7168},
		{model: "dsv3-671b", m: 128000, n: 2048, k: 7168},
		{model: "dsv3-236b", m: 16640, n: 5120, k: 1536},
		{model: "dsv3-236b", m: 128000, n: 1536, k: 5120},
	}
	for i, shape := range shapes {
		for g := 1.0; g <= 8; g *= 2 {
			speedup := 1.6 - float64(i)/10 - g/50
			shape.g = g
			shape.speedups = []float64{speedup, speedup + 0.03, speedup - 0.1}
			gpu.Records = append(gpu.Records, shape.Records(gpu.At)...)
		}
	}
	const charts = 2 // the roofline, and the speedups
	in := render.Input{Suites: registry.Views(), Runs: []record.Run{rendertest.RunOf("runs/g", "n01", gpu)}}
	rendertest.InspectPage(t, ctx, "grouped", in, charts,
		"FP8 tensor cores outrun bf16's, so a grouped FP8 point may stand above the bf16 roof.", "grouped mxfp8", "Does low precision pay")
}
