// Package pairwise lines up collectives that ran between two hosts at a time, so that the pairs can be set side by side.
package pairwise

import (
	"maps"
	"slices"

	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// A Series is one call at one size, over every pair that ran it.
type Series struct {
	Case string
	// Bytes is the largest size that most of the pairs reached. It is 0 where none gave a figure.
	Bytes int64
	// Records are the figures, out of place and in place, and the errors of the runs that broke down.
	Records []*result.Record
}

// Hosts names a record's pair, whichever has rank 0.
func Hosts(r *result.Record) [2]string {
	return [2]string{min(r.At.Host, r.Peer.Host), max(r.At.Host, r.Peer.Host)}
}

// Rate is the bus bandwidth in GB/s. For one that a log has rounded to 0.00, it is worked out from the time.
func Rate(r *result.Record) float64 {
	const twoDigits = 0.1
	bytes, _ := r.Params.Int("bytes")
	if factor, us := r.Metrics[result.BusFactor], r.Metrics[result.TimeUS]; r.Metrics[result.BusBW] < twoDigits && factor > 0 && us > 0 {
		return factor * float64(bytes) / us / 1e3
	}
	return r.Metrics[result.BusBW]
}

// All has the series of more than one pair.
func All(records []result.Record) (all []Series) {
	var measured, failed []*result.Record
	broken := map[[4]string]bool{}
	for i := range records {
		if r := &records[i]; r.OnPair() && r.Status == result.Error && !broken[runOf(r)] {
			failed, broken[runOf(r)] = append(failed, r), true
		}
	}
	for i := range records {
		if r := &records[i]; r.OnPair() && r.Status == result.OK && !broken[runOf(r)] && Rate(r) > 0 {
			measured = append(measured, r)
		}
	}
	placed := map[*result.Record]bool{}
	for _, sweeps := range partition.By(measured, callOf) {
		s := atCommonSize(sweeps)
		for _, r := range failed {
			if (r.Case == s.Case || r.Case == result.Unknown) && r.Params.Text("ranks") == sweeps[0].Params.Text("ranks") {
				s.Records, placed[r] = append(s.Records, r), true
			}
		}
		all = append(all, s)
	}
	for _, alike := range partition.By(slices.DeleteFunc(failed, func(r *result.Record) bool { return placed[r] }), func(r *result.Record) string { return r.Case }) {
		all = append(all, Series{Case: alike[0].Case, Records: alike})
	}
	return slices.DeleteFunc(all, func(s Series) bool {
		return !slices.ContainsFunc(s.Records, func(r *result.Record) bool { return Hosts(r) != Hosts(s.Records[0]) })
	})
}

func runOf(r *result.Record) [4]string {
	return [4]string{r.Details[result.DetailImportedFrom], r.Case, r.At.Host, r.Peer.Host}
}

func callOf(r *result.Record) [7]string {
	text := r.Params.Text
	return [7]string{r.Case, r.Impl, text("ranks"), text("dtype"), text("op"), text("root"), text("agg_iters")}
}

func atCommonSize(sweeps []*result.Record) Series {
	sizeOf := func(r *result.Record) int64 {
		bytes, _ := r.Params.Int("bytes")
		return bytes
	}
	type reach struct {
		pair  [2]string
		bytes int64
	}
	reached, pairsAt := map[reach]bool{}, map[int64]int{}
	for _, r := range sweeps {
		if id := (reach{Hosts(r), sizeOf(r)}); !reached[id] {
			reached[id] = true
			pairsAt[id.bytes]++
		}
	}
	s, most := Series{Case: sweeps[0].Case}, slices.Max(slices.Collect(maps.Values(pairsAt)))
	for bytes, pairs := range pairsAt {
		if 2*pairs > most {
			s.Bytes = max(s.Bytes, bytes)
		}
	}
	s.Records = slices.DeleteFunc(sweeps, func(r *result.Record) bool { return sizeOf(r) != s.Bytes })
	return s
}
