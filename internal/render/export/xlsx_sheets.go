package export

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"ridgeline/internal/format/xlsx"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// maxSheetRows is what Excel allows under the headings, less a row to say that there were more.
const maxSheetRows = excelize.TotalRows - 2

// A worksheet is plain rows under their headings.
type worksheet struct {
	name     string
	headings []string
	// widths count characters. Columns beyond them get defaultColumnWidth.
	widths []int
	rows   iter.Seq[[]view.Value]
	count  int
}

const defaultColumnWidth = 16

// textSheet makes a worksheet of text, whose first row is the headings.
func textSheet(name string, widths []int, rows [][]string) worksheet {
	values := func(yield func([]view.Value) bool) {
		for _, texts := range rows[1:] {
			row := make([]view.Value, len(texts))
			for i, text := range texts {
				row[i].Text = text
			}
			if !yield(row) {
				return
			}
		}
	}
	return worksheet{name: name, headings: rows[0], widths: widths, rows: values, count: len(rows) - 1}
}

// recordSheet makes a worksheet with the rows and columns of a suite's CSV file.
func recordSheet(sheet view.Sheet, runs []record.Run) worksheet {
	return worksheet{name: sheet.Suite, headings: sheet.Headings(), rows: sheet.Rows(runs), count: sheet.Count(runs)}
}

// cutNote says how the worksheet falls short, or is "".
func (s worksheet) cutNote() string {
	if s.count <= maxSheetRows {
		return ""
	}
	const format = "Cut at Excel's limit: these are the first %d of %d rows. --format csv and --json have no limit."
	return fmt.Sprintf(format, maxSheetRows, s.count)
}

func writeWorkbook(w io.Writer, sheets []worksheet) (err error) {
	file := xlsx.NewFile()
	defer func() { err = errors.Join(err, file.Close()) }()
	bold, err := file.NewStyle(&excelize.Style{Font: &excelize.Font{Family: "Calibri", Bold: true}})
	if err != nil {
		return err
	}
	for _, sheet := range sheets {
		if err := sheet.addTo(file, bold); err != nil {
			return fmt.Errorf("sheet %s: %w", sheet.name, err)
		}
	}
	return file.Write(w)
}

func (s worksheet) addTo(file *xlsx.File, bold int) error {
	name, err := file.AddSheet(s.name)
	if err != nil {
		return err
	}
	stream, err := file.NewStreamWriter(name)
	if err != nil {
		return err
	}
	for i := range s.headings {
		width := defaultColumnWidth
		if i < len(s.widths) {
			width = s.widths[i]
		}
		if err := stream.SetColWidth(i+1, i+1, float64(width)); err != nil {
			return err
		}
	}
	if err := stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return err
	}
	number := 0
	for cells := range s.cells(bold) {
		number++
		if err := stream.SetRow("A"+strconv.Itoa(number), cells); err != nil {
			return err
		}
	}
	return stream.Flush()
}

// cells yields the headings, as many rows as Excel takes, and a note if there were more. The next row overwrites each.
func (s worksheet) cells(bold int) iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		var cells []any
		for _, heading := range s.headings {
			cells = append(cells, excelize.Cell{StyleID: bold, Value: cellText(heading)})
		}
		if !yield(cells) {
			return
		}
		written := 0
		for row := range s.rows {
			if written == maxSheetRows {
				yield([]any{excelize.Cell{StyleID: bold, Value: s.cutNote()}})
				return
			}
			cells = cells[:0]
			for _, value := range row {
				cells = append(cells, cellValue(value))
			}
			if !yield(cells) {
				return
			}
			written++
		}
	}
}

// cellValue is nil for an empty cell. A string stays text whatever it starts with, and never becomes a formula.
func cellValue(value view.Value) any {
	if value.Text == "" {
		return nil
	}
	if !value.IsNumber {
		return cellText(value.Text)
	}
	number, _ := strconv.ParseFloat(value.Text, 64) // the view formatted it
	return number
}

// cellText escapes control characters, and cuts what is too long for a cell.
func cellText(text string) string {
	text = human.Printable(text)
	if len(text) > excelize.TotalCellChars {
		return strings.ToValidUTF8(text[:excelize.TotalCellChars-len("…")], "") + "…"
	}
	return text
}
