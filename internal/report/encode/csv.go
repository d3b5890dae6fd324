package encode

import (
	"io"
	"strconv"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/result"
)

// A Sheet is a CSV file with a row for each record of its suite that it takes. Its last column names the run.
type Sheet struct {
	Suite string
	// Takes may be nil, for every record.
	Takes   func(result.Record) bool
	Columns []Column
}

// A Column has an empty cell for what was not measured.
type Column struct {
	name string
	add  func(line []byte, r *result.Record) []byte
}

func (s Sheet) Write(w io.Writer, runs []result.Run) error {
	var names []byte
	for _, c := range s.Columns {
		names = append(appendText(names, c.name), ',')
	}
	_, err := w.Write(append(names, "run\n"...))
	for i := 0; i < len(runs) && err == nil; i++ {
		ending := append(appendText(nil, runs[i].Name), '\n')
		err = inChunks(w, runs[i].Records, func(text []byte, r *result.Record) ([]byte, error) {
			if r.Suite != s.Suite || s.Takes != nil && !s.Takes(*r) {
				return text, nil
			}
			for _, c := range s.Columns {
				text = append(c.add(text, r), ',')
			}
			return append(text, ending...), nil
		})
	}
	return err
}

// Text is a column of words.
func Text(name string, value func(*result.Record) string) Column {
	return Column{name, func(line []byte, r *result.Record) []byte { return appendText(line, value(r)) }}
}

// Number keeps more digits than any timing has, and none of a division's noise.
func Number(name string, value func(*result.Record) (float64, bool)) Column {
	return Column{name, func(line []byte, r *result.Record) []byte {
		if v, known := value(r); known && finite(v) {
			return strconv.AppendFloat(line, v, 'g', 10, 64)
		}
		return line
	}}
}

// Metric is empty for a record that is not ok: a wrong answer has no speed.
func Metric(name string) Column {
	return Number(name, func(r *result.Record) (float64, bool) {
		v, known := r.Metrics[name]
		return v, known && r.Status == result.OK
	})
}

// Detail is one of a record's details.
func Detail(name string) Column {
	return Text(name, func(r *result.Record) string { return r.Details[name] })
}

// Param is as Params.Text has it.
func Param(name string) Column {
	return Column{name, func(line []byte, r *result.Record) []byte {
		switch v := r.Params[name].(type) {
		case string:
			return appendText(line, v)
		case bool:
			return strconv.AppendBool(line, v)
		case int:
			return strconv.AppendInt(line, int64(v), 10)
		case int64:
			return strconv.AppendInt(line, v, 10)
		case float64:
			if finite(v) {
				return strconv.AppendFloat(line, v, 'f', -1, 64)
			}
			return line
		}
		return appendText(line, r.Params.Text(name))
	}}
}

var plainCSV = verbatim(`",`)

// appendText stops a spreadsheet from running a cell as a formula.
func appendText(line []byte, text string) []byte {
	if text == "" {
		return line
	}
	plain := allIn(plainCSV, text)
	if !plain {
		text = human.Printable(text)
	}
	start := strings.TrimSpace(text)
	indented := !strings.HasPrefix(text, start) || start == ""
	if start != "" && strings.IndexByte("=+-@", start[0]) >= 0 {
		text, indented = "'"+text, false
	}
	if indented || !plain && strings.ContainsAny(text, `",`) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(line, text...)
}
