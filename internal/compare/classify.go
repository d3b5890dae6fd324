package compare

import (
	"math"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file gives each change its outcome.
// A change is confirmed if it is outside its margin, which is the larger of the sampling error within the runs and the drift from
// run to run. A confirmed loss beyond the tolerance is a regression.

// Share is the result's change: 0.1 for a tenth more, whether or not more is better.
func (c Change) Share() float64 { return c.After/c.Before - 1 }

// Interval returns the range that holds the true Share. The 95% confidence is for all of a comparison's intervals together.
func (c Change) Interval() (low, high float64, known bool) {
	ratio := c.After / c.Before
	const widest = 20 // keeps it finite
	return ratio*math.Exp(-min(c.margin.down, widest)) - 1, ratio*math.Exp(min(c.margin.up, widest)) - 1, c.margin != logRange{}
}

// IsTooNoisy reports whether the interval allows anything from a large loss to a large gain.
func (c Change) IsTooNoisy() bool {
	low, high, known := c.Interval()
	interval := record.RatioInterval{Low: 1 + low, High: 1 + high}
	return known && interval.IncludesOne() && interval.SpansTenfold()
}

// slowdown returns the share by which the case takes longer. It is below 0 for an improvement.
func (c *Change) slowdown() float64 {
	if c.Metric == nil {
		return 0
	}
	if c.Metric.HigherIsBetter {
		return c.Before/c.After - 1
	}
	return c.Share()
}

// logRatio is the logarithm of the new value over the old.
func (c *Change) logRatio() float64 { return math.Log(c.After / c.Before) }

// logLoss is the logRatio, with its sign turned so that worse is above 0.
func (c *Change) logLoss() float64 {
	if c.Metric.HigherIsBetter {
		return -c.logRatio()
	}
	return c.logRatio()
}

const (
	// falseAlarms is the chance that any interval of a comparison misses its true value.
	falseAlarms = 0.05
	// seriousLoss is a slowdown, beyond the tolerance, that never passes as chance.
	seriousLoss = 0.2
	// beyondAnyDrift is a factor between two results that no noise explains.
	beyondAnyDrift = 20
)

// classify gives each result's change its interval and its outcome.
func (c *Comparison) classify() {
	var measured []*Change
	for i := range c.Changes {
		if c.Changes[i].Metric != nil {
			measured = append(measured, &c.Changes[i])
		}
	}
	// Among many comparisons some would leave a plain 95% interval by chance, so each gets its share of the 5%.
	limits := newQuantiles(falseAlarms / 2 / float64(max(len(measured), 1)))
	groups := partition.By(measured, func(c *Change) [2]string { return [2]string{c.New.Suite, c.Metric.Name} })
	unsteady := isUnsteady(groups)
	busy := busyDevices(c.New)
	drifting := 0
	for _, ofMetric := range groups {
		drifts := driftsOf(ofMetric, limits, c.Tolerance, unsteady)
		widenForSingleSamples(ofMetric, drifts, c.Tolerance)
		for i, change := range ofMetric {
			sampling := change.spread.times(limits.normal).atLeast(change.rounding(c.suites.of(change.New)))
			change.margin = sampling.atLeast(drifts[i].margin)
			if change.farApart && change.hasSteadySamples() {
				change.margin = change.margin.atMost(math.Log(beyondAnyDrift))
			}
			change.Outcome = change.outcome(c.Tolerance, sampling, drifts[i])
			if change.Outcome == Regressed && unsteady && busy[change.New.At] {
				change.Outcome = TooNoisy
			}
			if change.freedom > 0 && z95*drifts[i].deviation > math.Log1p(c.Tolerance+seriousLoss) {
				drifting++
			}
		}
	}
	c.driftsWidely = 2*drifting > len(measured)
}

// busyDevices returns those that were seen doing someone else's work. Where results are unsteady too, that explains any loss.
func busyDevices(runs RunSet) map[record.Place]bool {
	busy := map[record.Place]bool{}
	for _, run := range runs {
		for i := range run.Records {
			if run.Records[i].WasBusy() {
				busy[run.Records[i].At] = true
			}
		}
	}
	return busy
}

// hasSteadySamples reports whether the runs' own samples fix the change within a factor of two.
// A result whose samples are some fast and some stalled can land on either by chance, however far apart those are.
func (c *Change) hasSteadySamples() bool { return z95*max(c.spread.down, c.spread.up) <= math.Ln2 }

// exceeds reports whether the change is outside a range around no change.
func (c *Change) exceeds(margin logRange) bool {
	return c.logRatio() > margin.down || -c.logRatio() > margin.up
}

// outcome classifies the change. sampling is the margin that the samples within the runs give, and d is the drift between runs.
func (c *Change) outcome(tolerance float64, sampling logRange, d drift) Outcome {
	const slack = 1e-12 // so that a change of just the tolerance passes
	confirmed := c.exceeds(c.margin)
	switch worse := c.slowdown() > 0; {
	case math.Abs(c.Share()) <= tolerance+slack:
		return c.outcomeWithinTolerance()
	case worse && confirmed:
		return Regressed
	case worse && c.mayBeRegression(tolerance, sampling, d):
		return TooNoisy
	case worse:
		return Unconfirmed
	case confirmed:
		return Improved
	}
	return Inconclusive
}

// outcomeWithinTolerance classifies a change that the tolerance accepts.
func (c *Change) outcomeWithinTolerance() Outcome {
	switch {
	// A single sample's interval is assumed, and so is no evidence of noise.
	case c.IsTooNoisy() && !c.isSingleSample():
		return Inconclusive
	case math.Abs(c.Share()) > seriousLoss:
		return Tolerated
	}
	return Unchanged
}

// mayBeRegression reports whether a loss that is not confirmed keeps the comparison from passing.
// Among many results, even a small drift carries a few past the tolerance. Those pass if the drift is known to be small.
func (c *Change) mayBeRegression(tolerance float64, sampling logRange, d drift) bool {
	switch {
	case c.slowdown() > tolerance+seriousLoss:
		return true
	case !c.exceeds(sampling):
		return false
	}
	isSteady := d.known && d.deviation <= max(tolerance, DefaultTolerance)
	return !isSteady || d.sharedLoss > math.Log1p(tolerance)
}

// rounding returns the largest difference that a log's rounding can make between two equal rates, as the logarithm of their ratio.
func (c *Change) rounding(suite *Suite) float64 {
	lower := min(c.Before, c.After)
	if suite.Rounding == nil || lower > 1 || !c.Old.Imported() && !c.New.Imported() {
		return 0
	}
	const slack = 1.01 // so that a difference of just one digit is within it
	return math.Log1p(slack * suite.Rounding(*c.Metric, max(c.Before, c.After)) / lower)
}

// statusChange returns the outcome that the statuses decide. It reports false where both records are ok.
func (l suiteList) statusChange(before, after *record.Record) (Outcome, bool) {
	switch was, is := l.statusOf(before), l.statusOf(after); {
	case was == record.OK && is == record.OK:
		return Unchanged, false
	case is == record.OK:
		return Repaired, true
	case is == record.Wrong && was != record.Wrong:
		return NowWrong, true
	case was == record.OK:
		return NowErrors, true
	}
	return StillBroken, true
}
