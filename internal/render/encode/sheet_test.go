package encode

import (
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func TestMergedSheetsShareColumnsAndStopAtALimit(t *testing.T) {
	rec := func(suite string, x int) record.Record {
		return record.Record{Suite: suite, Params: record.Params{"x": x, "y": true, "z": "text"}}
	}
	runs := []record.Run{
		{Name: "one", Records: []record.Record{rec("a", 1), rec("other", 2), rec("b", 3)}},
		{Name: "two", Records: []record.Record{rec("a", 4), rec("b", 5)}},
	}
	sheet := Merge([]Sheet{{Suite: "a", Columns: []Column{Param("x"), Param("y")}}, {Suite: "b", Columns: []Column{Param("z"), Param("x")}}})
	var out strings.Builder
	err := sheet.WriteIn(csv, &out, runs, 3)
	if err != nil || sheet.Rows(runs) != 4 || out.String() != "x,y,z,suite,run\n1,true,,a,one\n3,,text,b,one\n4,true,,a,two\n" {
		t.Errorf("%v, with %d rows:\n%s", err, sheet.Rows(runs), &out)
	}
}
