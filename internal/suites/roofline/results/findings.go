package results

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
)

// This file compares a GPU's measured ceilings, or roofs, with theory: the peak rate that follows from its attributes, such as its
// SM count, clock and memory bus. It also reports a result that is above its ceiling.

// These are limits on a ceiling, as shares of theory at the rated clock. A healthy GPU's ceilings are near nine tenths.
const (
	leastOfTheory = 0.7
	// A card with little power to spend, such as an L4, lowers its clock at once under load, and further as the load lasts.
	leastWhenCapped    = 0.5
	leastWhenSustained = 0.3
	// A card may boost over its rated clock, but not by half.
	mostOfTheory       = 1.05
	impossibleOfTheory = 1.5
)

// lowerBoundLabel marks a ceiling from a portable kernel, which the hardware may exceed.
const lowerBoundLabel = "lower-bound"

// mostOfRoof allows for the noise of a measured roof, and of the kernel under it.
const mostOfRoof = 1.15

// fullRateModel matches the cards whose f64 and tensor rates follow from their attributes. Export and consumer models cut them.
var fullRateModel = regexp.MustCompile(`\b(A100|H100|H200|GH200)\b`)

// A gpuCeiling is a GPU's measured roof beside its theory.
type gpuCeiling struct {
	*record.Record
	metric record.Metric
	theory float64
}

func (c gpuCeiling) share() float64 { return c.metric.Of(c.Record) / c.theory }

func (c gpuCeiling) String() string {
	return fmt.Sprintf("%s, %.0f%% of the theoretical %.0f", c.metric.Format(c.metric.Of(c.Record)), 100*c.share(), c.theory)
}

func (c gpuCeiling) symptom() string {
	return judge.Versus(c.metric, c.metric.Of(c.Record), "in "+describeCase(*c.Record), "theoretical", c.theory)
}

// gpuCeilingOf pairs a ceiling's record with its theory. It reports false for a CPU, whose theory rests on guesses.
func gpuCeilingOf(r *record.Record) (gpuCeiling, bool) {
	if r.Suite != Name || r.Status != record.OK || !isOnGPU(r) {
		return gpuCeiling{}, false
	}
	metrics := metricsOf(*r)
	for _, c := range []gpuCeiling{
		{Record: r, metric: record.FLOPRateMetric, theory: metrics.TheoreticalGFLOPs},
		{Record: r, metric: record.ByteRateMetric, theory: metrics.TheoreticalGBytes},
	} {
		if c.metric.Of(r) > 0 && c.theory > 0 {
			return c, true
		}
	}
	return gpuCeiling{}, false
}

// atRatedClock corrects the theory of a record that lacks the rated clock.
// Such a theory is at the clock that was seen, which would excuse a GPU whose clock is stuck low.
// No supported card is rated under 1 GHz, so the theory is raised to that.
func (c gpuCeiling) atRatedClock() gpuCeiling {
	const leastRatedMHz = 1000
	metrics := metricsOf(*c.Record)
	seen := metrics.ClockMHz
	if c.metric == record.FLOPRateMetric && metrics.RatedClockMHz == 0 && seen > 0 && seen < leastRatedMHz {
		c.theory *= leastRatedMHz / seen
	}
	return c
}

// least is the share of theory under which the ceiling fails, or 0 where theory says nothing dependable.
func (c gpuCeiling) least(model string) float64 {
	params := paramsOf(*c.Record)
	capped := c.Details[record.DetailThrottle] == measure.PowerCap
	switch {
	case slices.Contains(c.Labels, lowerBoundLabel):
		return 0
	case c.metric == record.ByteRateMetric && params.Level != dramLevel:
		return 0
	case c.metric == record.ByteRateMetric && params.Traffic != readTraffic:
		return leastWhenCapped // a write may cost a read too, under ECC
	case c.metric == record.ByteRateMetric:
		return leastOfTheory
	case params.DType != "f32" && !fullRateModel.MatchString(model):
		return 0
	case params.Regime == Sustained:
		return leastWhenSustained
	case capped || params.DType != "f32":
		return leastWhenCapped
	}
	return leastOfTheory
}

// resource names the part of a GPU that limits a record.
func resource(r *record.Record) string {
	params := paramsOf(*r)
	isDRAMBoundKernel := r.Details[DetailBound] == dramLevel && params.Cache == CacheCold
	if params.Level == dramLevel || isDRAMBoundKernel {
		return dramLevel
	}
	return params.Unit + " " + params.DType
}

const slowGPURemedy = "See with nvidia-smi -q that its clocks are not locked, its power limit is the default, and nothing else uses it. " +
	"If it stays slow after a reboot, have it replaced."

// slowGPUs fails a GPU that is far under its theory, or under the floors for its model, and so needs no peers.
// It gives each GPU one finding, the more severe of the two. In a tie it takes the one on theory.
func slowGPUs(run judge.Run) (findings []record.Finding) {
	var records []*record.Record
	for i := range run.Records {
		if r := &run.Records[i]; r.Suite == Name && r.Status == record.OK && isOnGPU(r) {
			records = append(records, r)
		}
	}
	fleet := judge.NewFleet(run)
	for _, ofGPU := range partition.By(records, judge.PlaceOf) {
		if own := slices.Concat(checkTheory(run, fleet, ofGPU), checkFloors(run, fleet, ofGPU)); own != nil {
			findings = append(findings, slices.MinFunc(own, record.WorstFirst))
		}
	}
	return findings
}

// checkTheory compares one GPU's ceilings with its theory.
func checkTheory(run judge.Run, fleet *judge.Fleet, records []*record.Record) []record.Finding {
	at := records[0].At
	var low []gpuCeiling
	for _, r := range records {
		roof, ok := gpuCeilingOf(r)
		if !ok {
			continue
		}
		roof = roof.atRatedClock()
		if judge.Misses(r, roof.metric, roof.least(fleet.Models[at])*roof.theory) {
			low = append(low, roof)
		}
	}
	if low == nil {
		return nil
	}
	slices.SortStableFunc(low, func(a, b gpuCeiling) int { return cmp.Compare(a.share(), b.share()) })
	f := record.Finding{
		Level: record.Fail, Kind: "below-theoretical", At: []record.Place{at}, Reproduce: run.Reproduce(*low[0].Record),
		Summary:  fmt.Sprintf("%v: %s", at, low[0].symptom()),
		Evidence: judge.Map(low, func(roof gpuCeiling) string { return describeCase(*roof.Record) + ": " + roof.String() }),
		Remedy:   slowGPURemedy,
	}
	if clock := metricsOf(*low[0].Record).ClockMHz; clock > 0 {
		f.Evidence[0] += fmt.Sprintf(", at %.0f MHz", clock)
	}
	// A low ceiling is contradicted if another record on the same unit or memory reaches the limit.
	// The measurement was then disturbed.
	isUncontradicted := func(roof gpuCeiling) bool {
		return roof.share() < judge.GrossShare || !slices.ContainsFunc(records, func(other *record.Record) bool {
			return resource(other) == resource(roof.Record) && roof.metric.Of(other) >= leastOfTheory*roof.theory &&
				!isSustained(*roof.Record)
		})
	}
	switch {
	case fleet.Busy[at] || slices.ContainsFunc(low, func(roof gpuCeiling) bool { return roof.WasShared() }):
		f.Summary += judge.SharedGPU
		f.Remedy = judge.BusyRemedy
		f = judge.AsIncomplete(f, "busy")
	case !slices.ContainsFunc(low, isUncontradicted):
		f.Summary += judge.Contradicted
		f.Remedy = "Measure it again with nothing else running."
		f = judge.AsIncomplete(f, "unconfirmed")
	}
	return []record.Finding{f}
}

// isImpossible reports whether a ceiling is faster than its card can be.
func (c gpuCeiling) isImpossible() bool {
	return c.share() > impossibleOfTheory && c.atRatedClock().share() > impossibleOfTheory
}

// impossibleCeilings keeps a run from passing if one of its ceilings is impossible.
func impossibleCeilings(run judge.Run) []record.Finding {
	return judge.Rule{
		Level: record.Warn, Incomplete: true, Kind: "above-ceiling",
		Violation: func(r *record.Record) string {
			if roof, ok := gpuCeilingOf(r); ok && roof.isImpossible() {
				return roof.String()
			}
			return ""
		},
		Symptom: func(v judge.Violations) string {
			roof, _ := gpuCeilingOf(v.First)
			return roof.symptom() + "; the timing must be wrong"
		},
		Remedy: "Run it again without a profiler. If it stays so, report it to Ridgeline's maintainers, with run.json.",
	}.Apply(run)
}

// slowestShare returns a record's speed at the slow end of its interval, as a share of its median speed.
func slowestShare(r *record.Record) float64 {
	_, slowest := record.TimeMetric.Interval(r)
	if slowest == 0 {
		return 1
	}
	return record.TimeMetric.Of(r) / slowest
}

// aboveCeiling warns of a result that is over its roof. A roof that is labelled a lower bound may be exceeded.
func aboveCeiling(run judge.Run) []record.Finding {
	type roof struct {
		at   record.Place
		name string
	}
	lowerBounds := map[roof]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Case == Peak && slices.Contains(r.Labels, lowerBoundLabel) {
			params := paramsOf(*r)
			lowerBounds[roof{r.At, cmp.Or(params.Level, params.DType)}] = true
		}
	}
	violation := func(r *record.Record) string {
		if c, ok := gpuCeilingOf(r); ok && c.share() > mostOfTheory && !c.isImpossible() {
			return c.String()
		}
		fraction := r.Metrics[RoofFraction]
		bound := r.Details[DetailBound]
		if r.Status != record.OK || fraction*slowestShare(r) <= mostOfRoof || slices.Contains(r.Labels, lowerBoundLabel) {
			return ""
		}
		params := paramsOf(*r)
		// Part of a hot problem may sit in a faster cache than the one whose roof it has. A grouped product is never flushed.
		if bound != ComputeBound && (params.Cache == CacheHot || r.Suite == groupedgemm.Name) {
			return ""
		}
		// A grouped product has no dtype. Its roof is that of bf16, or on a CPU that of f32.
		for _, name := range []string{bound, cmp.Or(params.DType, "bf16"), cmp.Or(params.DType, "f32")} {
			if lowerBounds[roof{r.At, name}] {
				return ""
			}
		}
		return fmt.Sprintf("%.0f%% of its measured roof", 100*fraction)
	}
	return judge.Rule{
		Level: record.Warn, Kind: "above-ceiling", Violation: violation,
		Symptom: func(v judge.Violations) string { return v.Text + " in " + v.Case },
		Remedy:  "Run it again with nothing else running: other work, or a change of clock, may have held the ceiling down.",
	}.Apply(run)
}
