package intake

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/textfile"
)

const tinyRecord = `{"schema":1,"suite":"s","case":"c","status":"ok"}` + "\n"

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(buffer []byte) (int, error) {
	for i := range buffer {
		buffer[i] = e.text[e.at%len(e.text)]
		e.at++
	}
	return len(buffer), nil
}

func TestEndlessInputIsRefusedEarly(t *testing.T) {
	member := zipped(strings.Repeat("the same line of a log, over and over\n", 1<<15))
	for name, c := range map[string]struct{ start, flood string }{
		"newlines":                {"", "\n"},
		"carriage returns":        {samples[0], "\r"},
		"one line":                {"", "x"},
		"newlines in a journal":   {tinyRecord, "\n"},
		"tiny records":            {"", tinyRecord},
		"one line of a journal":   {`{"schema":1,"suite":"`, "x"},
		"empty ranks":             {"", `{"schema":1,"suite":"s","case":"c","status":"ok","ranks":[` + strings.Repeat("{},", 5000) + "{}]}\n"},
		"a document's records":    {`{"records":[`, tinyRecord + ","},
		"nccl-tests' devices":     {`{"nccl_version":1,"config":{"devices":[`, "{},"},
		"gzip of a repeated line": {"", member},
	} {
		flood := &endless{text: c.flood}
		_, err := registered.read(io.MultiReader(strings.NewReader(c.start), io.LimitReader(flood, 40<<20)), "log")
		refused := errors.Is(err, textfile.ErrTooLarge) || strings.Contains(fmt.Sprint(err), "is longer than")
		if !refused || flood.at > 20<<20 {
			t.Errorf("%s: %v, after %d bytes", name, err, flood.at)
		}
	}
}

func zipOf(t *testing.T, namesAndTexts ...string) string {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for i := 0; i < len(namesAndTexts); i += 2 {
		w, err := archive.Create(namesAndTexts[i])
		if err != nil {
			t.Fatal(err)
		}
		io.WriteString(w, namesAndTexts[i+1])
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestArchivesAreRefused(t *testing.T) {
	const journal, manifest = "run/records.jsonl", "run/run.json"
	for text, want := range map[string]string{
		zipOf(t, journal, tinyRecord, manifest, `{"inventory":[`+strings.Repeat("{},", 1<<20)): "run.json: too large",
		zipOf(t, journal, strings.Repeat("\n", 8<<20)):                                         "records.jsonl: too large: it expands",
		zipOf(t, journal, strings.Repeat(tinyRecord, 200_000)):                                 "records.jsonl: too large",
		zipOf(t, "run/inner.zip", zipOf(t, journal, tinyRecord)):                               "unpack it",
		zipOf(t, journal, zipped(tinyRecord)):                                                  "not a record",
		zipped(zipOf(t, journal, tinyRecord)):                                                  "unpack it",
		zipped(zipped(tinyRecord)):                                                             "binary",
	} {
		if _, err := Open(registered, write(t, t.TempDir(), "packed", text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryFormOfARunKeepsItsManifestAndWarnings(t *testing.T) {
	const journal, manifest = tinyRecord + `{"schema":1,"su`, `{"schema":1,"version":"v9","finished":"2026-01-02T03:04:05Z"}`
	folder := t.TempDir()
	write(t, folder, "run.json", manifest)
	for _, path := range []string{
		folder, write(t, folder, "records.jsonl", journal),
		write(t, t.TempDir(), "run.zip", zipOf(t, "a/records.jsonl", journal, "a/run.json", manifest)),
	} {
		run := open(t, path)
		if run.Manifest == nil || run.Manifest.Version != "v9" || len(run.Warnings) != 1 || !strings.HasPrefix(run.Warnings[0], path) {
			t.Errorf("%s has the manifest %v, and the warnings %q", path, run.Manifest, run.Warnings)
		}
		if !slices.Equal(run.Damage, run.Warnings) {
			t.Errorf("%s has the damage %q", path, run.Damage)
		}
	}
	if run := mustRead(t, zipped(journal)); verdictOf(run) != record.Incomplete {
		t.Errorf("a cut journal in a pipe is %v", verdictOf(run))
	}
}

func TestALogOfTooManyResultsIsRefused(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("# Collective test starting: x\n", maxMarkers+1),
		columns + strings.Repeat("8 2 float sum -1 1 1 1 0\n", maxNumericLines+1),
	} {
		if _, err := readText(text, "log"); !errors.Is(err, errTooManyResults) {
			t.Errorf("%.30q gave %v", text, err)
		}
	}
}
