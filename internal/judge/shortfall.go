package judge

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// A Shortfall is a record on the wrong side of a baseline's limit.
type Shortfall struct {
	*record.Record
	// Inherited marks a baseline from the run that this one retests.
	Inherited bool

	baseline record.Baseline
	metric   record.Metric
	// peers are the records that it was compared with, itself included.
	peers []*record.Record
	// description names the case, and against says where the baseline is from.
	description, against string
	// powerLimited is set if the result is in line with the peers whose power limit is no higher than its own.
	powerLimited bool
}

func (run *Run) newShortfall(r *record.Record, baseline record.Baseline, against string) Shortfall {
	return Shortfall{Record: r, baseline: baseline, metric: run.metricOf(baseline), description: run.Describe(*r), against: against}
}

// Place returns the device that fell short.
func (s Shortfall) Place() record.Place { return s.At }

// Share returns the record's speed as a share of the baseline's.
func (s Shortfall) Share() float64 {
	baseline := cmp.Or(s.baseline.Median, s.baseline.Limit)
	if s.metric.HigherIsBetter {
		return s.metric.Of(s.Record) / baseline
	}
	return baseline / s.metric.Of(s.Record)
}

// Evidence returns the shortfall as a line of a finding.
func (s Shortfall) Evidence() string {
	return fmt.Sprintf("%s: %s, %s", s.description, s.metric.Format(s.metric.Of(s.Record)), s.against)
}

// VersusPeers returns the shortfall as the symptom of a summary.
func (s Shortfall) VersusPeers() string {
	return Versus(s.metric, s.metric.Of(s.Record), "in "+s.description, "peers", s.baseline.Median)
}

// versusLimit is VersusPeers for a baseline from an expectations file.
func (s Shortfall) versusLimit() string {
	return Versus(s.metric, s.metric.Of(s.Record), "in "+s.description, "limit", s.baseline.Limit)
}

// representative chooses the shortfall that a summary quotes: the first in the list that is nearly as bad as the worst.
// Devices with the same fault then quote the same case, whichever happened to be each one's worst.
func representative(slow []Shortfall) Shortfall {
	const nearly = 1.25
	worst := slices.Min(Map(slow, Shortfall.Share))
	first := slices.IndexFunc(slow, func(s Shortfall) bool { return s.Share() <= nearly*worst })
	return slow[max(first, 0)]
}

// IsExcused reports whether the set-up may explain the shortfall. No power limit slows a GPU to GrossShare.
func (s Shortfall) IsExcused() bool {
	return s.WasShared() || s.powerLimited && s.Share() >= GrossShare
}

// LoadShortfalls returns the sustained loads that miss the baseline of their peers.
func (fleet *Fleet) LoadShortfalls() (slow []Shortfall) {
	for _, group := range fleet.baselines(fleet.isComparableLoad) {
		slow = append(slow, fleet.shortfalls(group)...)
	}
	return slow
}

// shortfalls returns the group's records that miss its baseline.
func (fleet *Fleet) shortfalls(group *peerGroup) (slow []Shortfall) {
	metric := fleet.run.metricOf(group.Baseline)
	against := fmt.Sprintf("where the median of %d peers is %s", len(group.Records), metric.Format(group.Median))
	if group.inherited {
		against = "where the baseline of the run that failed is " + metric.Format(group.Median)
	}
	limitByWatts := map[float64]float64{}
	for _, r := range group.Records {
		if !Misses(r, metric, group.Limit) {
			continue
		}
		s := fleet.run.newShortfall(r, group.Baseline, against)
		s.Inherited = group.inherited
		s.peers = group.Records
		if watts := fleet.powerLimits[r.At]; watts > 0 && watts < fleet.highestPowerLimits[group.Model] {
			if _, known := limitByWatts[watts]; !known {
				limitByWatts[watts] = fleet.limitAt(group, watts)
			}
			s.powerLimited = !Misses(r, metric, limitByWatts[watts])
			s.against += fmt.Sprintf("; its power limit is %.0f W", watts)
		}
		slow = append(slow, s)
	}
	return slow
}

// limitAt returns the limit among those of the group whose power limit is no higher than watts.
func (fleet *Fleet) limitAt(group *peerGroup, watts float64) float64 {
	limited := *group
	limited.Records = partition.Filter(group.Records, func(r *record.Record) bool { return fleet.powerLimits[r.At] <= watts })
	fleet.run.calibrate(&limited, 0)
	return limited.Limit
}
