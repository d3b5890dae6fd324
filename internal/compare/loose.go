package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// This file matches cases whose identities differ, such as the same case on two machines. A looseRule says what may differ.
// Arrays of two hold the old side and then the new.

// soleHosts returns, for each suite, the one host that all its cases are at, or nil if there are several.
// It skips links, which have two ends.
func (s *side) soleHosts(suites suiteList) map[string]*string {
	hosts := map[string]*string{}
	for i := range s.cases {
		r := s.cases[i].first[0]
		if suites.of(r).Scope == record.Pairs {
			continue
		}
		if host, seen := hosts[r.Suite]; !seen {
			hosts[r.Suite] = &r.At.Host
		} else if host != nil && *host != r.At.Host {
			hosts[r.Suite] = nil
		}
	}
	return hosts
}

// A looseRule is a way to match cases whose identities differ.
type looseRule struct {
	key   func(*record.Record) string
	agree func(before, after *record.Record) bool
	// reason says why params may differ.
	reason string
}

// A looseKey is what two cases must share. host is "" where each run has only one.
type looseKey struct {
	name, host string
}

// matchLoosely matches the cases that share a key, where each agrees with just one of the other run's.
func (m *matcher) matchLoosely(rule looseRule) {
	const mostCandidates = 64
	sole := [2]map[string]*string{m.sides[oldSide].soleHosts(m.suites), m.sides[newSide].soleHosts(m.suites)}
	var order []*[2][]*runCase
	groups := map[looseKey]*[2][]*runCase{}
	for i, s := range m.sides {
		for c := range s.unmatchedCases {
			r := c.first[0]
			if m.suites.of(r).Scope == record.Pairs {
				continue
			}
			k := looseKey{name: rule.key(r)}
			if sole[oldSide][r.Suite] == nil || sole[newSide][r.Suite] == nil {
				k.host = r.At.Host + "\x00" + hostOf(r.Peer)
			}
			if groups[k] == nil {
				groups[k] = new([2][]*runCase)
				order = append(order, groups[k])
			}
			groups[k][i] = append(groups[k][i], c)
		}
	}
	disregarded := map[string]bool{}
	for _, g := range order {
		if len(g[oldSide]) > mostCandidates || len(g[newSide]) > mostCandidates {
			continue
		}
		for _, before := range g[oldSide] {
			after := soleMatch(g[newSide], func(c *runCase) bool { return rule.agree(before.first[0], c.first[0]) })
			if after != nil && soleMatch(g[oldSide], func(c *runCase) bool { return rule.agree(c.first[0], after.first[0]) }) == before {
				m.match(before, after)
				m.noteDifferences(before.first[0], after.first[0])
				addDisregarded(disregarded, before.first[0].Params, after.first[0].Params)
			}
		}
	}
	if len(disregarded) > 0 {
		m.note("%s, and so were not matched on: %s", rule.reason, strings.Join(slices.Sorted(maps.Keys(disregarded)), ", "))
	}
}

// soleMatch returns the case that passes, or nil unless just one does.
func soleMatch(cases []*runCase, passes func(*runCase) bool) (found *runCase) {
	for _, c := range cases {
		if !passes(c) {
			continue
		}
		if found != nil {
			return nil
		}
		found = c
	}
	return found
}

func hostOf(at *record.Place) string {
	if at == nil {
		return ""
	}
	return at.Host
}

func (m *matcher) noteDifferences(before, after *record.Record) {
	name := func(r *record.Record) string {
		if host := cmp.Or(r.HostList(), r.At.Host); host != "" && host != record.Unknown {
			return host
		}
		return "a host that is not named"
	}
	if before.At.Host != after.At.Host || before.Imported() && after.Imported() && name(before) != name(after) {
		m.note("%s in the old run is compared with %s in the new", name(before), name(after))
	}
	if before.Impl != after.Impl {
		m.note("%s in the old run is compared with %s in the new", before.Impl, after.Impl)
	}
}

// addDisregarded adds to names each param whose value differs between two matched cases.
func addDisregarded(names map[string]bool, before, after record.Params) {
	for _, params := range []record.Params{before, after} {
		for name := range params {
			if before.Text(name) != after.Text(name) {
				names[name] = true
			}
		}
	}
}
