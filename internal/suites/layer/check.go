package layer

import (
	"fmt"
	"math"
	"slices"

	"ridgeline/internal/device"
)

// probeTolerance is how far the checker may be from float64, as a share of the element's typical size. Sums in f32 stay far within it.
const probeTolerance = 1e-3

var weightGradients = []device.MoETensor{device.TensorDIn, device.TensorDOut, device.TensorDSharedIn, device.TensorDSharedOut}

// A rankCheck is the result of checking one rank's outputs.
type rankCheck struct {
	// Wrong describes the first fault, or is "". WrongRows counts the rows that have one.
	Wrong     string
	WrongRows int64
	// Squares has the sums of each output that is right.
	Squares map[device.MoETensor]squares
}

type squares struct{ Error, Want float64 }

// sqnr returns the least SQNR of some outputs, or of all for nil, over all ranks. It is infinite where there is no error.
func sqnr(checks []rankCheck, tensors []device.MoETensor) float64 {
	totals := map[device.MoETensor]squares{}
	for _, c := range checks {
		for tensor, s := range c.Squares {
			totals[tensor] = squares{Error: totals[tensor].Error + s.Error, Want: totals[tensor].Want + s.Want}
		}
	}
	least := math.Inf(1)
	for tensor, s := range totals {
		if s.Error > 0 && (tensors == nil || slices.Contains(tensors, tensor)) {
			least = min(least, 10*math.Log10(s.Want/s.Error))
		}
	}
	return least
}

// check has the device compare every output with its reference, and holds that reference to the host's probes.
func (r *rankState) check(checker device.MoEChecker, in device.MoEInputs) (rankCheck, error) {
	request := device.MoECheck{MoE: r.problem, Inputs: in, Probes: map[device.MoETensor][]int64{}}
	var probes map[device.MoETensor][]probe
	if !r.outliers {
		if r.probes == nil {
			r.probes = r.hostProbes(in)
		}
		probes = r.probes
	}
	for tensor, ofTensor := range probes {
		for _, p := range ofTensor {
			request.Probes[tensor] = append(request.Probes[tensor], p.index)
		}
	}
	checked, err := checker.CheckMoE(request)
	if err != nil {
		return rankCheck{}, err
	}
	c := rankCheck{Squares: map[device.MoETensor]squares{}}
	terms := r.countTerms(in)
	for i, output := range r.problem.Outputs() {
		var total squares
		for _, b := range r.blocksOf(output, checked[i].Rows, terms) {
			s := b.judge(&c)
			total.Error += s.Error
			total.Want += s.Want
		}
		if !c.isWrong() {
			c.Squares[output.Tensor] = total
		}
		typical := max(math.Sqrt(total.Want/float64(output.Rows)/float64(output.Columns)), r.leastTypical(output, terms))
		for j, p := range probes[output.Tensor] {
			if got := checked[i].Probes[j]; !(math.Abs(got-p.want) <= probeTolerance*(math.Abs(p.want)+typical)) {
				c.fail(1, "the checker gives %.6g for element %d of %s, and float64 gives %.6g", got, p.index, output.Tensor, p.want)
			}
		}
	}
	return c, nil
}

func (c *rankCheck) fail(rows int, format string, args ...any) {
	c.WrongRows += int64(rows)
	if c.Wrong == "" {
		c.Wrong = fmt.Sprintf(format, args...)
	}
}
