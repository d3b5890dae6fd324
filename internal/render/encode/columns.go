package encode

import (
	"math"
	"strconv"

	"ridgeline/internal/record"
)

// A Column has an empty cell for what was not measured.
type Column struct {
	name string
	add  func(line []byte, r *record.Record, d *Dialect) []byte
}

// Named is the column under another heading.
func (c Column) Named(name string) Column { return Column{name, c.add} }

// Text is a column of words.
func Text(name string, value func(*record.Record) string) Column {
	return Column{name, func(line []byte, r *record.Record, d *Dialect) []byte { return d.Text(line, value(r)) }}
}

// Number keeps more digits than any timing has, and none of a division's noise.
func Number(name string, value func(*record.Record) (float64, bool)) Column {
	return Column{name, func(line []byte, r *record.Record, d *Dialect) []byte {
		if v, known := value(r); known {
			return d.number(line, v, 'g', 10)
		}
		return d.Text(line, "")
	}}
}

// Metric is empty for a record that is not ok: a wrong answer has no speed.
func Metric(name string) Column {
	return Number(name, func(r *record.Record) (float64, bool) {
		v, known := r.Metrics[name]
		return v, known && r.Status == record.OK
	})
}

// Detail is one of a record's details.
func Detail(name string) Column {
	return Text(name, func(r *record.Record) string { return r.Details[name] })
}

// Param is as Params.Text has it.
func Param(name string) Column {
	return Column{name, func(line []byte, r *record.Record, d *Dialect) []byte {
		switch v := r.Params[name].(type) {
		case nil:
			return d.Text(line, "")
		case string:
			return d.Text(line, v)
		case bool:
			return d.Text(line, strconv.FormatBool(v))
		case int:
			return d.whole(line, int64(v))
		case int64:
			return d.whole(line, v)
		case float64:
			return d.number(line, v, 'f', -1)
		}
		return d.Text(line, r.Params.Text(name))
	}}
}

func (d *Dialect) whole(line []byte, v int64) []byte {
	return append(strconv.AppendInt(append(line, d.NumberStart...), v, 10), d.NumberEnd...)
}

func (d *Dialect) number(line []byte, v float64, format byte, digits int) []byte {
	if !finite(v) {
		return d.Text(line, "")
	} else if 0 < v && v < 1e9 && v == math.Trunc(v) {
		return d.whole(line, int64(v)) // the same text, several times sooner
	}
	return append(strconv.AppendFloat(append(line, d.NumberStart...), v, format, digits, 64), d.NumberEnd...)
}
