package render_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"ridgeline/internal/record"
	"ridgeline/internal/render"
	"ridgeline/internal/render/export"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/view"
)

func TestMergedSheetsShareColumns(t *testing.T) {
	newRecord := func(suite string, x int) record.Record {
		return record.Record{Suite: suite, Params: record.Params{"x": x, "y": true, "z": "text"}}
	}
	runs := []record.Run{
		{Name: "one", Records: []record.Record{newRecord("a", 1), newRecord("other", 2), newRecord("b", 3)}},
		{Name: "two", Records: []record.Record{newRecord("a", 4), newRecord("b", 5)}},
	}
	sheet := view.MergeSheets([]view.Sheet{
		{Suite: "a", Columns: []view.Field{view.ParamField("x"), view.ParamField("y")}},
		{Suite: "b", Columns: []view.Field{view.ParamField("z"), view.ParamField("x")}},
	})
	lines := []string{strings.Join(sheet.Headings(), ",")}
	for values := range sheet.Rows(runs) {
		var texts []string
		for _, value := range values {
			texts = append(texts, value.Text)
		}
		lines = append(lines, strings.Join(texts, ","))
	}
	want := []string{"x,y,z,suite,run", "1,true,,a,one", "3,,text,b,one", "4,true,,a,two", "5,,text,b,two"}
	if sheet.Count(runs) != 4 || !slices.Equal(lines, want) {
		t.Errorf("%d rows: %q", sheet.Count(runs), lines)
	}
}

func TestASuiteWithNoHooksIsShownInEveryFormat(t *testing.T) {
	r := record.Record{
		Suite:   "toy",
		Case:    "spin",
		At:      record.Place{Host: "n1", Device: "cpu"},
		Status:  record.OK,
		Params:  record.Params{"size": 3},
		Metrics: rendertest.Metrics{"turns": 7},
	}
	in := render.Input{
		Runs:   []record.Run{{Records: []record.Record{r}}},
		Suites: view.Suites{{Suite: record.Suite{Name: "toy", Title: "Toy"}}},
	}
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, in), "spin n1 cpu turns=7 size=3")
	rendertest.WantWords(t, rendertest.Page(t, in), ">Toy</a>", "turns=7")
	rendertest.WantWords(t, rendertest.File(t, in, "toy.csv"), "params.size,metrics.turns", "spin,,n1,cpu,,,3,7,ok")
	var workbook bytes.Buffer
	rendertest.Must(t, export.Workbook(&workbook, in))
	file, err := excelize.OpenReader(&workbook)
	rendertest.Must(t, err)
	defer file.Close()
	if turns, err := file.GetCellValue("toy", "H2"); err != nil || turns != "7" {
		t.Errorf("the workbook has %q, %v", turns, err)
	}
}
