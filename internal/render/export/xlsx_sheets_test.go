package export

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestASheetStaysWithinExcelsLimits(t *testing.T) {
	rows := make([][]string, excelize.TotalRows+5)
	rows[0] = []string{strings.Repeat("é", excelize.TotalCellChars+1)}
	var all [][]any
	for cells := range textSheet("long", nil, rows).cells(0) {
		all = append(all, slices.Clone(cells))
	}
	last := fmt.Sprint(all[len(all)-1])
	if len(all) != excelize.TotalRows || !strings.Contains(last, "first 1048574 of 1048580 rows") {
		t.Errorf("%d rows end in %s", len(all), last)
	}
	heading := all[0][0].(excelize.Cell).Value.(string)
	if strings.Count(heading, "é") > excelize.TotalCellChars || !strings.HasSuffix(heading, "é…") {
		t.Error("a long cell is not cut")
	}
}
