package render

import (
	"bytes"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func distanceOnly(in Input) Input { return Input{Runs: in.Only(record.Distance)} }

func summaryText(t *testing.T, in Input) string {
	t.Helper()
	var out strings.Builder
	must(t, Summary(&out, Style{}, in))
	return out.String()
}

func TestDistanceTextGolden(t *testing.T) {
	in := distanceOnly(distanceInput("gpu", 1, 2))
	last := &in.Runs[0].Records[len(in.Runs[0].Records)-1]
	last.Status, last.Reason = record.Wrong, "word 7: got 1, want 2"
	got := text(t, Style{Width: 100}, in)
	golden(t, "distance.txt", got)
	for line := range strings.Lines(got) {
		if textWidth(line) > 100 {
			t.Errorf("%d columns: %s", textWidth(line), line)
		}
	}
}

func TestTheLadderTakesMediansAndReachesTheCollectives(t *testing.T) {
	wantWords(t, summaryText(t, distanceInput("gpu", 4, 8)),
		"(medians of 4 nodes)", "(medians of 32 GPUs)", "CPU L2 5.20 ns 7.80 TB/s 3.2× 3.1× CPU L1",
		"GPU to GPU, NVLink 8.80 µs 370 GB/s 27× 8.4× GPU memory", "Host to GPU, pinned 6.50 µs 55.0 GB/s 20× 56× GPU memory",
		"all_reduce, 8 GPU ranks 17.0 µs 470 GB/s 1.9× 0.79× GPU to GPU, NVLink",
		"all_reduce, 32 GPU ranks on 4 nodes 48.0 µs 340 GB/s 2.8× 1.4× all_reduce, 8 GPU ranks",
		"on 4 nodes [host-memory, tcp] 140 µs 2.40 GB/s 683× 41× CPU remote memory", "On 4 of 4 nodes, such as gpu1: The sizes of L3 differ by more than 2×")
}

func TestTheFabricsRungIsInBytesAndOneWay(t *testing.T) {
	link := func(test string, size int, both bool, m metrics) record.Record {
		return record.Record{Suite: record.Fabric, Case: test, At: record.Place{Host: "a"}, Peer: &record.Place{Host: "b"}, Status: record.OK,
			Params: record.Params{"bytes": size, "bidirectional": both}, Metrics: m}
	}
	n := mockNode{host: "a", speed: 1}
	n.cpu()
	wantWords(t, summaryText(t, Input{Runs: []record.Run{{Records: append(n.records,
		link("ib_read_lat", 2, false, metrics{record.LatencyAvg: 4.72}), link("ib_read_lat", 4096, false, metrics{record.LatencyAvg: 4}),
		link("ib_write_bw", 65536, true, metrics{record.GBits: 784}), link("ib_write_bw", 1<<20, true, metrics{record.GBits: 700}),
		link("tcp_lat", 1<<20, false, metrics{record.LatencyAvg: 900}), link("tcp_bw", 1<<20, false, metrics{record.GBits: 16}))}}}),
		"Node to node, RDMA 2.36 µs 49.0 GB/s 20× 10× CPU memory", "Node to node, TCP 2.00 GB/s")
}

func TestCacheSizesAreDoubtedOnlyBeyondTwice(t *testing.T) {
	for found, want := range map[float64]string{512: "", 2048: "", 500: "differ by more than 2×", 2100: "differ by more than 2×", 0: "shows no step"} {
		if got := (cacheSize{"L1", 1024, found}).doubt(found == 0); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("found %g: %q", found, got)
		}
	}
}

func TestAGPUsL1IsChartedAtOneSMsShare(t *testing.T) {
	node := mockNode{host: "a", speed: 1}
	node.levels("cuda:1", 270336, mockLevel{"l1", 0, 132 * 114 << 10, 20, 27000, 0}, mockLevel{"l2", 0, 12 << 20, 148, 7500, 0})
	run := record.Run{Records: node.records}
	if unknown := kinOf(run)[0].bandwidthAt(record.L1); unknown != nil {
		t.Errorf("with no count of SMs: %v", unknown)
	}
	run.Manifest = &record.Manifest{Inventory: []record.Node{{Host: "a", Devices: []record.Device{{Name: "cuda:1", Facts: map[string]string{"sms": "132"}}}}}}
	k := kinOf(run)[0]
	if l1, l2 := k.bandwidthAt(record.L1), k.bandwidthAt(record.L2); l1[0].X != 114<<10 || l2[0].X != 12<<20 {
		t.Errorf("L1 at %v, L2 at %v", l1, l2)
	}
}

func TestARunWithNoCurveDoubtsNoSize(t *testing.T) {
	in := distanceInput("gpu", 1, 0)
	l3 := in.Runs[0].Records[2]
	delete(l3.Metrics, record.FoundBytes)
	if got := summaryText(t, in); strings.Contains(got, "curve") {
		t.Errorf("got %s", got)
	}
	l3.Details[record.DetailSize] = record.SizeNotFound
	wantWords(t, summaryText(t, in), "The system reports 105 MiB of L3, but the latency curve shows no step for it.")
}

func TestABusyNodeStaysOutOfTheMedian(t *testing.T) {
	in := distanceOnly(distanceInput("gpu", 2, 0))
	for i := range in.Runs[0].Records {
		if r := &in.Runs[0].Records[i]; r.At.Host == "gpu2" {
			r.Labels = []string{record.LabelBusy}
		}
	}
	wantWords(t, summaryText(t, in), "dearer than CPU L1 1.60 ns 24.0 TB/s CPU L2 5.20 ns 7.80 TB/s")
	var page strings.Builder
	must(t, Files(in)[0].Write(&page))
	wantWords(t, page.String(), "gpu1 cpu, without 1 marked [busy]", "gpu2 cpu <mark>busy</mark>")
}

func TestTheLadderLeadsThePageAndIsExported(t *testing.T) {
	in := distanceInput("<a>&\x01", 1, 8)
	in.Runs[0].Records = append(cpuBench("n01", 1).records, in.Runs[0].Records...)
	got := files(t, in)
	if !bytes.Contains(got["report.html"], []byte(`<a href="#chapter1">Distance</a>`)) {
		t.Error("the ladder does not come first")
	}
	if _, err := png.DecodeConfig(bytes.NewReader(got["distance_chart.png"])); err != nil {
		t.Error(err)
	}
	wantTexts(t, got["distance_chart.svg"], `CPU: AMD EPYC 9654 (<a>&\x011 cpu)`, "GPU: NVIDIA H100 (medians of 8 GPUs)", "CPU L1", "GPU memory",
		"330 ns · 3.10 TB/s", "→27×  ↓8.4×", "→1.9×  ↑1.3×", "back: 7.00 µs · 55.0 GB/s", "[host-memory]")
	if rows := bytes.Count(got["distance.csv"], []byte("\n")) - 1; rows != len(distanceOnly(in).Runs[0].Records) {
		t.Errorf("distance.csv has %d rows", rows)
	}
}

func TestAWrongRungHasNoFigureAnywhere(t *testing.T) {
	in := distanceInput("gpu", 1, 0)
	l2 := &in.Runs[0].Records[1]
	l2.Status, l2.Reason = record.Wrong, "the sum differs"
	got := files(t, in)
	all := text(t, Style{}, in) + string(slices.Concat(got["report.html"], got["distance.csv"]))
	wantWords(t, all, "CPU L3 33.0 ns 1.40 TB/s 21× 17× CPU L1", "Left out for a wrong result: L2 on gpu1 cpu.", "the sum differs")
	if strings.Contains(all, "7.80 TB/s") || strings.Contains(all, ",7800,") {
		t.Error("its bandwidth is shown")
	}
}

// mixedFleet has three models of GPU, and one wrong pair on its last node.
func mixedFleet(prefix string) Input {
	in := distanceInput(prefix, 8, 8)
	run := &in.Runs[0]
	for i, model := range []string{"NVIDIA A100", "NVIDIA L4"} {
		for d := range run.Manifest.Inventory[1+i].Devices[1:] {
			run.Manifest.Inventory[1+i].Devices[1+d].Model = model
		}
	}
	for i := len(run.Records) - 1; ; i-- {
		if r := &run.Records[i]; r.Case == record.DeviceToDevice {
			r.Status, r.Reason = record.Wrong, "word 7 from "+r.At.Host
			return in
		}
	}
}

func TestAFleetsPageShowsItsWorstPairsAndEveryLabel(t *testing.T) {
	var page strings.Builder
	must(t, Files(mixedFleet("gpu"))[0].Write(&page))
	wantWords(t, page.String(), "the 4 of 6 nodes with the worst pairs", "to, in gpu8", "the 32 of 48 with the slowest steps", ">wrong</text>", "The chart lacks 18 steps", "GPU: NVIDIA L4")
	if strings.Contains(page.String(), "No room") {
		t.Error("labels were left out")
	}
}

func TestDistanceAndMoEPageInChromium(t *testing.T) {
	in := distanceInput(hostile, 2, 2)
	in.Runs[0].Records = append(in.Runs[0].Records, moeInput(hostile).Runs[0].Records...)
	inspectPage(t, startBrowser(t), "distance", in, 1,
		"Latency of (256, 8, 7168), EP 8, DP 8 [shared-gpu]", "1 configuration gave a wrong result.", "rank 2 on "+hostile+" was lost",
		"NVSHMEM: n/a: its library is not installed", "Dense, ours",
		"mapped memory wins below 144 KiB", "L3 differ by more than 2×", hostile+"2 cpu", "Node to node, RDMA", "simulated")
}

func TestDamagedDistanceRecordsStillRender(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 8 {
		in := distanceInput("gpu", 1+i%2, 2)
		run := &in.Runs[0]
		links := in.Only(record.Fabric)[0].Records // whose own section quotes an absurd figure
		run.Records = in.Only(record.Distance, record.Collective)[0].Records
		if damage(random, run); i%3 == 0 {
			run.Manifest = nil
		}
		run.Records = append(run.Records, links...)
		wantNoJunk(t, in)
	}
}
