package encode

import (
	"strings"
	"testing"

	"ridgeline/internal/result"
)

func TestMergedSheetsShareColumnsAndStopAtALimit(t *testing.T) {
	record := func(suite string, x int) result.Record {
		return result.Record{Suite: suite, Params: result.Params{"x": x, "y": true, "z": "text"}}
	}
	runs := []result.Run{
		{Name: "one", Records: []result.Record{record("a", 1), record("other", 2), record("b", 3)}},
		{Name: "two", Records: []result.Record{record("a", 4), record("b", 5)}},
	}
	sheet := Merge([]Sheet{{Suite: "a", Columns: []Column{Param("x"), Param("y")}}, {Suite: "b", Columns: []Column{Param("z"), Param("x")}}})
	var out strings.Builder
	err := sheet.WriteIn(csv, &out, runs, 3)
	if err != nil || sheet.Rows(runs) != 4 || out.String() != "x,y,z,suite,run\n1,true,,a,one\n3,,text,b,one\n4,true,,a,two\n" {
		t.Errorf("%v, with %d rows:\n%s", err, sheet.Rows(runs), &out)
	}
}
