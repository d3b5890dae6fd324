package afm

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxAccelerator bounds a range, far above any pod's size.
const maxAccelerator = 1 << 16

// An id is a pod's id, which afmctl prints as a string or as a number, depending on its release.
type id string

func (i *id) UnmarshalJSON(raw []byte) error {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	*i = id(strings.TrimSpace(text))
	return nil
}

// accelerators are the sorted ids of a pod's members. afmctl prints them as a list, or as text such as "0-3, 8".
type accelerators []int

func (a *accelerators) UnmarshalJSON(raw []byte) error {
	members := map[int]bool{}
	for _, span := range strings.FieldsFunc(string(raw), func(r rune) bool { return strings.ContainsRune("[]\", \t\r\n", r) }) {
		if span == "null" || span == "-" {
			continue
		}
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last > maxAccelerator {
			return fmt.Errorf("%.40q is not an accelerator's id", span)
		}
		for n := first; n <= last; n++ {
			members[n] = true
		}
	}
	*a = slices.Sorted(maps.Keys(members))
	return nil
}

func (a accelerators) label() string {
	if len(a) == 0 {
		return ""
	}
	var spans []string
	for first := 0; first < len(a); {
		last := first
		for last+1 < len(a) && a[last+1] == a[last]+1 {
			last++
		}
		span := strconv.Itoa(a[first])
		if last > first {
			span += "-" + strconv.Itoa(a[last])
		}
		spans = append(spans, span)
		first = last + 1
	}
	return listPrefix + strings.Join(spans, ",")
}
