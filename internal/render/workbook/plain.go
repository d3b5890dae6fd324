package workbook

import (
	"archive/zip"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
)

// MostRows is what Excel allows under the headings, less a row to say that there were more.
const MostRows = excelize.TotalRows - 2

// A Tab is a sheet of plain rows under their headings.
type Tab struct {
	name   string
	widths []int
	rows   func(io.Writer) error
}

// Words is a tab of text, whose first row is the headings. Widths count characters.
func Words(name string, widths []int, rows [][]string) Tab {
	return Tab{name, widths, func(w io.Writer) error {
		for i, row := range rows[:min(len(rows), 1+MostRows)] {
			cell := cells.Text
			if i == 0 {
				cell = cells.Heading
			}
			if err := writeRow(w, cell, row...); err != nil {
				return err
			}
		}
		return sayCut(w, len(rows)-1)
	}}
}

// Records is a tab with the rows and columns of a suite's CSV file.
func Records(sheet encode.Sheet, runs []record.Run) Tab {
	return Tab{name: sheet.Suite, rows: func(w io.Writer) error {
		if err := sheet.WriteIn(cells, w, runs, MostRows); err != nil {
			return err
		}
		return sayCut(w, sheet.Rows(runs))
	}}
}

// Cut says how a tab of so many rows falls short, or is "".
func Cut(rows int) string {
	if rows <= MostRows {
		return ""
	}
	return fmt.Sprintf("Cut at Excel's limit: these are the first %d of %d rows. --format csv and --json have no limit.", MostRows, rows)
}

func sayCut(w io.Writer, rows int) error {
	if note := Cut(rows); note != "" {
		return writeRow(w, cells.Heading, note)
	}
	return nil
}

func writeRow(w io.Writer, cell func([]byte, string) []byte, texts ...string) error {
	line := []byte(cells.RowStart)
	for _, text := range texts {
		line = cell(line, text)
	}
	_, err := w.Write(append(line, cells.RowEnd...))
	return err
}

// A cell with no address follows the one before. An inline string is text, whatever it starts with.
var cells = &encode.Dialect{
	Text:        func(line []byte, text string) []byte { return appendString(line, `<c t="inlineStr">`, text) },
	Heading:     func(line []byte, text string) []byte { return appendString(line, `<c t="inlineStr" s="1">`, text) },
	NumberStart: "<c><v>", NumberEnd: "</v></c>", RowStart: "<row>", RowEnd: "</row>",
}

var (
	markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// A spreadsheet reads _x0041_ as A.
	codePoint = regexp.MustCompile(`_(x[0-9A-Fa-f]{4})`)
)

func appendString(line []byte, start, text string) []byte {
	if text == "" {
		return append(line, "<c/>"...)
	}
	if text = human.Printable(text); len(text) > excelize.TotalCellChars {
		text = strings.ToValidUTF8(text[:excelize.TotalCellChars-len("…")], "") + "…"
	}
	if strings.Contains(text, "_x") {
		text = codePoint.ReplaceAllString(text, "_x005F_$1")
	}
	line = append(append(line, start...), "<is><t"...)
	if text[0] == ' ' || text[len(text)-1] == ' ' {
		line = append(line, ` xml:space="preserve"`...)
	}
	return append(append(append(line, '>'), markup.Replace(text)...), "</t></is></c>"...)
}

func (t Tab) write(archive *zip.Writer, part string) error {
	w, err := archive.Create(part)
	if err != nil {
		return err
	}
	var columns string
	for i, width := range t.widths {
		columns += fmt.Sprintf(`<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width)
	}
	if columns != "" {
		columns = "<cols>" + columns + "</cols>"
	}
	if _, err := fmt.Fprintf(w, sheetStart, columns); err != nil {
		return err
	}
	if err := t.rows(w); err != nil {
		return err
	}
	_, err = io.WriteString(w, "</sheetData></worksheet>")
	return err
}
