// Package rendertest has made-up runs, and the checks that tests of views share. It renders with every registered suite.
package rendertest

import (
	"bytes"
	"strings"
	"testing"

	"ridgeline/internal/render"
)

// Text returns what `ridgeline report` prints.
func Text(t *testing.T, style render.Style, in render.Input) string {
	t.Helper()
	var out strings.Builder
	if err := render.Text(&out, style, in); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Summary returns the part of Text that follows the tables.
func Summary(t *testing.T, in render.Input) string {
	t.Helper()
	var out strings.Builder
	Must(t, render.Summary(&out, render.Style{}, in))
	return out.String()
}

// CSV returns what `--format csv` prints.
func CSV(t *testing.T, in render.Input) string {
	t.Helper()
	var out strings.Builder
	if err := render.CSV(&out, in); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Files returns all the files of a report, by name.
func Files(t testing.TB, in render.Input) map[string][]byte {
	t.Helper()
	byName := map[string][]byte{}
	for _, file := range render.Files(in) {
		var data bytes.Buffer
		if err := file.Write(&data); err != nil {
			t.Fatal(file.Name, err)
		}
		byName[file.Name] = data.Bytes()
	}
	return byName
}

// File returns one file of a report, or "" if it has none of that name.
func File(t *testing.T, in render.Input, name string) string {
	var text strings.Builder
	for _, file := range render.Files(in) {
		if file.Name == name {
			if err := file.Write(&text); err != nil {
				t.Fatal(err)
			}
		}
	}
	return text.String()
}

// Page returns report.html.
func Page(t *testing.T, in render.Input) string { return File(t, in, "report.html") }
