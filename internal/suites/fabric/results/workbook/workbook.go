// Package workbook writes the two spreadsheets of CVS's IB Perf suite, with each of its cells where CVS has it.
package workbook

import (
	"errors"
	"fmt"
	"io"

	"ridgeline/internal/format/xlsx"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
)

const (
	// MaxCells bounds a workbook. It allows CVS's shipped sweep on 256 nodes of 8 GPUs.
	MaxCells = 750_000
	// cellsPerSheet is the cost of a sheet and its chart: they take about as long to write as this many cells.
	cellsPerSheet = 2000
)

// A Book is one xlsx file, with a sheet for each series.
type Book struct {
	Name   string
	sheets []sheet
}

// Books returns the bandwidth workbook and the latency workbook, each only if the fleets screened such a test.
func Books(fleets []*links.Fleet, findings []record.Finding) (books []Book) {
	for _, l := range []*layout{&bandwidth, &latency} {
		book := Book{Name: l.file}
		for _, fleet := range fleets {
			for _, sweep := range fleet.Sweeps() {
				if sweep[0].IsLatency() == (l == &latency) {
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
		if s.fleet.Rails > links.MaxRails {
			return fmt.Sprintf("a node has more than %d ports", links.MaxRails)
		}
		cells += cellsPerSheet + (len(s.fleet.Nodes)+1)*len(s.points)*s.columns()
	}
	if cells > MaxCells {
		return fmt.Sprintf("it would have about %d cells, and the limit is %d", cells, MaxCells)
	}
	return ""
}

// Write writes the book as xlsx.
func (b Book) Write(w io.Writer) (err error) {
	file := xlsx.NewFile()
	defer func() { err = errors.Join(err, file.Close()) }()
	styles, err := addStyles(file.File)
	if err != nil {
		return err
	}
	for _, s := range b.sheets {
		name, err := file.AddSheet(s.sheetName(s.points[0].Series))
		if err == nil {
			err = s.write(file.File, name, styles)
		}
		if err != nil {
			return fmt.Errorf("sheet %s: %w", name, err)
		}
	}
	return file.Write(w)
}
