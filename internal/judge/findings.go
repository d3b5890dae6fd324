package judge

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

const kindHost = "host"

// unplaced starts a finding that blames no part.
func unplaced(level record.Level, kind, summary, remedy string) record.Finding {
	return record.Finding{Level: level, Kind: kind, At: []record.Place{}, Summary: summary, Remedy: remedy}
}

// incomplete starts a finding that blames no part, and keeps the run from passing.
func incomplete(kind, summary, remedy string) record.Finding {
	f := unplaced(record.Warn, kind, summary, remedy)
	f.Incomplete = true
	return f
}

// asIncomplete withdraws a finding's blame. Its places are then only where the run is incomplete.
func asIncomplete(f record.Finding, kind string) record.Finding {
	f.Level, f.Incomplete, f.Kind = record.Warn, true, kind
	f.Affects = f.At
	f.At = []record.Place{}
	return f
}

// describe names a record's case in a few words.
func describe(r record.Record) string {
	words := []string{r.Case}
	params := []string{"unit", "dtype", "regime"}
	switch {
	case r.Suite == record.MoE:
		return describeMoE(r)
	case r.Suite == record.Distance:
		return describeDistance(r)
	case r.Suite == record.BurnIn:
		return describeBurnIn(r)
	case r.Suite == record.Collective && r.Params.Text("in_place") == "true":
		words, params = append(words, "in place"), []string{"dtype", "bytes"}
	case r.Suite == record.GroupedGEMM:
		words, params = append(words, r.Impl, r.GroupedShape()), []string{record.ParamRecipe}
	case r.OnLink():
		return route(&r) + ", " + pointName(&r)
	case r.Params.Text("level") != "":
		params = []string{"level", "traffic"}
	case r.Case != record.Peak:
		words, params = append(words, r.Impl), []string{"dtype", "pattern", "matrix", "size", "bytes"}
	}
	for _, name := range params {
		words = append(words, r.Params.Text(name))
	}
	if group := r.Params.Text("group"); group != "" {
		words = append(words, fmt.Sprintf("in group %s, which starts on %v", group, r.At))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func placeList(places []record.Place) string {
	return human.FirstFew(each(places, record.Place.String), 6)
}

func hostOf(at record.Place) string { return at.Host }

func recordPlace(r *record.Record) record.Place { return r.At }

func each[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Culprit is the node that a finding shows to be at fault by itself. A path, or a doubt between several nodes, is no node's fault.
func Culprit(f record.Finding) (host string, found bool) {
	if f.Level != record.Fail || len(f.At) == 0 || f.Kind == blame.Unresolved || f.Kind == blame.Congestion ||
		slices.ContainsFunc(f.At, func(at record.Place) bool { return at.Host != f.At[0].Host }) {
		return "", false
	}
	return f.At[0].Host, true
}
