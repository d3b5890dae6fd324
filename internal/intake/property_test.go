package intake

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	collectiveresults "ridgeline/internal/suites/collective/results"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the flag exists, and the command line may still change it
	os.Exit(m.Run())
}

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	io.WriteString(w, text)
	w.Close()
	return packed.String()
}

func TestTagsNoiseAndEncodingChangeNoRecord(t *testing.T) {
	tags := []string{
		"", "[1,0]<stdout>:", "[job@1,0]<stdout>: ", " 0: ", "[0] ", "[default0]:", "2026-01-02T03:04:05.678Z ", "[pod/a-0/main] ",
	}
	noise := []string{
		"a:1:2 [0] NCCL INFO Channel 00/02 : 0 1", "Warning: Permanently added 'b' to the list of known hosts.", "", "3 tasks started",
	}
	rapid.Check(t, func(t *rapid.T) {
		plain := rapid.SampledFrom(samples).Draw(t, "log")
		text := plain
		if plain[0] != '{' {
			tag := rapid.SampledFrom(tags).Draw(t, "tag")
			text = ""
			for line := range strings.Lines(plain) {
				if rapid.Bool().Draw(t, "coloured") {
					line = "\x1b[1;32m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n"
				}
				text += tag + line
				if rapid.Bool().Draw(t, "noisy") {
					text += rapid.SampledFrom([]string{"", tag}).Draw(t, "its tag") + rapid.SampledFrom(noise).Draw(t, "noise") + "\n"
				}
			}
		}
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending"))
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		text = rapid.SampledFrom([]string{text, "\ufeff" + text, utf16}).Draw(t, "encoded")
		if rapid.Bool().Draw(t, "zipped") {
			text = zipped(text)
		}
		want, _ := readText(plain, "log")
		if got, err := readText(text, "log"); err != nil || len(want.Records) == 0 || !reflect.DeepEqual(got.Records, want.Records) {
			t.Fatalf("%v: got %v, want %v", err, got.Records, want.Records)
		}
	})
}

func TestTruncatedLogGivesNoFalseMeasurement(t *testing.T) {
	for _, text := range samples {
		whole, _ := readText(text, "log")
		for end := range len(text) {
			cut, _ := readText(text[:end], "log")
			for _, r := range cut.Records {
				same := func(w record.Record) bool {
					return w.Metrics[record.TimeUS] == r.Metrics[record.TimeUS] &&
						w.Metrics[record.GBits] == r.Metrics[record.GBits] &&
						w.Metrics[record.BusBW] == r.Metrics[record.BusBW]
				}
				if r.Status == record.Wrong || r.Status == record.OK && !slices.ContainsFunc(whole.Records, same) {
					t.Fatalf("%q gave %v", text[:end], r)
				}
			}
			lacksFooter := whole.Records[0].Suite == collectiveresults.Name && end < strings.LastIndex(text, "of")
			if lacksFooter && judge.Verdict([]record.Run{cut}, nil) == record.Passed {
				t.Fatalf("%q passed", text[:end])
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	const line = `{"schema":1,"suite":"fabric","case":"tcp_bw","at":{"host":"a"},"peer":{"host":"b"},` +
		`"metrics":{"gbit_s":9},"status":"ok"}`
	seeds := append(slices.Clone(samples),
		line+"\n"+line,
		`{"schema":1,"records":[`+line+`]}`,
		samples[0]+allReduce(4, "a", "c").preamble()+ncclFailure,
		alternate(samples[0], samples[0]),
		tagged("n1: ", samples[2]),
		ownGrouped,
	)
	for _, text := range seeds {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkPipeline(t, text) })
}

func TestMangledLogsAreRefusedOrRendered(t *testing.T) {
	replacements := []string{
		"0", "-1", "nan", "N/A", "n/a", "1e308", "99999999999999999999",
		"<script>", "none", "float", "#", "#bytes", "algbw", "null", "{", "\n", "",
	}
	logs := append(slices.Clone(samples), ownGrouped, allReduce(4, "a", "c").String(),
		allReduce(4, "b", "c").preamble()+ncclFailure, perftestSide(true, 1, 3, 9))
	rapid.Check(t, func(t *rapid.T) {
		lines := slices.Collect(strings.Lines(strings.Join(rapid.SliceOfN(rapid.SampledFrom(logs), 1, 4).Draw(t, "logs"), "")))
		for range rapid.IntRange(1, 6).Draw(t, "edits") {
			i := rapid.IntRange(0, len(lines)-1).Draw(t, "line")
			k := rapid.IntRange(0, len(lines)-1).Draw(t, "other")
			if fields := strings.Fields(lines[i]); len(fields) > 0 && rapid.Bool().Draw(t, "in the line") {
				field := rapid.SampledFrom(fields).Draw(t, "field")
				lines[i] = strings.Replace(lines[i], field, rapid.SampledFrom(replacements).Draw(t, "word"), 1)
			} else {
				// Line k moves to i, and leaves behind line i, a copy of itself, or nothing.
				left := rapid.SampledFrom([]string{lines[i], lines[k], ""}).Draw(t, "left")
				lines[i] = lines[k]
				lines[k] = left
			}
		}
		checkPipeline(t, strings.Join(lines, ""))
	})
}

// checkPipeline imports a log. If the log is accepted, the run must survive judging, rendering, a round trip through JSON,
// and a comparison with itself.
func checkPipeline(t rapid.TB, text string) {
	run, err := readText(text, "log")
	if err != nil {
		return
	}
	in := render.Input{Suites: registry.Views(), Runs: []record.Run{run}, Findings: registry.Judge().Findings(run)}
	var document, changes strings.Builder
	if err := render.Text(io.Discard, render.Style{}, in); err != nil {
		t.Fatal(err)
	}
	if err := render.JSON(&document, in); err != nil {
		t.Fatal(err)
	}
	again, err := readText(document.String(), "document")
	if err != nil || len(again.Records) != len(run.Records) {
		t.Fatalf("%d of %d records came back: %v", len(again.Records), len(run.Records), err)
	}
	c, outcome := registry.Judge().Compare([]record.Run{run}, []record.Run{run}, 0)
	if verdict, _ := c.Verdict(); verdict == record.Failed || len(c.OnlyOld)+len(c.OnlyNew) > 0 {
		t.Fatalf("it differs from itself: %+v", c.Changes)
	}
	if err := render.ComparisonText(io.Discard, render.Style{}, c, outcome); err != nil {
		t.Fatal(err)
	}
	if err := render.ComparisonJSON(&changes, c, outcome); err != nil || !json.Valid([]byte(changes.String())) {
		t.Fatalf("%v: %s", err, &changes)
	}
}
