package judge

import (
	"cmp"
	"slices"

	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file picks the few results that stand for each suite in a run's overview. They decide nothing: the findings do.

// A Headline is one case of a suite, over all the devices or links that ran it, with what is expected of it.
type Headline struct {
	// Name says what was measured. In a headline with no Records it is a whole sentence.
	Name string
	// Setting is what else a reader must know of the case, such as "16 ranks". It may be empty.
	Setting string
	Metric  record.Metric
	// Records are good ones, each with the metric.
	Records []*record.Record
	// Limit is the worst value that passes, such as a floor. Peak is the best that the hardware allows, such as its theory.
	Limit, Peak Standard
}

// A Standard is a value that a result is compared with, and its name. The zero Standard is none.
type Standard struct {
	Name  string
	Value float64
}

// Floor returns the Standard of a model's built-in floor.
func Floor(value float64) Standard { return Standard{Name: "floor", Value: value} }

// Median returns the median of the headline's values.
func (h Headline) Median() float64 { return measure.Median(Map(h.Records, h.Metric.Of)) }

// Worst returns the worst of the headline's values.
func (h Headline) Worst() float64 {
	values := Map(h.Records, h.Metric.Of)
	if h.Metric.HigherIsBetter {
		return slices.Min(values)
	}
	return slices.Max(values)
}

// Roof returns the rate at the measured roof, given the metric that has each record's share of it. It is zero if they have none.
func (h Headline) Roof(shareMetric string) Standard {
	share := measure.Median(Map(h.Records, func(r *record.Record) float64 { return r.Metrics[shareMetric] }))
	if share == 0 {
		return Standard{}
	}
	return Standard{Name: "its roof", Value: h.Median() / share}
}

// Headlines returns those of one suite. A limit from an expectations file takes the place of a looser built-in one.
func (j Judge) Headlines(stored record.Run, suiteName string) []Headline {
	run := j.Bind(stored)
	var headlines []Headline
	if own := run.suite(suiteName).Headlines; own != nil {
		headlines = own(run)
	}
	if len(headlines) == 0 {
		headlines = defaultHeadlines(run, suiteName)
	}
	for i, h := range headlines {
		expected, found := run.expectationOf(h)
		if found && (h.Limit.Value == 0 || h.Metric.IsWorse(h.Limit.Value, expected)) {
			headlines[i].Limit = Standard{Name: "limit", Value: expected}
		}
	}
	return headlines
}

// expectationOf returns the limit that the run's expectations file sets on a headline's case.
func (run *Run) expectationOf(h Headline) (limit float64, found bool) {
	if len(h.Records) == 0 {
		return 0, false
	}
	r := h.Records[0]
	device, _ := run.Device(r.At)
	subject := r.BaselineOn(device.Model).Subject()
	for _, baseline := range run.Expected().Baselines {
		if baseline.Metric == h.Metric.Name && baseline.Subject() == subject {
			return baseline.Limit, true
		}
	}
	return 0, false
}

// defaultHeadlines returns the suite's first case, in the first of the suite's metrics that it has, or else by its time.
func defaultHeadlines(run Run, suiteName string) []Headline {
	suite := run.suite(suiteName)
	for i := range run.Records {
		first := &run.Records[i]
		if first.Suite != suiteName || first.Status != record.OK {
			continue
		}
		metric, found := suite.HeadlineOf(first)
		if !found {
			metric = record.TimeMetric
		}
		if h, found := run.Headline(suiteName, metric, func(r *record.Record) bool { return r.Case == first.Case }); found {
			h.Name = first.Case
			return []Headline{h}
		}
	}
	return nil
}

// Headline starts a headline from a suite's wanted records. The caller adds its name and its standards.
// Of their peer groups it takes one of GPUs if there is any, then the one with the most devices, and then the fastest.
func (run *Run) Headline(suiteName string, metric record.Metric, wanted func(*record.Record) bool) (h Headline, found bool) {
	groups := record.GroupPeers(run.Records, run.Models(), func(r *record.Record) bool {
		return r.Suite == suiteName && r.Status == record.OK && metric.Of(r) > 0 && !r.Supplied() && wanted(r)
	})
	if len(groups) == 0 {
		return Headline{}, false
	}
	candidates := Map(groups, func(group *record.PeerGroup) Headline {
		return Headline{Metric: metric, Records: latestOfEachPlace(group.Records)}
	})
	if onGPUs := partition.Filter(candidates, func(h Headline) bool { return run.IsGPU(h.Records[0].At.Device) }); onGPUs != nil {
		candidates = onGPUs
	}
	return slices.MaxFunc(candidates, func(a, b Headline) int {
		speed := cmp.Compare(a.Median(), b.Median())
		if !metric.HigherIsBetter {
			speed = -speed
		}
		return cmp.Or(len(a.Records)-len(b.Records), speed)
	}), true
}

// latestOfEachPlace keeps the last record of each device, or pair of devices, since a retest measures some again.
func latestOfEachPlace(records []*record.Record) []*record.Record {
	ends := func(r *record.Record) [2]record.Place { return [2]record.Place{r.At, *cmp.Or(r.Peer, &r.At)} }
	return Map(partition.By(records, ends), func(same []*record.Record) *record.Record { return same[len(same)-1] })
}
