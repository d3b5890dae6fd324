package record

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
)

// A decoder is a short cut for parseRecord. A journal says the same few things over and over,
// so it decodes each distinct value once, and makes no garbage when it meets it again.
type decoder struct {
	numbers known[int]
	words   known[string]
	params  known[Params]
	places  known[Place]
	peers   known[*Place]
	lists   known[[]string]
	details known[map[string]string]
}

// decode leaves whatever is unusual or wrong to parseRecord.
func (d *decoder) decode(line []byte, r *Record) (err error) {
	var seen uint32
	usual := eachMember(line, func(key, raw []byte) bool {
		field, ok := d.decodeField(r, key, raw)
		repeated := seen&(1<<field) != 0
		seen |= 1 << field
		return ok && !repeated
	})
	if !usual || r.Schema > Schema || r.complete() != nil {
		*r, err = parseRecord(line)
	}
	// Appending to a shared list must copy it.
	r.Labels, r.Warnings = slices.Clip(r.Labels), slices.Clip(r.Warnings)
	return err
}

// decodeField also numbers the field, by which a repeated one is noticed.
func (d *decoder) decodeField(r *Record, key, raw []byte) (field int, ok bool) {
	switch string(key) {
	case `"schema"`:
		return 0, d.numbers.decode(raw, &r.Schema)
	case `"suite"`:
		return 1, d.words.decode(raw, &r.Suite)
	case `"case"`:
		return 2, d.words.decode(raw, &r.Case)
	case `"impl"`:
		return 3, d.words.decode(raw, &r.Impl)
	case `"params"`:
		return 4, d.params.decode(raw, &r.Params)
	case `"at"`:
		return 5, d.places.decode(raw, &r.At)
	case `"peer"`:
		return 6, d.peers.decode(raw, &r.Peer)
	case `"metrics"`:
		return 7, d.decodeMetrics(raw, r)
	case `"status"`:
		return 8, d.words.decode(raw, (*string)(&r.Status))
	case `"reason"`:
		return 9, d.words.decode(raw, &r.Reason)
	case `"started"`:
		return 10, r.Started.UnmarshalJSON(raw) == nil
	case `"round"`:
		return 11, d.numbers.decode(raw, &r.Round)
	case `"attempt"`:
		return 12, d.numbers.decode(raw, &r.Attempt)
	case `"variant"`:
		return 13, d.words.decode(raw, &r.Variant)
	case `"labels"`:
		return 14, d.lists.decode(raw, &r.Labels)
	case `"details"`:
		return 15, d.details.decode(raw, &r.Details)
	case `"warnings"`:
		return 16, d.lists.decode(raw, &r.Warnings)
	case `"ends"`:
		return 17, json.Unmarshal(raw, &r.Ends) == nil
	}
	return 0, false
}

func (d *decoder) decodeMetrics(raw []byte, r *Record) bool {
	r.Metrics = make(map[string]float64, bytes.Count(raw, []byte(":")))
	return string(raw) == "null" || eachMember(raw, func(key, figure []byte) bool {
		var name string
		value, err := strconv.ParseFloat(string(figure), 64)
		if err != nil || !isJSONNumber(figure) || !d.words.decode(key, &name) {
			return false
		}
		r.Metrics[name] = value
		return true
	})
}

// known holds values by the JSON that they were decoded from.
type known[T any] map[string]T

// maxKnown bounds the cost of values that never repeat. It is several times the ports of a large fleet.
const maxKnown = 1 << 16

func (k *known[T]) decode(raw []byte, into *T) bool {
	if value, found := (*k)[string(raw)]; found {
		*into = value
		return true
	}
	var value T
	if json.Unmarshal(raw, &value) != nil {
		return false
	}
	if *k == nil || len(*k) == maxKnown {
		*k = known[T]{}
	}
	(*k)[string(raw)], *into = value, value
	return true
}
