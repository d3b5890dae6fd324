package record

// TooNoisy is what a report shows in place of a ratio whose interval says nothing.
const TooNoisy = "too noisy to tell"

// A RatioInterval is the 95% interval of a ratio, such as a speedup. The zero value stands for a ratio that has none.
type RatioInterval struct{ Low, High float64 }

// RatioInterval returns the interval that a record stores for one of its ratios.
func (r *Record) RatioInterval(name string) RatioInterval {
	low, hasLow := r.Metrics[name+"_low"]
	high, hasHigh := r.Metrics[name+"_high"]
	if !hasLow || !hasHigh {
		return RatioInterval{}
	}
	return RatioInterval{Low: low, High: high}
}

// IncludesOne reports whether the interval allows that there is no difference.
func (i RatioInterval) IncludesOne() bool { return i.Low <= 1 && 1 <= i.High }

// SpansTenfold reports whether the interval leaves even the ratio's order of magnitude open.
func (i RatioInterval) SpansTenfold() bool { return i.High > 10*i.Low }

// IsTooNoisy reports whether the ratio is not worth showing.
// An interval that includes 1 must be narrow, since only then does it show that the two sides are alike.
func (i RatioInterval) IsTooNoisy() bool {
	const widestAroundOne = 1.5
	return i.SpansTenfold() || i.IncludesOne() && i.High > widestAroundOne*i.Low
}
