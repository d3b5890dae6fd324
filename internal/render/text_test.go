package render_test

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/view"
)

func TestTextGolden(t *testing.T) {
	rendertest.Golden(t, "troubled.txt", rendertest.Text(t, render.Style{Width: 100}, rendertest.TroubledInput("n01")))
}

func TestTextFitsATerminal(t *testing.T) {
	for line := range strings.SplitSeq(rendertest.Text(t, render.Style{Width: 100}, rendertest.FullInput()), "\n") {
		if view.TextWidth(line) > 100 {
			t.Errorf("%d columns: %s", view.TextWidth(line), line)
		}
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	in := rendertest.TroubledInput("n01")
	coloured := rendertest.Text(t, render.Style{Colour: true, Width: 100}, in)
	uncoloured := rendertest.Text(t, render.Style{Width: 100}, in)
	if stripped := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, ""); coloured == uncoloured || stripped != uncoloured {
		t.Errorf("coloured:\n%s\nplain:\n%s", coloured, uncoloured)
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	got := rendertest.Text(t, render.Style{}, rendertest.TroubledInput("a\x1b[2J\r\nb\u202e\u009b"))
	if strings.ContainsAny(got, "\x1b\r\u202e\u009b") || !strings.Contains(got, `a\x1b[2J\r\nb\u202e\u009b`) {
		t.Errorf("got %q", got)
	}
}

func TestEachRowIsWrittenAtOnce(t *testing.T) {
	var out bytes.Buffer
	table := render.NewTable(&out, render.Style{}, registry.Views(), nil)
	for _, r := range rendertest.TroubledInput("n01").Runs[0].Records {
		out.Reset()
		if err := table.Add(r); err != nil || !bytes.HasSuffix(out.Bytes(), []byte("\n")) {
			t.Errorf("%s %s: wrote %q, %v", r.Case, r.Impl, &out, err)
		}
	}
}

func TestRunsOfOneHostStayApart(t *testing.T) {
	runs := []record.Run{
		rendertest.RunOf("old", "n01", rendertest.CPUBench("n01", 1)),
		rendertest.RunOf("new", "n01", rendertest.CPUBench("n01", 2)),
	}
	got := rendertest.Text(t, render.Style{}, render.Input{Suites: registry.Views(), Runs: runs})
	if !regexp.MustCompile(`(?s)Run old.*Run new.*n01 cpu \(old\).*224 GFLOP/s.*n01 cpu \(new\).*448 GFLOP/s`).MatchString(got) {
		t.Errorf("got:\n%s", got)
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	r, closed := io.Pipe()
	r.Close()
	in := rendertest.FullInput()
	errs := []error{
		render.Text(closed, render.Style{}, in),
		render.Summary(closed, render.Style{}, in),
		render.JSON(closed, in),
		render.CSV(closed, in),
	}
	for i, err := range errs {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("writer %d: got %v", i, err)
		}
	}
}
