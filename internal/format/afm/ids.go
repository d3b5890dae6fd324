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

// An id is a string or a number, by the release.
type id string

func (i *id) UnmarshalJSON(raw []byte) error {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	*i = id(strings.TrimSpace(text))
	return nil
}

// accelerators are sorted. They come as a list, or as text such as "0-3, 8".
type accelerators []int

func (a *accelerators) UnmarshalJSON(raw []byte) error {
	members := map[int]bool{}
	for _, span := range strings.FieldsFunc(string(raw), func(r rune) bool { return strings.ContainsRune("[]\", \t\r\n", r) }) {
		if span == "null" || span == "-" {
			continue
		}
		from, to, ranged := strings.Cut(span, "-")
		if !ranged {
			to = from
		}
		first, badFirst := strconv.Atoi(from)
		last, badLast := strconv.Atoi(to)
		if badFirst != nil || badLast != nil || first > last || last > maxAccelerator {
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
	for first, last := 0, 0; first < len(a); first = last + 1 {
		for last = first; last+1 < len(a) && a[last+1] == a[last]+1; {
			last++
		}
		span := strconv.Itoa(a[first])
		if last > first {
			span += "-" + strconv.Itoa(a[last])
		}
		spans = append(spans, span)
	}
	return listPrefix + strings.Join(spans, ",")
}
