package workbook

import (
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestATabStaysWithinExcelsLimits(t *testing.T) {
	rows := make([][]string, excelize.TotalRows+5)
	rows[0] = []string{strings.Repeat("é", excelize.TotalCellChars+1)}
	var out strings.Builder
	if err := Words("long", nil, rows).rows(&out); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	last := text[strings.LastIndex(text, "<row>"):]
	if n := strings.Count(text, "<row>"); n != excelize.TotalRows || !strings.Contains(last, "first 1048574 of 1048580 rows") {
		t.Errorf("%d rows end in %s", n, last)
	}
	if strings.Count(text, "é") > excelize.TotalCellChars || !strings.Contains(text, "é…<") {
		t.Error("a long cell is not cut")
	}
}
