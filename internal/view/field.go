package view

import (
	"strconv"
	"strings"

	"ridgeline/internal/record"
)

// A Field is one column of a Sheet.
type Field struct {
	Name  string
	Value func(*record.Record) Value
}

// A Value is one cell of a Sheet. It is zero for what was not measured.
type Value struct {
	Text     string
	IsNumber bool
}

// The fields that any suite's records have.
var (
	MachineField    = TextField("machine", func(r *record.Record) string { return r.At.Host })
	DeviceField     = TextField("device", func(r *record.Record) string { return r.At.Device })
	CaseField       = TextField("case", func(r *record.Record) string { return r.Case })
	PeerHostField   = TextField("peer_host", func(r *record.Record) string { return peerOf(r).Host })
	PeerDeviceField = TextField("peer_device", func(r *record.Record) string { return peerOf(r).Device })
	ImplField       = TextField("impl", func(r *record.Record) string { return r.Impl })
	StatusField     = TextField("status", func(r *record.Record) string { return string(r.Status) })
	VariantField    = TextField("variant", func(r *record.Record) string { return r.Variant })
	LabelsField     = TextField("labels", func(r *record.Record) string { return strings.Join(r.Labels, ";") })
	ReasonField     = TextField("reason", func(r *record.Record) string { return r.Reason })
)

func peerOf(r *record.Record) record.Place {
	if r.Peer == nil {
		return record.Place{}
	}
	return *r.Peer
}

// Named returns the field under another heading.
func (f Field) Named(name string) Field {
	f.Name = name
	return f
}

// TextField is a column of text.
func TextField(name string, text func(*record.Record) string) Field {
	return Field{Name: name, Value: func(r *record.Record) Value { return Value{Text: text(r)} }}
}

// NumberField is a column of numbers with ten digits: more than any timing has, and none of a division's noise.
func NumberField(name string, number func(*record.Record) (float64, bool)) Field {
	return Field{Name: name, Value: func(r *record.Record) Value {
		v, known := number(r)
		if !known || !Finite(v) {
			return Value{}
		}
		return Value{Text: strconv.FormatFloat(v, 'g', 10, 64), IsNumber: true}
	}}
}

// MetricField is a column of one metric. It is empty for a record that is not ok: a wrong answer has no speed.
func MetricField(name string) Field {
	return NumberField(name, func(r *record.Record) (float64, bool) {
		v, known := r.Metrics[name]
		return v, known && r.Status == record.OK
	})
}

// DetailField is a column of one detail.
func DetailField(name string) Field {
	return TextField(name, func(r *record.Record) string { return r.Details[name] })
}

// ParamField is a column of one param. Numbers keep all their digits.
func ParamField(name string) Field {
	return Field{Name: name, Value: func(r *record.Record) Value {
		switch v := r.Params[name].(type) {
		case nil:
			return Value{}
		case int, int64:
			return Value{Text: r.Params.Text(name), IsNumber: true}
		case float64:
			if !Finite(v) {
				return Value{}
			}
			return Value{Text: strconv.FormatFloat(v, 'f', -1, 64), IsNumber: true}
		}
		return Value{Text: r.Params.Text(name)}
	}}
}
