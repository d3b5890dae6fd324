package render

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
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

func text(t *testing.T, style Style, in Input) string {
	t.Helper()
	var out strings.Builder
	if err := Text(&out, style, in); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextGolden(t *testing.T) {
	golden(t, "troubled.txt", text(t, Style{Width: 100}, troubledInput("n01")))
}

func TestTextFitsATerminal(t *testing.T) {
	for line := range strings.SplitSeq(text(t, Style{Width: 100}, fullInput()), "\n") {
		if textWidth(line) > 100 {
			t.Errorf("%d columns: %s", textWidth(line), line)
		}
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	in := troubledInput("n01")
	coloured, uncoloured := text(t, Style{Colour: true, Width: 100}, in), text(t, Style{Width: 100}, in)
	if stripped := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, ""); coloured == uncoloured || stripped != uncoloured {
		t.Errorf("coloured:\n%s\nplain:\n%s", coloured, uncoloured)
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	got := text(t, Style{}, troubledInput("a\x1b[2J\r\nb\u202e\u009b"))
	if strings.ContainsAny(got, "\x1b\r\u202e\u009b") || !strings.Contains(got, `a\x1b[2J\r\nb\u202e\u009b`) {
		t.Errorf("got %q", got)
	}
}

func TestEachRowIsWrittenAtOnce(t *testing.T) {
	var out bytes.Buffer
	table := NewTable(&out, Style{}, nil)
	for _, r := range troubledInput("n01").Runs[0].Records {
		out.Reset()
		if err := table.Add(r); err != nil || !bytes.HasSuffix(out.Bytes(), []byte("\n")) {
			t.Errorf("%s %s: wrote %q, %v", r.Case, r.Impl, &out, err)
		}
	}
}

func TestRunsOfOneHostStayApart(t *testing.T) {
	got := text(t, Style{}, Input{Runs: []record.Run{runOf("old", "n01", cpuBench("n01", 1)), runOf("new", "n01", cpuBench("n01", 2))}})
	if !regexp.MustCompile(`(?s)Run old.*Run new.*n01 cpu \(old\).*224 GFLOP/s.*n01 cpu \(new\).*448 GFLOP/s`).MatchString(got) {
		t.Errorf("got:\n%s", got)
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	r, closed := io.Pipe()
	r.Close()
	in := fullInput()
	for i, err := range []error{Text(closed, Style{}, in), Summary(closed, Style{}, in), JSON(closed, in), CSV(closed, in)} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("writer %d: got %v", i, err)
		}
	}
}

func TestACollectiveHasNCCLTestsColumnsAndNoSpeedWhereItWasWrong(t *testing.T) {
	var out strings.Builder
	must(t, Text(&out, Style{}, Input{Runs: []record.Run{{Records: collectives("n01")}}}))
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
