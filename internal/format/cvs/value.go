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

// A value is a piece of valid JSON. Its name is the path of keys that leads to it.
type value struct {
	*document
	name string
	raw  json.RawMessage
}

func (v value) absent() bool { return len(v.raw) == 0 || string(v.raw) == "null" }

func (v value) isObject() bool { return !v.absent() && v.raw[0] == '{' }

func (v value) isList() bool { return !v.absent() && v.raw[0] == '[' }

// expanded returns a string, number or boolean as it is written, with the placeholders filled in. An absent value is "".
func (v value) expanded() (text string) {
	if v.isObject() || v.isList() {
		v.fail("%s must be a string or a number", v.name)
	} else if json.Unmarshal(v.raw, &text) != nil {
		text = string(v.raw)
	}
	return v.placeholders.Replace(text)
}

func (v value) isChangeMe() bool { return strings.Contains(strings.ToLower(v.expanded()), changeMe) }

// verbatim returns the text untrimmed, and fails if it is still <changeme>. Its errors never quote it, since it may be a
// password.
func (v value) verbatim() string {
	if v.isChangeMe() {
		v.fail("%s is still the placeholder %s; put its value there", v.name, changeMe)
	}
	return v.expanded()
}

// text returns the trimmed text, and fails if it holds a control character.
func (v value) text() string {
	text := strings.TrimSpace(v.verbatim())
	if strings.ContainsFunc(text, unicode.IsControl) {
		v.fail("%s holds a line break or another control character", v.name)
	}
	return text
}

// oneOf returns the value in lower case, and fails unless it is among the choices. An absent or blank value is the first choice.
func (v value) oneOf(choices ...string) string {
	text := strings.ToLower(v.text())
	if text == "" {
		return choices[0]
	}
	if !slices.Contains(choices, text) {
		v.fail("%s is %.40q, which is none of %s%s", v.name, text, strings.Join(choices, ", "), suggestion(text, choices))
	}
	return text
}

// boolean returns fallback for an absent value, and with a warning for one that is neither true nor false.
func (v value) boolean(fallback bool) bool {
	switch text := strings.ToLower(v.text()); text {
	case "true", "1", "yes", "on":
		return true
	case "false", "0", "no", "off":
		return false
	default:
		if !v.absent() {
			v.warn("%s is %.40q, which is neither true nor false; it counts as %t", v.name, text, fallback)
		}
		return fallback
	}
}

func (v value) integer(minValue, maxValue int64) int64 {
	n, ok := parseInteger(v.text(), minValue, maxValue)
	if !ok {
		v.fail("%s must be a whole number from %d to %d, not %.40q", v.name, minValue, maxValue, v.text())
	}
	return n
}

// parseInteger parses an integer within the bounds. It also accepts 8.0 and 1e3, which programs write.
func parseInteger(text string, minValue, maxValue int64) (int64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return int64(n), err == nil && n == math.Trunc(n) && n >= float64(minValue) && n <= float64(maxValue)
}

func (v value) list() (items []value) {
	var raws []json.RawMessage
	if !v.absent() && json.Unmarshal(v.raw, &raws) != nil {
		v.fail("%s must be a list, in square brackets", v.name)
	}
	for i, raw := range raws {
		items = append(items, value{document: v.document, name: fmt.Sprintf("%s[%d]", v.name, i), raw: raw})
	}
	return items
}
