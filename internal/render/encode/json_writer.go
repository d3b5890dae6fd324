package encode

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"
)

// A jsonWriter appends indented JSON, and keeps the first error. What is at all unusual is left to encoding/json.
type jsonWriter struct {
	text  []byte
	depth int
	// empty is true until an open object or list has an item.
	empty bool
	err   error
}

const margin = "\n          "

func (w *jsonWriter) newLine() { w.text = append(w.text, margin[:1+2*w.depth]...) }

func (w *jsonWriter) open(bracket byte) {
	w.text, w.depth, w.empty = append(w.text, bracket), w.depth+1, true
}

func (w *jsonWriter) close(bracket byte) {
	if w.depth--; !w.empty {
		w.newLine()
	}
	w.text, w.empty = append(w.text, bracket), false
}

func (w *jsonWriter) item() *jsonWriter {
	if !w.empty {
		w.text = append(w.text, ',')
	}
	w.empty = false
	w.newLine()
	return w
}

func (w *jsonWriter) key(name string) *jsonWriter {
	w.item().quoted(name)
	w.text = append(w.text, ": "...)
	return w
}

func (w *jsonWriter) marshal(value any) {
	text, err := json.MarshalIndent(value, margin[1:1+2*w.depth], "  ")
	w.text, w.err = append(w.text, text...), cmp.Or(w.err, err)
}

var plainJSON = verbatim(`"\<>&`)

func (w *jsonWriter) quoted(text string) {
	if allIn(plainJSON, text) {
		w.text = append(append(append(w.text, '"'), text...), '"')
	} else {
		w.marshal(text)
	}
}

func (w *jsonWriter) unlessEmpty(name, text string) {
	if text != "" {
		w.key(name).quoted(text)
	}
}

func (w *jsonWriter) whole(n int64) { w.text = strconv.AppendInt(w.text, n, 10) }

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func (w *jsonWriter) number(v float64) {
	if size := math.Abs(v); size >= 1e-6 && size < 1e21 {
		w.text = strconv.AppendFloat(w.text, v, 'f', -1, 64)
	} else {
		w.marshal(v)
	}
}

func (w *jsonWriter) time(t time.Time) {
	text, err := t.AppendText(append(w.text, '"'))
	w.text, w.err = append(text, '"'), cmp.Or(w.err, err)
}

func (w *jsonWriter) list(name string, texts []string) {
	if len(texts) == 0 {
		return
	}
	w.key(name).open('[')
	for _, text := range texts {
		w.item().quoted(text)
	}
	w.close(']')
}

// object writes the entries that keep takes, or all if it is nil.
func object[V any](w *jsonWriter, entries map[string]V, keep func(V) bool) {
	names := make([]string, 0, 16)
	for name, value := range entries {
		if keep == nil || keep(value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	w.open('{')
	for _, name := range names {
		w.key(name)
		switch value := any(entries[name]).(type) {
		case string:
			w.quoted(value)
		case float64:
			w.number(value)
		case int:
			w.whole(int64(value))
		case int64:
			w.whole(value)
		case bool:
			w.text = strconv.AppendBool(w.text, value)
		default:
			w.marshal(entries[name])
		}
	}
	w.close('}')
}
