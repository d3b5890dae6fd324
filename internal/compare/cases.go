package compare

import (
	"maps"
	"slices"

	"ridgeline/internal/record"
)

// An identity numbers its parts, since a run may have a million. work is the suite, case, impl, params and labels.
type identity struct{ work, at, peer int32 }

// numbering gives each distinct value a number from 1.
type numbering[T comparable] map[T]int32

func (n numbering[T]) of(value T) int32 {
	if n[value] == 0 {
		n[value] = int32(len(n)) + 1
	}
	return n[value]
}

// names holds the numbers of works and places, which both runs share.
type names struct {
	works  numbering[string]
	places numbering[record.Place]
}

func (n *names) identify(r *record.Record) identity {
	params := paramsKey(r.Params, slices.Sorted(maps.Keys(r.Params)))
	work := r.Suite + "\x00" + r.Case + "\x00" + r.Impl + "\x00" + params + labelsKey(r.Labels)
	id := identity{work: n.works.of(work), at: n.places.of(r.At)}
	if r.Peer != nil {
		id.peer = n.places.of(*r.Peer)
	}
	return id
}

// paramsKey joins the named params into a string that can key a map.
func paramsKey(params record.Params, names []string) string {
	text := make([]byte, 0, 128)
	for _, name := range names {
		text = append(text, name...)
		text = append(text, 1)
		text = append(text, params.Text(name)...)
		text = append(text, 1)
	}
	return string(text)
}

// labelsKey joins the labels that are not ignored, in sorted order.
func labelsKey(labels []string, ignored ...string) (text string) {
	if !slices.IsSorted(labels) {
		labels = slices.Sorted(slices.Values(labels))
	}
	for _, label := range labels {
		if !slices.Contains(ignored, label) {
			text += "\x00" + label
		}
	}
	return text
}

// A runCase is the records of one identity: several, where it was retested or repeated.
type runCase struct {
	identity
	matched bool
	first   [1]*record.Record
	all     *[]*record.Record
}

func (c *runCase) records() []*record.Record {
	if c.all != nil {
		return *c.all
	}
	return c.first[:]
}

func (c *runCase) record() *record.Record { return finalRecord(c.records()) }

// A side is one run's cases. One that was skipped is none.
type side struct {
	cases []runCase
	index map[identity]int32
}

func newSide(suites suiteList, records []record.Record, n *names) *side {
	s := &side{cases: make([]runCase, 0, len(records)), index: make(map[identity]int32, len(records))}
	for i := range records {
		r := &records[i]
		ignores := suites.of(r).Ignores
		if r.Status == record.Skipped || ignores != nil && ignores(r) {
			continue
		}
		id := n.identify(r)
		if at, repeated := s.index[id]; repeated {
			all := append(s.cases[at].records(), r)
			s.cases[at].all = &all
		} else {
			s.index[id] = int32(len(s.cases))
			s.cases = append(s.cases, runCase{identity: id, first: [1]*record.Record{r}})
		}
	}
	return s
}

// unmatchedCases yields the cases that have no match yet.
func (s *side) unmatchedCases(yield func(*runCase) bool) {
	for i := range s.cases {
		if !s.cases[i].matched && !yield(&s.cases[i]) {
			return
		}
	}
}

func (s *side) unmatched() (records []*record.Record) {
	for c := range s.unmatchedCases {
		records = append(records, c.record())
	}
	return records
}
