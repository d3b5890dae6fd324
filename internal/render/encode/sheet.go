package encode

import (
	"io"
	"slices"

	"ridgeline/internal/record"
)

// A Sheet is a table with a row for each record of its suite that it takes. Its last column names the run.
type Sheet struct {
	// Suite is "" for a sheet of several.
	Suite string
	// Takes may be nil, for every record.
	Takes   func(record.Record) bool
	Columns []Column
}

// A Dialect is how one kind of file spells a row.
type Dialect struct {
	// Text makes an empty cell of "". Heading may be nil, for the same as Text.
	Text, Heading             func(line []byte, text string) []byte
	NumberStart, NumberEnd    string
	RowStart, Between, RowEnd string
}

func (s Sheet) has(r *record.Record) bool {
	return (s.Suite == "" || r.Suite == s.Suite) && (s.Takes == nil || s.Takes(*r))
}

// Rows counts those under the headings.
func (s Sheet) Rows(runs []record.Run) (rows int) {
	for _, run := range runs {
		_, taken := s.first(run.Records, len(run.Records))
		rows += taken
	}
	return rows
}

// first cuts the records where the sheet has taken most of them.
func (s Sheet) first(records []record.Record, most int) (_ []record.Record, taken int) {
	for i := range records {
		if taken == most {
			return records[:i], taken
		} else if s.has(&records[i]) {
			taken++
		}
	}
	return records, taken
}

// WriteIn writes the headings, and no more than mostRows rows.
func (s Sheet) WriteIn(d *Dialect, w io.Writer, runs []record.Run, mostRows int) error {
	heading, names := d.Heading, []byte(d.RowStart)
	if heading == nil {
		heading = d.Text
	}
	for _, c := range s.Columns {
		names = append(heading(names, c.name), d.Between...)
	}
	_, err := w.Write(append(heading(names, "run"), d.RowEnd...))
	for i := 0; i < len(runs) && err == nil; i++ {
		records, taken := s.first(runs[i].Records, mostRows)
		mostRows -= taken
		ending := append(d.Text(nil, runs[i].Name), d.RowEnd...)
		err = inChunks(w, records, func(text []byte, r *record.Record) ([]byte, error) {
			if !s.has(r) {
				return text, nil
			}
			text = append(text, d.RowStart...)
			for _, c := range s.Columns {
				text = append(c.add(text, r, d), d.Between...)
			}
			return append(text, ending...), nil
		})
	}
	return err
}

// Merge makes one sheet of several. Columns of one name become one, in the order they first appear, and then comes "suite".
func Merge(sheets []Sheet) Sheet {
	type share struct {
		suite string
		Column
	}
	var names []string
	shares, bySuite := map[string][]share{}, map[string]Sheet{}
	for _, s := range sheets {
		bySuite[s.Suite] = s
		for _, c := range s.Columns {
			if shares[c.name] == nil {
				names = append(names, c.name)
			}
			shares[c.name] = append(shares[c.name], share{s.Suite, c})
		}
	}
	merged := Sheet{Takes: func(r record.Record) bool {
		s, known := bySuite[r.Suite]
		return known && (s.Takes == nil || s.Takes(r))
	}}
	for _, name := range names {
		own := shares[name]
		merged.Columns = append(merged.Columns, Column{name, func(line []byte, r *record.Record, d *Dialect) []byte {
			if i := slices.IndexFunc(own, func(s share) bool { return s.suite == r.Suite }); i >= 0 {
				return own[i].add(line, r, d)
			}
			return d.Text(line, "")
		}})
	}
	merged.Columns = append(merged.Columns, Text("suite", func(r *record.Record) string { return r.Suite }))
	return merged
}
