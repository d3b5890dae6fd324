// Package workbook writes the two spreadsheets of CVS's IB Perf suite, with each of its cells where CVS has it,
// and workbooks of plain rows.
package workbook

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"

	"ridgeline/internal/record"
	"ridgeline/internal/render/links"
)

const (
	// MostCells holds CVS's shipped sweep on 256 nodes of 8 GPUs.
	MostCells = 750_000
	// A sheet and its chart take about as long to write as so many cells.
	cellsPerSheet = 2000
)

// A Book is one file.
type Book struct {
	Name   string
	sheets []sheet
}

// Books has one for bandwidth and one for latency, if the fleets screened that.
func Books(fleets []*links.Fleet, findings []record.Finding) (books []Book) {
	for _, l := range []*layout{&bandwidth, &latency} {
		book := Book{Name: l.file}
		for _, fleet := range fleets {
			for _, sweep := range fleet.Sweeps() {
				if sweep[0].Latency() == (l == &latency) {
					book.sheets = append(book.sheets, sheet{layout: l, fleet: fleet, points: sweep, findings: findings, namesRun: len(fleets) > 1})
				}
			}
		}
		if len(book.sheets) > 0 {
			books = append(books, book)
		}
	}
	return books
}

// TooLarge says why the book should not be written, or is "".
func (b Book) TooLarge() string {
	cells := 0
	for _, s := range b.sheets {
		if s.fleet.Rails > links.MostRails {
			return fmt.Sprintf("a node has more than %d ports", links.MostRails)
		}
		cells += cellsPerSheet + (len(s.fleet.Nodes)+1)*len(s.points)*s.columns()
	}
	if cells > MostCells {
		return fmt.Sprintf("it would have about %d cells, and the limit is %d", cells, MostCells)
	}
	return ""
}

func (b Book) Write(w io.Writer) (err error) {
	file := excelize.NewFile()
	defer func() { err = errors.Join(err, file.Close()) }()
	file.SetZipWriter(func(w io.Writer) excelize.ZipWriter { return QuickArchive(w) })
	styles, err := addStyles(file)
	if err != nil {
		return err
	}
	taken := reservedNames()
	for i, s := range b.sheets {
		name := legalName(s.sheetName(s.points[0].Series), taken)
		if i == 0 {
			err = file.SetSheetName(file.GetSheetName(0), name)
		} else {
			_, err = file.NewSheet(name)
		}
		if err == nil {
			err = s.write(file, name, styles)
		}
		if err != nil {
			return fmt.Errorf("sheet %s: %w", name, err)
		}
	}
	return file.Write(w)
}

// reservedNames are those that Excel keeps for itself.
func reservedNames() map[string]bool { return map[string]bool{"history": true} }

var unsafeInName = regexp.MustCompile(`[^\w.-]`)

// legalName needs no escaping in a chart's references, and differs from those taken in more than case.
func legalName(wanted string, taken map[string]bool) string {
	wanted = unsafeInName.ReplaceAllString(wanted, "_")
	for n, suffix := 2, ""; ; n, suffix = n+1, fmt.Sprintf(" (%d)", n) {
		name := wanted[:min(len(wanted), excelize.MaxSheetNameLength-len(suffix))] + suffix
		if key := strings.ToLower(name); name != "" && !taken[key] {
			taken[key] = true
			return name
		}
	}
}
