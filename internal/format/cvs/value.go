package cvs

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const changeMe = "<changeme>"

// A value is a piece of valid JSON, with the keys that lead to it for a name.
type value struct {
	*document
	name string
	raw  json.RawMessage
}

func (v value) absent() bool { return len(v.raw) == 0 || string(v.raw) == "null" }

func (v value) isObject() bool { return !v.absent() && v.raw[0] == '{' }

func (v value) isList() bool { return !v.absent() && v.raw[0] == '[' }

// written takes a number or a boolean as it is written, and fills in the placeholders. What is absent is "".
func (v value) written() (text string) {
	if v.isObject() || v.isList() {
		v.fail("%s must be a string or a number", v.name)
	} else if json.Unmarshal(v.raw, &text) != nil {
		text = string(v.raw)
	}
	return v.placeholders.Replace(text)
}

func (v value) unchanged() bool { return strings.Contains(strings.ToLower(v.written()), changeMe) }

// verbatim is for text whose spaces may matter. Its errors never quote it.
func (v value) verbatim() string {
	if v.unchanged() {
		v.fail("%s is still the placeholder %s; put its value there", v.name, changeMe)
	}
	return v.written()
}

func (v value) text() string {
	text := strings.TrimSpace(v.verbatim())
	if strings.ContainsFunc(text, unicode.IsControl) {
		v.fail("%s holds a line break or another control character", v.name)
	}
	return text
}

// oneOf ignores case. What is absent or blank is the first choice.
func (v value) oneOf(choices ...string) string {
	text := strings.ToLower(v.text())
	if text == "" {
		return choices[0]
	} else if !slices.Contains(choices, text) {
		v.fail("%s is %.40q, which is none of %s%s", v.name, text, strings.Join(choices, ", "), suggestion(text, choices))
	}
	return text
}

// boolean gives usual for what is absent, and with a warning for what is neither yes nor no.
func (v value) boolean(usual bool) bool {
	switch text := strings.ToLower(v.text()); text {
	case "true", "1", "yes", "on":
		return true
	case "false", "0", "no", "off":
		return false
	default:
		if !v.absent() {
			v.warn("%s is %.40q, which is neither true nor false; it counts as %t", v.name, text, usual)
		}
		return usual
	}
}

func (v value) whole(least, most int64) int64 {
	n, ok := parseWhole(v.text(), least, most)
	if !ok {
		v.fail("%s must be a whole number from %d to %d, not %.40q", v.name, least, most, v.text())
	}
	return n
}

// parseWhole also takes 8.0 and 1e3, which programs write.
func parseWhole(text string, least, most int64) (int64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return int64(n), err == nil && n == math.Trunc(n) && n >= float64(least) && n <= float64(most)
}

func (v value) list() (items []value) {
	var raws []json.RawMessage
	if !v.absent() && json.Unmarshal(v.raw, &raws) != nil {
		v.fail("%s must be a list, in square brackets", v.name)
	}
	for i, raw := range raws {
		items = append(items, value{v.document, fmt.Sprintf("%s[%d]", v.name, i), raw})
	}
	return items
}
