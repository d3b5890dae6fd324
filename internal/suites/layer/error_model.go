package layer

import (
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// The reference rounds nothing, so a correct layer differs from it by its own roundings. This file derives how much.

// Significant bits.
const (
	bf16Bits = 8
	e4m3Bits = 4
)

// roundingVariance is the relative variance of one rounding: a step squared over 12, averaged over log-uniform values.
// Its root is 0.17% for bf16, and 2.7% for e4m3.
func roundingVariance(bits float64) float64 { return math.Exp2(-2*bits) / (8 * math.Ln2) }

// MXFP8's floor rule clips a block's largest element if its significand is above 1.75. It then loses up to an eighth, about evenly.
const (
	clipChance   = 0.193 // log2(2 / 1.75)
	largestClip  = 1.0 / 8
	clipMean     = clipChance * largestClip / 2
	clipVariance = clipChance * largestClip * largestClip / 3
)

// A roundingCount is how many roundings reach an output. Their variances add.
//
// An error in the tokens or the first weights reaches the activation through both up and gate, and so counts 2.1 times.
// Y has those two casts, the activation's and the second weights': 6.2. A gradient has up to 7.4, with the cast of a row that was
// dispatched as codes. The roundings to bf16 are no more. Both counts are rounded up.
//
// clips counts the same casts by the share of a block's energy that its largest element has. That is a sixth for normal values,
// and may be all for activations, their gradients, and the columns of an expert with few rows.
type roundingCount struct{ roundings, clips float64 }

var (
	forwardCount  = roundingCount{roundings: 7, clips: 1 + 5.2/6}
	gradientCount = roundingCount{roundings: 8, clips: 2 + 5.4/6}
)

// excess is how far a mean of so many squared errors may be above its expectation, as a share of that.
//
// The chance of more is about e^-tail. The first part is the normal bound on the mean, for terms with the kurtosis of
// up × silu(gate). The second is for one term alone. An activation's error is a sum of products of two normal variables, each with
// at most 0.8 of its variance, and such a product exceeds tail deviations with that chance.
func excess(terms float64) float64 {
	const kurtosis = 24
	return math.Sqrt(2*tail*kurtosis/terms) + 0.8*tail*tail/terms
}

// tail makes a false failure about as likely as 1 in 10^12 for each row.
const tail = 28

// An errorModel is the relative error of one output of a correct layer.
type errorModel struct {
	// variance is that of the errors which average out.
	variance float64
	// bias is how far the output may be scaled either way, and shrinkage how far clipping may scale it down.
	bias, shrinkage float64
	// outlierError bounds the error from casting the outliers, which are too few to average out.
	outlierError float64
}

func newErrorModel(c device.MoEConfig, tensor device.MoETensor, outliers bool) errorModel {
	count := gradientCount
	if tensor == device.TensorY {
		count = forwardCount
	}
	m := errorModel{variance: count.roundings * roundingVariance(bf16Bits)}
	// Tensor cores truncate an f32 sum once for every 16 terms. FP8's also truncate to 14 bits, four times in each of three products.
	depth := 2*c.Hidden + 2*max(c.Width, c.SharedWidth) + max(c.ExpertRows, c.Tokens)
	truncation := float64(depth) / 16 * 0x1p-23
	// The tokens are bf16 already, so only a cast changes them.
	var largestCastError float64
	if c.Recipe != device.RecipeBF16 {
		m.variance += count.roundings * roundingVariance(e4m3Bits)
		truncation += 4 * 3 * 0x1p-13
		largestCastError = math.Exp2(-e4m3Bits)
	}
	// Rounding to nearest has a bias of up to its variance, since small values are commoner than large ones.
	m.bias = m.variance + truncation
	if c.Recipe == device.MXFP8 && c.Rule != lowp.RCeil {
		m.variance += count.clips * clipVariance
		m.shrinkage = count.clips * clipMean
		largestCastError = largestClip
	}
	if outliers {
		// One element may be most of a token. It is a factor three times: in up, in gate, and in the weights' gradient.
		m.outlierError = 3 * largestCastError
	}
	return m
}

// normLimit bounds the norm of an error that has so many independent terms, over the norm of the reference.
func (m errorModel) normLimit(terms float64) float64 {
	return math.Hypot(math.Sqrt(m.variance*(1+excess(terms))), m.shrinkage+m.outlierError)
}

// elementLimit bounds a row's largest error, over its largest value. The one is within √(2 tail) deviations, and the other about
// √(2 ln columns).
func (m errorModel) elementLimit(terms float64, columns int) float64 {
	return m.normLimit(terms) * math.Sqrt(tail/max(math.Log(float64(columns)), 1))
}

// gainLimits bound the factor by which an output is scaled as a whole. Errors that average out move it very little.
func (m errorModel) gainLimits(terms float64) (low, high float64) {
	margin := m.bias + math.Sqrt(m.variance)*excess(terms) + m.outlierError
	return 1 - margin - m.shrinkage, 1 + margin
}

// A termCount counts the terms of a sum that differ in size.
type termCount struct{ total, largest float64 }

func (c *termCount) add(variance float64) {
	c.total += variance
	c.largest = max(c.largest, variance)
}

// effective is how many terms like the largest would make the sum. It is 1 where there are none.
func (c termCount) effective() float64 {
	if c.largest == 0 {
		return 1
	}
	return c.total / c.largest
}
