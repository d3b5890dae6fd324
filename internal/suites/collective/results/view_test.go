package results_test

import (
	"fmt"
	"strings"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
)

func TestACollectiveHasNCCLTestsColumnsAndNoSpeedWhereItWasWrong(t *testing.T) {
	var out strings.Builder
	in := render.Input{Suites: registry.Views(), Runs: []record.Run{{Records: rendertest.Collectives("n01")}}}
	rendertest.Must(t, render.Text(&out, render.Style{}, in))
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"512 128 float sum -1 20.01 0.03 0.03 0 n/a n/a n/a 3 wrong result: in rank 1 on n01",
		"1073741824 268435456 float sum -1 10757.42 99.81 99.81 0 10757.42 99.81 99.81 0",
		"fit: 20.0 µs latency and 100 GB/s algbw", "NCCL 2.28.3 from /lib/n01", "Some results were wrong.",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestNarrowingRoundsAreNotShownAsSweeps(t *testing.T) {
	at := record.Place{Host: "n1", Device: "cpu"}
	run := record.Run{Records: rendertest.AllReduce(at, 6, 6, 140, 2.4)}
	for group, rate := range []float64{2, 0.5, 2} {
		r := rendertest.AllReduce(at, 2, 2, 140, rate)[2]
		r.Round = 1
		r.Params["group"] = group
		r.Details = map[string]string{record.DetailHosts: fmt.Sprintf("n[%d-%d]", 2*group+1, 2*group+2)}
		run.Records = append(run.Records, r)
	}
	in := render.Input{Suites: registry.Views(), Runs: []record.Run{run}}
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, in), "slowest nodes 1 3 128 MiB 2.00 GB/s 500 MB/s 25% n[3-4]")
	for _, output := range []string{rendertest.Text(t, render.Style{}, in), rendertest.Page(t, in)} {
		rendertest.WantCounts(t, output, map[string]int{"Narrowing down a slow all_reduce": 1, "2 ranks on 2 nodes": 0})
	}
}
