package blame

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/result"
)

// An observation is a record that says something of a link.
type observation struct {
	record *result.Record
	link
	// score is higher for better, on the scale of its like, and 0 for a link that carried nothing.
	score float64
	// alone is set for a retest, and both for a figure that takes in both directions.
	alone, both bool
}

// A point is the work that was done.
type point struct {
	test, impl string
	bytes, qps int64
	// class is the usual ceiling of the rail, so that a node's slower rails are compared among themselves.
	class float64
}

type likeKey struct {
	point
	both           bool
	memory, labels string
}

// sort deals the records to their likes.
func (a *Analysis) sort(records []result.Record) {
	classes, first := railClasses(records), result.FirstAttempt(records)
	likes, byPoint, settings := map[likeKey]*Like{}, map[point][]*Like{}, result.ByParams[likeKey]{}
	add := func(key likeKey, o observation) {
		like := likes[key]
		if like == nil {
			like = &Like{key: key}
			likes[key], a.Likes, byPoint[key.point] = like, append(a.Likes, like), append(byPoint[key.point], like)
		}
		// Append alone grows a long slice by a quarter, which leaves four times its size in garbage.
		if n := len(like.observations); n == cap(like.observations) {
			like.observations = slices.Grow(like.observations, n)
		}
		like.observations = append(like.observations, o)
		like.Samples++
	}
	for _, retests := range []bool{false, true} {
		for i := range records {
			r := &records[i]
			if r.Case == result.Unreachable {
				a.lost[r.At.Host] = true
			}
			if !r.OnLink() || (r.Attempt > first) != retests {
				continue
			}
			score, telling := scoreOf(r)
			if !telling {
				continue
			}
			key := settings.Of(r.Params, settingsOf)
			key.test, key.impl, key.class, key.labels = r.Case, r.Impl, classes[r.At.Device], strings.Join(r.Labels, ",")
			key.both = key.both || result.IsLatency(r.Case)
			o := observation{r, link{a.ports.of(r.At), a.ports.of(*r.Peer)}, score, retests, key.both}
			if a.retested = a.retested || retests; !retests {
				add(key, o)
			}
			for k := 0; retests && k < len(byPoint[key.point]); k++ {
				byPoint[key.point][k].addRetest(key, o)
			}
		}
	}
	slices.SortStableFunc(a.Likes, func(x, y *Like) int {
		bytes := cmp.Compare(y.key.bytes, x.key.bytes)
		if x.Latency() {
			bytes = -bytes
		}
		return cmp.Or(falseFirst(x.Latency(), y.Latency()), falseFirst(x.key.both, y.key.both), bytes)
	})
	previous := map[likeKey]*Like{}
	for _, like := range a.Likes {
		if before := previous[like.sweep()]; before == nil {
			like.opensSweep = true
		} else {
			before.next = like
		}
		previous[like.sweep()] = like
	}
}

// sweep is the same for likes that differ only in size.
func (l *Like) sweep() likeKey {
	key := l.key
	key.bytes = 0
	return key
}

func falseFirst(x, y bool) int {
	switch {
	case x == y:
		return 0
	case y:
		return -1
	}
	return 1
}

// addRetest holds a one-way figure to half of a sum, which a healthy link always reaches.
func (l *Like) addRetest(key likeKey, o observation) {
	if key.both && !l.key.both {
		return
	} else if l.key.both && !key.both {
		o.score *= 2
	}
	if key.memory == l.key.memory {
		l.observations = append(l.observations, o)
	} else if key.memory == result.HostMemory {
		l.fromHost = append(l.fromHost, o)
	}
}

// settingsOf is the part of a key that the params decide.
func settingsOf(p result.Params) likeKey {
	bytes, _ := p.Int("bytes")
	qps, _ := p.Int("qps")
	return likeKey{point: point{bytes: bytes, qps: qps}, both: p.Text("bidirectional") == "true", memory: p.Text("memory")}
}

func bothWays(r *result.Record) bool {
	return result.IsLatency(r.Case) || r.Params.Text("bidirectional") == "true"
}

// scoreOf reports false for a record that says nothing of its link.
func scoreOf(r *result.Record) (score float64, telling bool) {
	figure, measured := r.Figure()
	switch {
	case r.Imported() && (r.At.Host == result.Unknown || r.Peer.Host == result.Unknown):
		return 0, false
	case r.Status == result.Error:
		return 0, r.Details[result.DetailCause] != result.CauseSetup
	case r.Status != result.OK:
		return 0, false
	case r.Impossible() != "":
		return 0, measured && figure == 0 && !result.IsLatency(r.Case)
	case result.IsLatency(r.Case):
		return 1 / figure, true
	}
	return figure, true
}

// railClasses gives each port's name its commonest ceiling. A link's own would put a degraded port in a class by itself.
func railClasses(records []result.Record) map[string]float64 {
	type vote struct {
		device  string
		ceiling float64
	}
	votes, classes, names := map[vote]int{}, map[string]float64{}, map[string]bool{}
	for i := range records {
		r := &records[i]
		if !r.OnLink() {
			continue
		}
		names[r.At.Device] = true
		if ceiling, known := r.Metrics[result.CeilingGBits]; known {
			if bothWays(r) {
				ceiling /= 2
			}
			v := vote{r.At.Device, ceiling}
			if votes[v]++; votes[v] > votes[vote{v.device, classes[v.device]}] {
				classes[v.device] = ceiling
			}
		}
	}
	// A name that only a few nodes use takes the fleet's class, or it would have no like to be compared with.
	byName, commonest := map[string]int{}, vote{}
	for v, n := range votes {
		if byName[v.device] += n; cmp.Or(n-votes[commonest], cmp.Compare(v.ceiling, commonest.ceiling)) > 0 {
			commonest = v
		}
	}
	for name := range names {
		if byName[name]*2 < votes[commonest] {
			classes[name] = commonest.ceiling
		}
	}
	return classes
}
