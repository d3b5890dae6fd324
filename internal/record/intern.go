package record

import (
	"encoding/json"
	"slices"
	"unique"
)

// An interner makes records share one copy of each equal value. A journal repeats a few names and params
// over and over, and separate copies would double the memory that its records take. The zero value is ready to use.
type interner struct {
	params  valuePool[Params]
	labels  valuePool[[]string]
	details valuePool[map[string]string]
}

// intern replaces the values in a freshly parsed record with their shared copies.
func (in *interner) intern(r *Record) {
	r.Suite = canonical(r.Suite)
	r.Case = canonical(r.Case)
	r.Impl = canonical(r.Impl)
	r.Status = canonical(r.Status)
	r.At = canonical(r.At)
	if r.Peer != nil {
		*r.Peer = canonical(*r.Peer)
	}
	r.Params = in.params.canonical(r.Params)
	if len(r.Labels) > 0 {
		// Clipped, so that appending to a shared list copies it.
		r.Labels = in.labels.canonical(slices.Clip(r.Labels))
	}
	if len(r.Details) > 0 {
		r.Details = in.details.canonical(r.Details)
	}
}

// canonical returns an equal value whose strings are shared.
func canonical[T comparable](value T) T { return unique.Make(value).Value() }

// A valuePool holds one copy of each distinct map or list, keyed by its JSON.
type valuePool[T any] map[string]T

// maxPooledValues bounds the cost of values that never repeat.
const maxPooledValues = 1 << 16

// canonical returns the pool's copy of value, which it adds if there is none.
func (p *valuePool[T]) canonical(value T) T {
	key, _ := json.Marshal(value) // cannot fail: the value was decoded from JSON
	if pooled, found := (*p)[string(key)]; found {
		return pooled
	}
	if *p == nil || len(*p) == maxPooledValues {
		*p = valuePool[T]{}
	}
	(*p)[string(key)] = value
	return value
}
