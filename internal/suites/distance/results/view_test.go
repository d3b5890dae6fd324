package results_test

import (
	"bytes"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	collective "ridgeline/internal/suites/collective/results"
	"ridgeline/internal/suites/distance/results"
	"ridgeline/internal/view"
)

func distanceOnly(in render.Input) render.Input {
	return render.Input{Suites: registry.Views(), Runs: in.View().Only(results.Name)}
}

func TestDistanceTextGolden(t *testing.T) {
	in := distanceOnly(rendertest.DistanceInput("gpu", 1, 2))
	last := &in.Runs[0].Records[len(in.Runs[0].Records)-1]
	last.Status = record.Wrong
	last.Reason = "word 7: got 1, want 2"
	got := rendertest.Text(t, render.Style{Width: 100}, in)
	rendertest.Golden(t, "distance.txt", got)
	for line := range strings.Lines(got) {
		if view.TextWidth(line) > 100 {
			t.Errorf("%d columns: %s", view.TextWidth(line), line)
		}
	}
}

func TestTheHierarchyTakesMediansAndReachesTheCollectives(t *testing.T) {
	rendertest.WantWords(t, rendertest.Summary(t, rendertest.DistanceInput("gpu", 4, 8)),
		"(medians of 4 nodes)", "(medians of 32 GPUs)", "CPU L2 5.20 ns 7.80 TB/s 3.2× 3.1× CPU L1",
		"GPU to GPU, NVLink 8.80 µs 370 GB/s 27× 8.4× GPU memory", "Host to GPU, pinned 6.50 µs 55.0 GB/s 20× 56× GPU memory",
		"all_reduce, 8 GPU ranks 17.0 µs 470 GB/s 1.9× 0.79× GPU to GPU, NVLink",
		"all_reduce, 32 GPU ranks on 4 nodes 48.0 µs 340 GB/s 2.8× 1.4× all_reduce, 8 GPU ranks",
		"on 4 nodes [host-memory, tcp] 140 µs 2.40 GB/s 683× 41× CPU remote memory",
		"On 4 of 4 nodes, such as gpu1: The sizes of L3 differ by more than 2×")
}

func TestTheFabricsLevelIsInBytesAndOneWay(t *testing.T) {
	link := func(test string, size int, bidirectional bool, metrics rendertest.Metrics) record.Record {
		return record.Record{
			Suite:   record.Fabric,
			Case:    test,
			At:      record.Place{Host: "a"},
			Peer:    &record.Place{Host: "b"},
			Status:  record.OK,
			Params:  record.Params{"bytes": size, "bidirectional": bidirectional},
			Metrics: metrics,
		}
	}
	node := rendertest.Node{Host: "a", Speed: 1}
	node.AddCPU()
	records := append(node.Records,
		link("ib_read_lat", 2, false, rendertest.Metrics{record.LatencyAvg: 4.72}),
		link("ib_read_lat", 4096, false, rendertest.Metrics{record.LatencyAvg: 4}),
		link("ib_write_bw", 65536, true, rendertest.Metrics{record.GBits: 784}),
		link("ib_write_bw", 1<<20, true, rendertest.Metrics{record.GBits: 700}),
		link("tcp_lat", 1<<20, false, rendertest.Metrics{record.LatencyAvg: 900}),
		link("tcp_bw", 1<<20, false, rendertest.Metrics{record.GBits: 16}))
	in := render.Input{Suites: registry.Views(), Runs: []record.Run{{Records: records}}}
	rendertest.WantWords(t, rendertest.Summary(t, in),
		"Node to node, RDMA 2.36 µs 49.0 GB/s 20× 10× CPU memory", "Node to node, TCP 2.00 GB/s")
}

func TestCacheSizesGetAWarningOnlyBeyondTwice(t *testing.T) {
	warningByFoundSize := map[float64]string{
		512:  "",
		2048: "",
		500:  "differ by more than 2×",
		2100: "differ by more than 2×",
		0:    "shows no step",
	}
	for found, want := range warningByFoundSize {
		if got := results.CacheSizeWarning("L1", 1024, found); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("found %g: %q", found, got)
		}
	}
}

func TestAGPUsL1IsChartedAtOneSMsShare(t *testing.T) {
	node := rendertest.Node{Host: "a", Speed: 1}
	node.AddLevels("cuda:1", 270336,
		rendertest.Level{Name: "l1", Set: 132 * 114 << 10, Latency: 20, AllThreads: 27000},
		rendertest.Level{Name: "l2", Set: 12 << 20, Latency: 148, AllThreads: 7500})
	run := record.Run{Records: node.Records}
	if unknown := results.BandwidthAt(run, results.L1); unknown != nil {
		t.Errorf("with no count of SMs: %v", unknown)
	}
	gpu := record.Device{Name: "cuda:1", Facts: map[string]string{"sms": "132"}}
	run.Manifest = &record.Manifest{Inventory: []record.Node{{Host: "a", Devices: []record.Device{gpu}}}}
	l1 := results.BandwidthAt(run, results.L1)
	l2 := results.BandwidthAt(run, results.L2)
	if l1[0].X != 114<<10 || l2[0].X != 12<<20 {
		t.Errorf("L1 at %v, L2 at %v", l1, l2)
	}
}

func TestARunWithNoCurveWarnsOfNoCacheSize(t *testing.T) {
	in := rendertest.DistanceInput("gpu", 1, 0)
	l3 := in.Runs[0].Records[2]
	delete(l3.Metrics, results.FoundBytes)
	if got := rendertest.Summary(t, in); strings.Contains(got, "curve") {
		t.Errorf("got %s", got)
	}
	l3.Details[results.DetailSize] = results.SizeNotFound
	rendertest.WantWords(t, rendertest.Summary(t, in), "The system reports 105 MiB of L3, but the latency curve shows no step for it.")
}

func TestABusyNodeStaysOutOfTheMedian(t *testing.T) {
	in := distanceOnly(rendertest.DistanceInput("gpu", 2, 0))
	for i := range in.Runs[0].Records {
		if r := &in.Runs[0].Records[i]; r.At.Host == "gpu2" {
			r.Labels = []string{record.LabelBusy}
		}
	}
	rendertest.WantWords(t, rendertest.Summary(t, in), "compared with CPU L1 1.60 ns 24.0 TB/s CPU L2 5.20 ns 7.80 TB/s")
	var page strings.Builder
	rendertest.Must(t, render.Files(in)[0].Write(&page))
	rendertest.WantWords(t, page.String(), "gpu1 cpu, without 1 marked [busy]", "gpu2 cpu <mark>busy</mark>")
}

func TestTheHierarchyLeadsThePageAndIsExported(t *testing.T) {
	in := rendertest.DistanceInput("<a>&\x01", 1, 8)
	in.Runs[0].Records = append(rendertest.CPUBench("n01", 1).Records, in.Runs[0].Records...)
	got := rendertest.Files(t, in)
	if !bytes.Contains(got["report.html"], []byte(`<a href="#chapter1">Distance</a>`)) {
		t.Error("the hierarchy does not come first")
	}
	if _, err := png.DecodeConfig(bytes.NewReader(got["distance_chart.png"])); err != nil {
		t.Error(err)
	}
	rendertest.WantSVGTexts(t, got["distance_chart.svg"],
		`CPU: AMD EPYC 9654 (<a>&\x011 cpu)`, "GPU: NVIDIA H100 (medians of 8 GPUs)", "CPU L1", "GPU memory",
		"330 ns · 3.10 TB/s", "→27×  ↓8.4×", "→1.9×  ↑1.3×", "back: 7.00 µs · 55.0 GB/s", "[host-memory]")
	if rows := bytes.Count(got["distance.csv"], []byte("\n")) - 1; rows != len(distanceOnly(in).Runs[0].Records) {
		t.Errorf("distance.csv has %d rows", rows)
	}
}

func TestAWrongLevelHasNoResultAnywhere(t *testing.T) {
	in := rendertest.DistanceInput("gpu", 1, 0)
	l2 := &in.Runs[0].Records[1]
	l2.Status = record.Wrong
	l2.Reason = "the sum differs"
	got := rendertest.Files(t, in)
	all := rendertest.Text(t, render.Style{}, in) + string(slices.Concat(got["report.html"], got["distance.csv"]))
	rendertest.WantWords(t, all, "CPU L3 33.0 ns 1.40 TB/s 21× 17× CPU L1", "Left out for a wrong result: L2 on gpu1 cpu.", "the sum differs")
	if strings.Contains(all, "7.80 TB/s") || strings.Contains(all, ",7800,") {
		t.Error("its bandwidth is shown")
	}
}

// mixedFleet has three models of GPU, and one wrong pair on its last node.
func mixedFleet(prefix string) render.Input {
	in := rendertest.DistanceInput(prefix, 8, 8)
	run := &in.Runs[0]
	for i, model := range []string{"NVIDIA A100", "NVIDIA L4"} {
		for d := range run.Manifest.Inventory[1+i].Devices[1:] {
			run.Manifest.Inventory[1+i].Devices[1+d].Model = model
		}
	}
	for i := range slices.Backward(run.Records) {
		if r := &run.Records[i]; r.Case == results.DeviceToDevice {
			r.Status = record.Wrong
			r.Reason = "word 7 from " + r.At.Host
			break
		}
	}
	return in
}

func TestAFleetsPageShowsItsWorstPairsAndEveryLabel(t *testing.T) {
	var page strings.Builder
	rendertest.Must(t, render.Files(mixedFleet("gpu"))[0].Write(&page))
	rendertest.WantWords(t, page.String(), "the 4 of 6 nodes with the worst pairs", "to, in gpu8",
		"the 32 of 48 with the slowest steps", ">wrong</text>", "The chart lacks 18 steps", "GPU: NVIDIA L4")
	if strings.Contains(page.String(), "No room") {
		t.Error("labels were left out")
	}
}

func TestDamagedDistanceRecordsStillRender(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 8 {
		in := rendertest.DistanceInput("gpu", 1+i%2, 2)
		run := &in.Runs[0]
		links := in.View().Only(record.Fabric)[0].Records // whose own section quotes an absurd value
		run.Records = partition.Filter(run.Records, func(r record.Record) bool { return r.Suite == results.Name || r.Suite == collective.Name })
		rendertest.Damage(random, run)
		if i%3 == 0 {
			run.Manifest = nil
		}
		run.Records = append(run.Records, links...)
		rendertest.WantNoJunk(t, in)
	}
}
