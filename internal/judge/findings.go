package judge

import (
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// This file has the helpers that every check uses to make and describe findings.

// Kinds of finding that are read outside the check that draws them. Package blame has more.
const (
	// KindHost blames a whole node.
	KindHost = "host"
	// KindLeaf blames a leaf switch, and KindUplinks blames its uplinks. Their places are the node ports on that leaf.
	KindLeaf    = "leaf"
	KindUplinks = "uplinks"
	// BelowCeiling says that the fleet as a whole is under what its links can carry.
	BelowCeiling = "below-ceiling"
	// KindUnderLoad blames a part whose state became worse during the run. Only the same load can clear it.
	KindUnderLoad = "under-load"
	// KindUngated says that no limit applied to the links' bandwidth.
	KindUngated = "ungated"
	// KindUntested says that a required part has no result. Its first line of evidence says why.
	KindUntested = "untested"
)

// BusyRemedy is for a device that was doing someone else's work.
const BusyRemedy = "Stop the other work, or take the node out of the scheduler, and measure again. nvidia-smi and top show what is running."

// Unplaced starts a finding that blames no part.
func Unplaced(level record.Level, kind, summary, remedy string) record.Finding {
	return record.Finding{Level: level, Kind: kind, At: []record.Place{}, Summary: summary, Remedy: remedy}
}

// Incomplete starts a finding that blames no part, and keeps the run from passing.
func Incomplete(kind, summary, remedy string) record.Finding {
	f := Unplaced(record.Warn, kind, summary, remedy)
	f.Incomplete = true
	return f
}

// stopsAPass reports whether a finding keeps the run from passing. Only a plain warning does not.
func stopsAPass(f record.Finding) bool { return f.Level == record.Fail || f.Incomplete }

// AsIncomplete withdraws a finding's blame. Its places are then only where the run is incomplete.
func AsIncomplete(f record.Finding, kind string) record.Finding {
	f.Level, f.Incomplete = record.Warn, true
	f.Kind = kind
	f.Affects = f.At
	f.At = []record.Place{}
	return f
}

// DescribeCase names a record by its case, its implementation, and the params that commonly say what the work was.
func DescribeCase(r record.Record) string {
	return DescribeParams(r, human.Join(" ", r.Case, r.Impl), "dtype", "pattern", "matrix", "size", "bytes")
}

// DescribeParams returns the name, followed by the values of those of the params that the record has.
func DescribeParams(r record.Record, name string, params ...string) string {
	return human.Join(" ", name, human.Join(" ", Map(params, r.Params.Text)...))
}

// HostOf returns a place's host.
func HostOf(at record.Place) string { return at.Host }

// PlaceOf returns where a record was measured.
func PlaceOf(r *record.Record) record.Place { return r.At }

// Map converts each item. It returns nil if there are none.
func Map[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Culprit returns the node that a finding shows to be at fault by itself.
// A slow path, or a failure that could lie on any of several nodes, is no node's fault.
func Culprit(f record.Finding) (host string, found bool) {
	if f.Level != record.Fail || len(f.At) == 0 {
		return "", false
	}
	isLocalized := f.Kind != blame.Unresolved && f.Kind != blame.Congestion && !BlamesSwitch(f)
	spansHosts := slices.ContainsFunc(f.At, func(at record.Place) bool { return at.Host != f.At[0].Host })
	if !isLocalized || spansHosts {
		return "", false
	}
	return f.At[0].Host, true
}

// BlamesSwitch reports whether the finding's places are only those that a faulty switch affects.
func BlamesSwitch(f record.Finding) bool { return f.Kind == KindLeaf || f.Kind == KindUplinks }

// HostPlaces returns a place for each whole host.
func HostPlaces(hosts []string) []record.Place {
	return Map(hosts, func(host string) record.Place { return record.Place{Host: host} })
}
