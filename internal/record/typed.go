package record

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// This file converts between a record's maps and the structs in which a suite declares its params and metrics.
//
// A field's json tag is its key. It holds a string, a bool or a number, or a pointer to one where absent must differ from zero.
// A nil pointer is left out of the map, and so is a zero under omitempty or omitzero. Embedded structs are flattened.

// ParamsOf converts a struct to params, which encode to the same JSON as the struct does.
func ParamsOf[T any](params T) Params {
	converted := Params{}
	eachPresentField(reflect.ValueOf(params), func(key string, value reflect.Value) {
		switch {
		case value.Kind() == reflect.String:
			converted[key] = value.String()
		case value.Kind() == reflect.Bool:
			converted[key] = value.Bool()
		case value.CanInt():
			converted[key] = value.Int()
		case value.CanUint():
			converted[key] = value.Uint()
		default:
			converted[key] = value.Float()
		}
	})
	return converted
}

// MetricsOf converts a struct of numbers to a record's metrics.
func MetricsOf[T any](metrics T) map[string]float64 {
	converted := map[string]float64{}
	eachPresentField(reflect.ValueOf(metrics), func(key string, value reflect.Value) {
		converted[key] = value.Convert(reflect.TypeFor[float64]()).Float()
	})
	return converted
}

// ParamsAs reads a record's params into a struct. A param that is absent, or that does not fit its field, leaves the field zero.
func ParamsAs[T any](r *Record) (params T) {
	target := reflect.ValueOf(&params).Elem()
	for _, field := range fieldsOf(target.Type()) {
		if !r.Params.Has(field.key) {
			continue
		}
		switch field.kind {
		case reflect.String:
			field.settableIn(target).SetString(r.Params.Text(field.key))
		case reflect.Bool:
			field.settableIn(target).SetBool(r.Params.Text(field.key) == "true")
		case reflect.Float32, reflect.Float64:
			if value, err := strconv.ParseFloat(r.Params.Text(field.key), 64); err == nil {
				field.settableIn(target).SetFloat(value)
			}
		default:
			if value, isInteger := r.Params.Int(field.key); isInteger {
				setNumber(field.settableIn(target), value)
			}
		}
	}
	return params
}

// MetricsAs reads a record's metrics into a struct of numbers. A metric that is absent leaves its field zero.
func MetricsAs[T any](r *Record) (metrics T) {
	target := reflect.ValueOf(&metrics).Elem()
	for _, field := range fieldsOf(target.Type()) {
		if value, measured := r.Metrics[field.key]; measured {
			setNumber(field.settableIn(target), value)
		}
	}
	return metrics
}

func setNumber[N int64 | float64](target reflect.Value, value N) {
	switch {
	case target.CanInt():
		target.SetInt(int64(value))
	case target.CanUint():
		target.SetUint(uint64(value))
	default:
		target.SetFloat(float64(value))
	}
}

// A taggedField is a field of a struct that has a key in a record's map.
type taggedField struct {
	key   string
	index []int
	// kind is that of the value, or of what it points to.
	kind     reflect.Kind
	omitZero bool
}

// fieldsByType maps each reflect.Type to its []taggedField, so that the tags are parsed once.
var fieldsByType sync.Map

func fieldsOf(structType reflect.Type) []taggedField {
	if known, found := fieldsByType.Load(structType); found {
		return known.([]taggedField)
	}
	var fields []taggedField
	for _, field := range reflect.VisibleFields(structType) {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		valueType := field.Type
		if valueType.Kind() == reflect.Pointer {
			valueType = valueType.Elem()
		}
		omitZero := strings.Contains(options, "omitempty") || strings.Contains(options, "omitzero")
		fields = append(fields, taggedField{key: key, index: field.Index, kind: valueType.Kind(), omitZero: omitZero})
	}
	fieldsByType.Store(structType, fields)
	return fields
}

// settableIn returns the field's value in a struct, allocating it if the field is a pointer.
func (f taggedField) settableIn(target reflect.Value) reflect.Value {
	value := target.FieldByIndex(f.index)
	if value.Kind() == reflect.Pointer {
		value.Set(reflect.New(value.Type().Elem()))
	}
	return reflect.Indirect(value)
}

// eachPresentField visits the fields of a struct that belong in the map.
func eachPresentField(source reflect.Value, visit func(key string, value reflect.Value)) {
	for _, field := range fieldsOf(source.Type()) {
		value := source.FieldByIndex(field.index)
		mayBeAbsent := field.omitZero || value.Kind() == reflect.Pointer
		if !mayBeAbsent || !value.IsZero() {
			visit(field.key, reflect.Indirect(value))
		}
	}
}
