package rendertest

import (
	"bytes"
	"encoding/xml"
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

// Screenshots is the folder, if any, in which tests save what they drew.
var Screenshots = flag.String("screenshots", "", "a folder to save pictures of the page in")

// HostileName would run a script in a page that did not escape it.
const HostileName = `<script>alert(1)</script><img src=x>"'`

var update = flag.Bool("update", false, "rewrite the golden files")

// Golden compares a text with a file in testdata, which -update rewrites.
func Golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("output differs from %s (%v); -update rewrites it. Got:\n%s", path, err, got)
	}
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantWords checks that a text holds each wanted phrase, however it is spaced and wrapped.
func WantWords(t *testing.T, got string, wanted ...string) {
	t.Helper()
	words := strings.Join(strings.Fields(got), " ")
	for _, want := range wanted {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in\n%.8000s", want, got)
		}
	}
}

// WantCounts checks how many times a text holds each part.
func WantCounts(t *testing.T, text string, counts map[string]int) {
	t.Helper()
	for part, want := range counts {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q is there %d times, not %d", part, got, want)
		}
	}
}

// SVGTexts returns the texts in an SVG file. It fails the test if the XML is malformed.
func SVGTexts(t *testing.T, svg []byte) []string {
	t.Helper()
	var texts []string
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); decoder.InputOffset() < int64(len(svg)); {
		token, err := decoder.Token()
		if err != nil {
			t.Fatal(err)
		}
		if data, ok := token.(xml.CharData); ok && len(bytes.TrimSpace(data)) > 0 {
			texts = append(texts, string(data))
		}
	}
	return texts
}

// WantSVGTexts checks that an SVG file has each of the texts.
func WantSVGTexts(t *testing.T, svg []byte, wanted ...string) {
	t.Helper()
	texts := SVGTexts(t, svg)
	for _, want := range wanted {
		if !slices.Contains(texts, want) {
			t.Errorf("the chart lacks %q; it has %q", want, texts)
		}
	}
}

// Damage removes records, params and metrics, and makes others absurd, as in a journal written by hand.
func Damage(random *rand.Rand, run *record.Run) {
	odd := []float64{0, -1, 1e-300, 1e-25, 1e18, 1e200, math.Inf(1), math.NaN()}
	share := random.IntN(8)
	run.Records = partition.Filter(run.Records, func(record.Record) bool { return random.IntN(8) <= share })
	for _, r := range run.Records {
		for _, name := range slices.Sorted(maps.Keys(r.Params)) {
			if random.IntN(5) == 0 {
				delete(r.Params, name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
			if roll := random.IntN(30); roll < len(odd) {
				r.Metrics[name] = odd[roll]
			} else if roll < 12 {
				delete(r.Metrics, name)
			}
		}
	}
}

// WantNoJunk checks that the page, the text and the CSV hold no NaN, infinity or formatting error.
func WantNoJunk(t *testing.T, in render.Input) {
	t.Helper()
	var page strings.Builder
	Must(t, render.Files(in)[0].Write(&page))
	all := page.String() + Text(t, render.Style{Width: 80}, in) + CSV(t, in)
	for _, junk := range []string{"NaN", "%!", "ZgotmplZ", "Inf,", "Inf ", "Inf×"} {
		if i := strings.Index(all, junk); i >= 0 {
			t.Fatalf("the output holds %q", all[max(0, i-80):i+20])
		}
	}
}
