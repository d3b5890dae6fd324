package layer

import (
	"cmp"
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// tokenTerms counts the tokens of a rank, and those of each expert, by the variance that each gives to the outputs.
type tokenTerms struct {
	own     termCount
	experts []termCount
}

func (r *rankState) countTerms(in device.MoEInputs) tokenTerms {
	p := r.problem
	terms := tokenTerms{experts: make([]termCount, p.Experts)}
	for token := range in.Starts[p.Ranks] {
		// Up and gate each grow with the token's energy.
		variance := math.Pow(r.tokenEnergy(in, token), 2)
		if token >= in.Starts[p.Rank] && token < in.Starts[p.Rank+1] {
			terms.own.add(variance)
		}
		for slot := token * p.TopK; slot < (token+1)*p.TopK; slot++ {
			if expert := in.Indices[slot]; expert >= 0 {
				terms.experts[expert].add(variance * math.Pow(float64(in.RoutingWeights[slot]), 2))
			}
		}
	}
	return terms
}

// tokenEnergy returns a token's sum of squares over the mean token's. Only outliers move it far from 1, so it reads only those.
func (r *rankState) tokenEnergy(in device.MoEInputs, token int) float64 {
	if !r.outliers {
		return 1
	}
	hidden := r.problem.Hidden
	energy := float64(hidden)
	mean := energy
	for c := 0; c < hidden; c += outlierEvery {
		energy += math.Pow(outlierGain*in.X.At(int64(token)*int64(hidden)+int64(c)), 2) - 1
		mean += outlierGain*outlierGain - 1
	}
	return energy / mean
}

// leastTypical is a lower bound on the size of an output's elements, where there may be too few of them to show it.
// A routing weight's gradient sums Hidden × Width products, of which an activation is the only factor under 1.
func (r *rankState) leastTypical(output device.MoEOutput, terms tokenTerms) float64 {
	p := r.problem
	if output.Tensor != device.TensorDRoutingWeights || p.Live == 0 {
		return 0
	}
	const leastActivation = 0.25
	return leastActivation * math.Sqrt(float64(p.Hidden)*float64(p.Width)*terms.own.total/float64(p.Live))
}

// A block is some rows of an output whose elements are alike in size.
type block struct {
	errorModel
	name    string
	rows    []device.CheckedRow
	columns int
	// rowTerms and terms count the independent errors of a row, and of the block.
	rowTerms, terms float64
	leastTypical    float64
	// exactZeros says that a row whose reference is zero had nothing to compute, as for a token with no expert.
	exactZeros bool
}

// blocksOf returns an output whole, or the gradient of routed weights expert by expert.
func (r *rankState) blocksOf(output device.MoEOutput, rows []device.CheckedRow, terms tokenTerms) (blocks []block) {
	p := r.problem
	b := block{
		errorModel:   newErrorModel(p.MoEConfig, output.Tensor, r.outliers),
		name:         string(output.Tensor),
		rows:         rows,
		columns:      output.Columns,
		leastTypical: r.leastTypical(output, terms),
	}
	// A token's errors pass through its narrowest vector. Those of the weights are the same for every token, so more tokens
	// than that vector has elements add no independent ones.
	narrowest := float64(min(p.Hidden, p.Width, cmp.Or(p.SharedWidth, p.Width)))
	b.terms = min(terms.own.effective(), narrowest) * narrowest
	// A row of a weights' gradient is a sum over tokens. With outliers, a row of dW_in is little more than their columns.
	gradientTerms := func(tokens termCount) (ofRow, ofBlock float64) {
		ofRow = min(tokens.effective(), narrowest)
		if r.outliers && (output.Tensor == device.TensorDIn || output.Tensor == device.TensorDSharedIn) {
			ofRow = min(ofRow, math.Ceil(float64(p.Hidden)/outlierEvery))
		}
		return ofRow, ofRow * narrowest
	}
	switch output.Tensor {
	case device.TensorDIn, device.TensorDOut:
		height := output.Rows / p.LocalExperts()
		for local := range p.LocalExperts() {
			expert := p.Rank*p.LocalExperts() + local
			b.name = fmt.Sprintf("expert %d's %s", expert, output.Tensor)
			b.rows = rows[local*height:][:height]
			b.rowTerms, b.terms = gradientTerms(terms.experts[expert])
			blocks = append(blocks, b)
		}
		return blocks
	case device.TensorDSharedIn, device.TensorDSharedOut:
		b.rowTerms, b.terms = gradientTerms(terms.own)
	case device.TensorDRoutingWeights:
		// A row is a few sums that may cancel. So the largest token's error is set against the typical token's row.
		b.rowTerms = float64(p.TopK) * terms.own.effective() / float64(max(p.Live, 1))
		b.terms = min(b.terms, float64(p.TopK)*terms.own.effective())
		b.exactZeros = true
	default:
		b.rowTerms = narrowest
		b.exactZeros = true
	}
	return []block{b}
}

// judge adds the block's faults to the check, and returns its sums. Each comparison is written so that NaN fails it.
func (b block) judge(c *rankCheck) (s squares) {
	if len(b.rows) == 0 {
		return s
	}
	var products, maxSquares float64
	for _, row := range b.rows {
		s.Error += float64(row.ErrorSquares)
		s.Want += float64(row.WantSquares)
		products += float64(row.Products)
		maxSquares += float64(row.MaxWant) * float64(row.MaxWant)
	}
	count := float64(len(b.rows))
	// A row that happens to be small is held to the typical one.
	typicalSquares := max(s.Want/count, b.leastTypical*b.leastTypical*float64(b.columns))
	typicalMax := max(math.Sqrt(maxSquares/count), b.leastTypical)
	rowLimit := b.normLimit(b.rowTerms)
	elementLimit := b.elementLimit(b.rowTerms, b.columns)
	for i, row := range b.rows {
		normError := math.Sqrt(float64(row.ErrorSquares) / max(float64(row.WantSquares), typicalSquares))
		elementError := float64(row.MaxError) / max(float64(row.MaxWant), typicalMax)
		switch {
		case row.ErrorSquares == 0:
		case math.IsNaN(float64(row.ErrorSquares)) || math.IsInf(float64(row.ErrorSquares), 0):
			c.fail(1, "row %d of %s is not finite, or was never written", i, b.name)
		case s.Want == 0 || b.exactZeros && row.WantSquares == 0:
			c.fail(1, "row %d of %s should be zero, and holds %.3g", i, b.name, row.MaxError)
		case !(normError <= rowLimit):
			c.fail(1, "row %d of %s is off by %.3g of its norm, and the limit is %.3g", i, b.name, normError, rowLimit)
		case !(elementError <= elementLimit):
			c.fail(1, "an element in row %d of %s is off by %.3g of the row's largest, and the limit is %.3g",
				i, b.name, elementError, elementLimit)
		}
	}
	if c.isWrong() || s.Want == 0 {
		return s
	}
	normError := math.Sqrt(s.Error / (typicalSquares * count))
	gain := 1 + (products-s.Want)/(typicalSquares*count)
	if limit := b.normLimit(b.terms); !(normError <= limit) {
		c.fail(len(b.rows), "%s is off by %.3g of its norm, and the limit is %.3g", b.name, normError, limit)
	} else if low, high := b.gainLimits(b.terms); !(gain >= low && gain <= high) {
		c.fail(len(b.rows), "%s is scaled by %.5g as a whole, and the limits are %.5g and %.5g", b.name, gain, low, high)
	}
	return s
}
