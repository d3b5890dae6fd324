package render

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

// wantWords ignores how the text is spaced and wrapped.
func wantWords(t *testing.T, got string, wanted ...string) {
	t.Helper()
	words := strings.Join(strings.Fields(got), " ")
	for _, want := range wanted {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in\n%.8000s", want, got)
		}
	}
}

func TestFabricTextGolden(t *testing.T) {
	golden(t, "fabric.txt", text(t, Style{}, largeFleet().input()))
}

func TestFabricTextFitsATerminal(t *testing.T) {
	for line := range strings.SplitSeq(text(t, Style{Width: 100}, smallFleet().input()), "\n") {
		if textWidth(line) > 100 {
			t.Errorf("%d columns: %s", textWidth(line), line)
		}
	}
}

func TestAStoredFabricRunPrintsTheRowsThatItDidLive(t *testing.T) {
	m := smallFleet()
	m.nodes = 16
	var live, stored strings.Builder
	table := NewTable(&live, Style{}, m.inventory())
	for _, step := range m.steps() {
		must(t, table.Add(step...))
	}
	must(t, NewTable(&stored, Style{}, m.inventory()).Add(slices.Concat(m.steps()...)...))
	if live.String() != stored.String() {
		t.Errorf("live:\n%s\nstored:\n%s", &live, &stored)
	}
}

// bareInput has only what interface.md's example has, less the devices, in no order.
func bareInput() Input {
	m := smallFleet()
	m.nodes, m.rails, m.tests, m.sizes = 8, 1, m.tests[:1], m.sizes[1:]
	records := slices.Concat(m.steps()[:6]...)
	for i, r := range records {
		records[i] = record.Record{Suite: r.Suite, Case: r.Case, Status: r.Status, Params: record.Params{"bytes": 65536.0},
			At: record.Place{Host: r.At.Host}, Peer: &record.Place{Host: r.Peer.Host}, Metrics: metrics{record.GBits: 100}}
	}
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	return Input{Runs: []record.Run{{Records: records}}}
}

func TestABareJournalHasARowForEachPoint(t *testing.T) {
	wantWords(t, text(t, Style{}, bareInput()), "ib_write_bw 64 KiB one-way 24 100.0 100.0 100.0 not gated", "12 of 28 possible", "12 pairs each way")
}

func TestAThresholdIsMetByItsEqualAndNotByAnError(t *testing.T) {
	in := bareInput()
	records := in.Runs[0].Records
	for _, r := range records {
		r.Metrics[record.ExpectedGBits] = 100
	}
	wantWords(t, text(t, Style{}, in), ">=100, met")
	records[0].Metrics[record.GBits] = 0
	wantWords(t, text(t, Style{}, in), "23/24", ">=100, 23 met", "a figure of 0 is impossible")
	records[1].Metrics[record.GBits] = 99.99
	wantWords(t, text(t, Style{}, in), ">=100, 1 missed")
}

func TestTheSummarySaysWhatTheFiguresAreNot(t *testing.T) {
	in := smallFleet().input()
	m := in.Runs[0].Manifest
	m.Parent, m.Expectations.Ungated = "runs/monday", "verify_bw is off, so nothing is gated"
	for _, device := range m.Inventory[3].Devices {
		delete(device.Facts, record.FactGPU)
	}
	wantWords(t, text(t, Style{}, in), "repeats what failed in runs/monday", m.Expectations.Ungated, "on gpu4, so host memory is used", "[simulated]")
}

func TestARetestDoesNotSpeakForAPairsDirections(t *testing.T) {
	m := smallFleet()
	m.bidirectional = true
	wantWords(t, text(t, Style{}, m.input()), "directions 6 pairs with both summed, which can hide a one-way fault")
}

func TestAFleetThatFailsThroughoutStaysShort(t *testing.T) {
	in := largeFleet().input()
	for i := range in.Runs[0].Records {
		r := &in.Runs[0].Records[i]
		r.Status, r.Reason = record.Error, fmt.Sprint("reason ", i)
		in.Findings[0].At = append(in.Findings[0].At, r.At)
	}
	got := text(t, Style{}, in)
	wantWords(t, got, "0 of 1024 measured", "every link: none has a figure", "for other reasons")
	if len(got) > 16_000 {
		t.Errorf("%d bytes", len(got))
	}
}

func TestBandwidthAndLatencyShareAHeading(t *testing.T) {
	if got := text(t, Style{}, smallFleet().input()); strings.Count(got, "slowest link") != 1 {
		t.Error(got)
	}
}

func TestAJournalMayCountItsAttemptsFromOne(t *testing.T) {
	in := smallFleet().input()
	want := text(t, Style{}, in)
	for i := range in.Runs[0].Records {
		in.Runs[0].Records[i].Attempt++
	}
	if got := text(t, Style{}, in); got != want {
		t.Error(got)
	}
}
