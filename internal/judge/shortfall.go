package judge

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// A shortfall is a record on the wrong side of a baseline's limit.
type shortfall struct {
	*record.Record
	norm record.Baseline
	// against says where the baseline is from.
	against string
	// inherited marks a baseline from the run that this one retests.
	inherited bool
	// powerLimited is set where only the peers that may draw more power were faster.
	powerLimited bool
}

func (s shortfall) place() record.Place { return s.At }

func (s shortfall) share() float64 {
	return s.Metrics[s.norm.Metric] / cmp.Or(s.norm.Usual, s.norm.Limit)
}

func (s shortfall) evidence() string {
	return fmt.Sprintf("%s: %s, %s", describe(*s.Record), inUnit(s.norm.Metric, s.Metrics[s.norm.Metric]), s.against)
}

func (s shortfall) wasShared() bool { return s.Details[record.DetailNeighbours] != "" }

// isExcused is true where the set-up may explain the shortfall. No power limit slows a GPU to grossShare.
func (s shortfall) isExcused() bool {
	return s.wasShared() || s.powerLimited && s.share() >= grossShare
}

func inUnit(metric string, value float64) string {
	unit := map[string]string{
		record.GFLOPs: "GFLOP/s", record.GBytes: "GB/s", record.BusBW: "GB/s", record.GBits: "Gbit/s", record.LatencyAvg: "µs",
	}[metric]
	return human.Number(value) + " " + cmp.Or(unit, metric)
}

// baselines returns the peer groups of the wanted records that have one: from the run that this one retests, or else their own.
func (c census) baselines(run record.Run, wanted func(*record.Record) bool) (groups []*peerGroup) {
	inherited := map[string]record.Baseline{}
	for _, norm := range run.Expected().Inherited {
		inherited[norm.Subject()] = norm
	}
	for _, group := range c.peerGroups(run.Records, wanted) {
		if norm, found := inherited[group.Subject()]; found {
			group.Baseline = norm
			group.inherited = true
		} else if len(group.records) < 2 || !group.calibrate(0) {
			continue
		}
		groups = append(groups, group)
	}
	return groups
}

// shortfalls are the group's records that miss its baseline.
func (c census) shortfalls(group *peerGroup) (slow []shortfall) {
	against := fmt.Sprintf("where the baseline of %d is %s", len(group.records), inUnit(group.Metric, group.Usual))
	if group.inherited {
		against = "where the baseline of the run that failed is " + inUnit(group.Metric, group.Usual)
	}
	atLimit := map[float64]record.Baseline{}
	for _, r := range group.records {
		if !missedBy(group.Baseline, r) {
			continue
		}
		s := shortfall{Record: r, norm: group.Baseline, against: against, inherited: group.inherited}
		if watts := c.powerLimits[r.At]; watts > 0 && watts < c.highestPowerLimits[group.Model] {
			if _, known := atLimit[watts]; !known {
				atLimit[watts] = c.baselineAt(group, watts)
			}
			s.powerLimited = !missedBy(atLimit[watts], r)
			s.against += fmt.Sprintf("; its power limit is %.0f W", watts)
		}
		slow = append(slow, s)
	}
	return slow
}

// baselineAt is that of the peers whose power limit is no higher.
func (c census) baselineAt(group *peerGroup, watts float64) record.Baseline {
	limited := peerGroup{Baseline: group.Baseline}
	limited.records = slices.DeleteFunc(slices.Clone(group.records), func(r *record.Record) bool { return c.powerLimits[r.At] > watts })
	limited.calibrate(0)
	return limited.Baseline
}

// hasPeers leaves out a device whose model is not known, and a CPU that is not its host's alone.
// A GPU's copies to the host depend on its slot, so they have rules of their own.
func (c census) hasPeers(r *record.Record) bool {
	isHostCopy := r.Case == record.HostToDevice || r.Case == record.DeviceToHost
	return ofOneDevice(r) && !isHostCopy && c.isComparable(r.At)
}

func (c census) isComparable(at record.Place) bool {
	return c.models[at] != "" && !(at.Device == record.CPU && c.guests[at.Host])
}

// deviceBaselines are those that a retest of the run inherits. They include any that the run itself inherited.
func deviceBaselines(run record.Run) []record.Baseline {
	c := newCensus(run)
	norms := slices.Clone(run.Expected().Inherited)
	for _, group := range c.baselines(run, func(r *record.Record) bool { return c.hasPeers(r) || c.isComparableLoad(r) }) {
		if !group.inherited {
			norms = append(norms, group.Baseline)
		}
	}
	return norms
}
