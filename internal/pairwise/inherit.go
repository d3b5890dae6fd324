package pairwise

import (
	"fmt"

	"ridgeline/internal/blame"
	"ridgeline/internal/record"
)

// RetestBaseline is the group's baseline in the form that a retest of the run inherits. Its Model is the class of the rails.
func (g *LinkGroup) RetestBaseline() record.Baseline {
	r := g.Example
	baseline := record.Baseline{
		Suite: r.Suite, Case: r.Case, Impl: r.Impl, Params: r.Params, Labels: r.Labels,
		Metric: record.GBits, Median: g.Median(), Limit: g.Limit(),
	}
	if g.IsLatency() {
		baseline.Metric = record.LatencyAvg
	}
	if g.key.class > 0 {
		baseline.Model = fmt.Sprintf("%g Gbit/s", g.key.class)
	}
	return baseline
}

// inherited finds the earlier run's baseline for a subject. With none of the same model it takes the strictest of any,
// since among a few nodes a degraded port can decide the class.
func inherited(fleet []record.Baseline, subject record.Baseline) (baseline record.Baseline, found bool) {
	model := subject.Model
	subject.Model = ""
	for _, candidate := range fleet {
		if candidate.Suite != subject.Suite || candidate.Case != subject.Case || candidate.Limit <= 0 {
			continue
		}
		anyModel := candidate
		anyModel.Model = ""
		if anyModel.Subject() != subject.Subject() {
			continue
		}
		if candidate.Model == model {
			return candidate, true
		}
		if !found || candidate.Misses(baseline.Limit) {
			baseline = candidate
			found = true
		}
	}
	return baseline, found
}

// inherit holds a group of rates to the earlier run's baseline for the subject, if there is one.
func inherit(g *blame.PeerGroup, fleet []record.Baseline, subject record.Baseline) {
	if baseline, found := inherited(fleet, subject); found {
		g.Inherited = blame.Baseline{Median: baseline.Median, Limit: baseline.Limit}
	}
}

// withBaseline fills in a subject from an analysed group of rates.
func withBaseline(subject record.Baseline, g *blame.PeerGroup) record.Baseline {
	subject.Median = g.Baseline.Median
	subject.Limit = g.Baseline.Limit
	return subject
}
