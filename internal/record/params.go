package record

import (
	"fmt"
	"math"
	"strconv"
)

// Params are the choices that change the work: strings, numbers and booleans.
type Params map[string]any

// Has reports whether a param is present.
func (p Params) Has(name string) bool { return p[name] != nil }

// Text returns a param as a person would type it, or "" if it is absent.
func (p Params) Text(name string) string {
	switch v := p[name].(type) {
	case nil:
		return ""
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case int:
		return strconv.Itoa(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		if isExactInteger(v) {
			return strconv.FormatInt(int64(v), 10)
		}
		return strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return fmt.Sprint(v)
	}
}

// Int returns a whole-number param, whether or not it has been through JSON.
func (p Params) Int(name string) (int64, bool) {
	switch v := p[name].(type) {
	case nil, bool:
		return 0, false
	case int:
		return int64(v), true
	case int64:
		return v, true
	case float64:
		if isExactInteger(v) {
			return int64(v), true
		}
	}
	n, err := strconv.ParseInt(p.Text(name), 10, 64)
	return n, err == nil
}

func isExactInteger(v float64) bool { return v == math.Trunc(v) && math.Abs(v) <= 1<<53 }
