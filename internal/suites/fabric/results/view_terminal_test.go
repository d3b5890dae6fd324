package results_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/view"
)

func TestFabricTextGolden(t *testing.T) {
	rendertest.Golden(t, "fabric.txt", rendertest.Text(t, render.Style{}, rendertest.LargeFleet().Input()))
}

func TestFabricTextFitsATerminal(t *testing.T) {
	for line := range strings.SplitSeq(rendertest.Text(t, render.Style{Width: 100}, rendertest.SmallFleet().Input()), "\n") {
		if view.TextWidth(line) > 100 {
			t.Errorf("%d columns: %s", view.TextWidth(line), line)
		}
	}
}

func TestAStoredFabricRunPrintsTheRowsThatItDidLive(t *testing.T) {
	m := rendertest.SmallFleet()
	m.Nodes = 16
	var live, stored strings.Builder
	table := render.NewTable(&live, render.Style{}, registry.Views(), m.Inventory())
	for _, step := range m.Steps() {
		rendertest.Must(t, table.Add(step...))
	}
	rendertest.Must(t, render.NewTable(&stored, render.Style{}, registry.Views(), m.Inventory()).Add(slices.Concat(m.Steps()...)...))
	if live.String() != stored.String() {
		t.Errorf("live:\n%s\nstored:\n%s", &live, &stored)
	}
}

// bareInput returns shuffled records with the fewest fields that a journal may have: no devices, rounds or manifest.
func bareInput() render.Input {
	m := rendertest.SmallFleet()
	m.Nodes = 8
	m.Rails = 1
	m.Tests = m.Tests[:1]
	m.Sizes = m.Sizes[1:]
	records := slices.Concat(m.Steps()[:6]...)
	for i, r := range records {
		records[i] = record.Record{Suite: r.Suite, Case: r.Case, Status: r.Status, Params: record.Params{"bytes": 65536.0},
			At: record.Place{Host: r.At.Host}, Peer: &record.Place{Host: r.Peer.Host}, Metrics: rendertest.Metrics{record.GBits: 100}}
	}
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	return render.Input{Suites: registry.Views(), Runs: []record.Run{{Records: records}}}
}

func TestABareJournalHasARowForEachPoint(t *testing.T) {
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, bareInput()),
		"ib_write_bw 64 KiB one-way 24 100.0 100.0 100.0 no threshold", "12 of 28 possible", "12 pairs each way")
}

func TestAThresholdIsMetByItsEqualAndNotByAnError(t *testing.T) {
	in := bareInput()
	records := in.Runs[0].Records
	for _, r := range records {
		r.Metrics[record.ExpectedGBits] = 100
	}
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, in), ">=100, met")
	records[0].Metrics[record.GBits] = 0
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, in), "23/24", ">=100, 23 met", "a result of 0 is impossible")
	records[1].Metrics[record.GBits] = 99.99
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, in), ">=100, 1 missed")
}

func TestTheSummaryListsItsCaveats(t *testing.T) {
	in := rendertest.SmallFleet().Input()
	m := in.Runs[0].Manifest
	m.Parent = "runs/monday"
	m.Expectations.UngatedReason = "verify_bw is off, so nothing is gated"
	for _, device := range m.Inventory[3].Devices {
		delete(device.Facts, record.FactGPU)
	}
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, in),
		"repeats what failed in runs/monday", m.Expectations.UngatedReason, "on gpu4, so host memory is used", "[simulated]")
}

func TestARetestDoesNotCountTowardsDirectionCoverage(t *testing.T) {
	m := rendertest.SmallFleet()
	m.Bidirectional = true
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, m.Input()),
		"directions 6 pairs with both summed, which can hide a one-way fault")
}

func TestAFleetThatFailsThroughoutStaysShort(t *testing.T) {
	in := rendertest.LargeFleet().Input()
	for i := range in.Runs[0].Records {
		r := &in.Runs[0].Records[i]
		r.Status = record.Error
		r.Reason = fmt.Sprint("reason ", i)
		in.Findings[0].At = append(in.Findings[0].At, r.At)
	}
	got := rendertest.Text(t, render.Style{}, in)
	rendertest.WantWords(t, got, "0 of 1024 measured", "every link: none has a result", "for other reasons")
	if len(got) > 16_000 {
		t.Errorf("%d bytes", len(got))
	}
}

func TestBandwidthAndLatencyShareAHeading(t *testing.T) {
	if got := rendertest.Text(t, render.Style{}, rendertest.SmallFleet().Input()); strings.Count(got, "slowest link") != 1 {
		t.Error(got)
	}
}
