package results

import (
	"cmp"
	"fmt"

	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// A speedup is how many times as fast as a dense baseline dispatch is.
type speedup struct {
	factor float64
	// low and high are the 95% interval, or 0 if there is none.
	low, high float64
	// baseline is a call's name.
	baseline string
	// estimated marks a ratio of two times whose samples were not interleaved.
	estimated bool
}

const estimatedLegend = "≈ is a ratio of two times whose samples were not interleaved."

// speedup returns dispatch's speedup over the fastest baseline: the one that was measured, or else an estimate from the times.
func (c config) speedup() (least speedup, known bool) {
	dispatch := c.call(dispatchCall)
	if factor, stated := view.Metric(dispatch, SpeedupOverDense); stated && chart.Plottable(factor) {
		low, _ := view.Metric(dispatch, SpeedupOverDense+"_low")
		high, _ := view.Metric(dispatch, SpeedupOverDense+"_high")
		return speedup{factor: factor, low: low, high: high, baseline: baselineName(dispatch.Details[record.DetailAgainst])}, true
	}
	dispatchUS, timed := callTime(dispatch)
	if !timed {
		return speedup{}, false
	}
	for _, r := range c {
		denseUS, timed := callTime(r)
		if !timed || r.Case != AllToAll {
			continue
		}
		if factor := denseUS / dispatchUS; chart.Plottable(factor) && (!known || factor < least.factor) {
			least = speedup{factor: factor, baseline: callName(r), estimated: true}
			known = true
		}
	}
	return least, known
}

// denseIsFaster reports whether a baseline beats dispatch by more than the interval.
func (c config) denseIsFaster() bool {
	s, known := c.speedup()
	return known && max(s.factor, s.high) < 1
}

func (c config) hasEstimatedSpeedup() bool {
	s, _ := c.speedup()
	return s.estimated
}

func (s speedup) isTooNoisy() bool {
	return record.RatioInterval{Low: s.low, High: s.high}.IsTooNoisy()
}

// sentence compares dispatch with the baseline in words.
func (s speedup) sentence() string {
	interval := view.WrapUnlessEmpty(" (", s.interval(), ")")
	if s.isTooNoisy() {
		return fmt.Sprintf("dispatch's speedup over %s is %s%s", s.baselineDescription(), record.TooNoisy, interval)
	}
	return fmt.Sprintf("dispatch is %s as fast as %s%s", s, s.baselineDescription(), interval)
}

func (s speedup) String() string {
	if s.isTooNoisy() {
		return record.TooNoisy
	}
	if s.estimated {
		return "≈" + view.Times(s.factor)
	}
	return view.Times(s.factor)
}

// interval is as in "4.00× to 7.00×", or "" if there is none.
func (s speedup) interval() string {
	if s.low <= 0 || s.high <= 0 {
		return ""
	}
	return view.Times(s.low) + " to " + view.Times(s.high)
}

func (s speedup) baselineDescription() string {
	return cmp.Or(baselineDescriptions[s.baseline], "the dense all-to-all")
}
