package linkpeers

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/record"
)

// This file reads the records of links, and sorts them into peer groups. Screening is the first pass, in which many pairs run at
// once, and a retest measures some links again. A score is a link's result in a form where higher is better.

// An Index holds what the analysis reads from each record of a link. A planner keeps one for a whole run, so that each round costs
// only the reading of its own records. The zero value is empty.
type Index struct {
	// recordsRead counts the records at the start of the run that are in the index.
	recordsRead int
	entries     []indexEntry
	// hasFirstAttempt says that some link's record is of attempt 0.
	hasFirstAttempt bool

	ports    numbering[record.Place]
	settings numbering[linkKey]
	// ceilings counts the records with each sending port's name and one-way ceiling.
	ceilings map[railCeiling]int
}

// An indexEntry is one record that says something about a link.
type indexEntry struct {
	// record indexes the run's records, settings Index.settings, and ports Index.ports.
	record, settings int32
	ports            portPair
	score            float64
	failed           bool
	// isShared marks a record whose DetailLoad is LoadShared, and testsLoad one with any other DetailLoad.
	isShared, testsLoad bool
}

// A numbering gives each distinct value a number, from 0.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]int32
}

// numberOf returns the value's number, and adds the value if it is new.
func (n *numbering[T]) numberOf(value T) int32 {
	number, known := n.numbers[value]
	if !known {
		if n.numbers == nil {
			n.numbers = map[T]int32{}
		}
		number = int32(len(n.values))
		n.numbers[value] = number
		n.values = append(n.values, value)
	}
	return number
}

// update adds the records that follow those of the last call.
func (x *Index) update(records []record.Record) {
	if x.ceilings == nil {
		x.ceilings = map[railCeiling]int{}
	}
	x.entries = slices.Grow(x.entries, len(records)-x.recordsRead)
	for ; x.recordsRead < len(records); x.recordsRead++ {
		r := &records[x.recordsRead]
		if !r.OnLink() {
			continue
		}
		x.hasFirstAttempt = x.hasFirstAttempt || r.Attempt == 0
		settings := settingsOf(r)
		ceiling := r.Metrics[record.CeilingGBits]
		if settings.bothWays {
			ceiling /= 2
		}
		x.ceilings[railCeiling{r.At.Device, ceiling}]++

		score, failed, usable := scoreOf(r)
		if !usable {
			continue
		}
		load := r.Details[DetailLoad]
		x.entries = append(x.entries, indexEntry{
			record:    int32(x.recordsRead),
			settings:  x.settings.numberOf(settings),
			ports:     portPair{x.ports.numberOf(r.At), x.ports.numberOf(*r.Peer)},
			score:     score,
			failed:    failed,
			isShared:  load == LoadShared,
			testsLoad: load != "" && load != LoadShared,
		})
	}
}

// settingsOf returns the key of a record's group, without the class. It uses no reflection, since it runs for every link.
func settingsOf(r *record.Record) (key linkKey) {
	key.test = r.Case
	key.impl = r.Impl
	key.bytes, _ = r.Params.Int("bytes")
	key.qps, _ = r.Params.Int("qps")
	key.bothWays = record.IsLatency(r.Case) || r.Params.Text("bidirectional") == "true"
	key.memory = r.Params.Text("memory")
	// Verified and unverified results are compared with each other. That label comes last.
	key.labels = strings.TrimSuffix(strings.TrimSuffix(strings.Join(r.Labels, ","), record.LabelUnverified), ",")
	return key
}

// scoreOf returns a link's score, or that it failed. usable is false for a record that says nothing about the link.
func scoreOf(r *record.Record) (score float64, failed, usable bool) {
	if r.Imported() && (r.At.Host == record.Unknown || r.Peer.Host == record.Unknown) {
		return 0, false, false
	}
	value, measured := r.LinkValue()
	switch {
	case r.Status == record.Error:
		return 0, true, r.Details[record.DetailCause] != record.CauseSetup
	case r.Status != record.OK:
		return 0, false, false
	case r.Impossible() != "":
		carriedNothing := measured && value == 0 && !record.IsLatency(r.Case)
		return 0, true, carriedNothing
	case record.IsLatency(r.Case):
		return 1 / value, false, true
	}
	return value, false, true
}

// screeningAttempt returns the attempt that measured every link: 0, or 1 if no link's record is of attempt 0.
func (x *Index) screeningAttempt() int {
	if x.hasFirstAttempt {
		return 0
	}
	return 1
}

// groupLinks sorts the indexed records into peer groups. repeats are the retests that test the fabric's load, which join no group.
// retested says that some record is a retest.
func (x *Index) groupLinks(records []record.Record) (groups []*LinkGroup, repeats []blame.Measurement, retested bool) {
	classOfName := railClasses(x.ceilings)
	classOfPort := make([]float64, len(x.ports.values))
	for i, port := range x.ports.values {
		classOfPort[i] = classOfName[port.Device]
	}
	keyOf := func(e indexEntry) linkKey {
		key := x.settings.values[e.settings]
		key.class = classOfPort[e.ports[0]]
		return key
	}
	screening := x.screeningAttempt()
	measurementOf := func(e indexEntry) blame.Measurement {
		r := &records[e.record]
		return blame.Measurement{
			From: &r.At, To: r.Peer, Ends: e.ports, Record: r, Score: e.score, Failed: e.failed,
			BothWays: x.settings.values[e.settings].bothWays,
			Retest:   r.Attempt > screening,
			Shared:   r.Attempt > screening && e.isShared && !record.IsLatency(r.Case),
		}
	}
	// The counts size each slice once.
	repeatCount := 0
	countOfSettings := make([]int, len(x.settings.values))
	for _, e := range x.entries {
		if e.testsLoad {
			repeatCount++
		} else {
			countOfSettings[e.settings]++
		}
	}
	repeats = make([]blame.Measurement, 0, repeatCount)

	byKey := map[linkKey]*LinkGroup{}
	byPoint := map[point][]*LinkGroup{}
	var retests []indexEntry
	// group is that of the previous screening. The next one nearly always has the same.
	var group *LinkGroup
	for _, e := range x.entries {
		m := measurementOf(e)
		switch {
		case m.Retest && e.testsLoad:
			repeats = append(repeats, m)
			continue
		case m.Retest:
			retests = append(retests, e)
			continue
		}
		key := keyOf(e)
		if group == nil || group.key != key {
			group = byKey[key]
		}
		if group == nil {
			group = &LinkGroup{key: key}
			group.Measurements = make([]blame.Measurement, 0, countOfSettings[e.settings])
			byKey[key] = group
			byPoint[key.point] = append(byPoint[key.point], group)
			groups = append(groups, group)
		}
		group.Measurements = append(group.Measurements, m)
	}
	for _, g := range groups {
		g.Example = slices.MaxFunc(g.Measurements, func(a, b blame.Measurement) int { return cmp.Compare(a.Score, b.Score) }).Record
	}
	for _, e := range retests {
		key := keyOf(e)
		for _, g := range byPoint[key.point] {
			g.addRetest(measurementOf(e), key.memory)
		}
	}
	orderBySweep(groups)
	return groups, repeats, len(retests)+len(repeats) > 0
}
