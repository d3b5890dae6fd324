package view

import (
	"iter"

	"ridgeline/internal/record"
)

// A Sheet is a table with a row for each record, for CSV files and workbooks. A last column, which names the run, is implied.
type Sheet struct {
	// Suite is "" for a sheet of several suites.
	Suite string
	// Order sorts the suites' sheets, from 1. It fixes the order of the columns when they are merged. Sheets without one come last.
	Order int
	// Takes picks the records. If it is nil, all of the suite's are taken.
	Takes   func(record.Record) bool
	Columns []Field
}

func (s Sheet) has(r *record.Record) bool {
	return (s.Suite == "" || r.Suite == s.Suite) && (s.Takes == nil || s.Takes(*r))
}

// Headings names the columns.
func (s Sheet) Headings() (names []string) {
	for _, field := range s.Columns {
		names = append(names, field.Name)
	}
	return append(names, "run")
}

// Count returns the number of rows under the headings.
func (s Sheet) Count(runs []record.Run) (rows int) {
	for _, run := range runs {
		for i := range run.Records {
			if s.has(&run.Records[i]) {
				rows++
			}
		}
	}
	return rows
}

// Rows yields each row in turn. The next row overwrites it.
func (s Sheet) Rows(runs []record.Run) iter.Seq[[]Value] {
	return func(yield func([]Value) bool) {
		row := make([]Value, len(s.Columns)+1)
		for _, run := range runs {
			row[len(s.Columns)] = Value{Text: run.Name}
			for i := range run.Records {
				r := &run.Records[i]
				if !s.has(r) {
					continue
				}
				for k, field := range s.Columns {
					row[k] = field.Value(r)
				}
				if !yield(row) {
					return
				}
			}
		}
	}
}

// MergeSheets makes one sheet of several. Columns of one name become one, in the order they first appear, and then comes "suite".
func MergeSheets(sheets []Sheet) Sheet {
	var merged Sheet
	bySuite := map[string]Sheet{}
	byName := map[string]map[string]Field{} // by heading, and then by suite
	for _, sheet := range sheets {
		bySuite[sheet.Suite] = sheet
		for _, field := range sheet.Columns {
			if byName[field.Name] == nil {
				byName[field.Name] = map[string]Field{}
				merged.Columns = append(merged.Columns, mergedField(field.Name, byName[field.Name]))
			}
			byName[field.Name][sheet.Suite] = field
		}
	}
	merged.Columns = append(merged.Columns, TextField("suite", func(r *record.Record) string { return r.Suite }))
	merged.Takes = func(r record.Record) bool {
		sheet, known := bySuite[r.Suite]
		return known && (sheet.Takes == nil || sheet.Takes(r))
	}
	return merged
}

func mergedField(name string, bySuite map[string]Field) Field {
	return Field{Name: name, Value: func(r *record.Record) Value {
		if field, known := bySuite[r.Suite]; known {
			return field.Value(r)
		}
		return Value{}
	}}
}
