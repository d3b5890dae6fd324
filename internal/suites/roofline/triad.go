package roofline

import (
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

const triadScalar = 3

func triadShapes(s scope) []Shape {
	const grain = 1 << 16
	return s.sizes((s.workingSet()/(3*s.dtype.Size())/grain + 1) * grain)
}

type triad struct {
	Case
	posed device.Triad
}

func newTriad(c Case) problem { return &triad{Case: c} }

func (t *triad) params() record.Params { return nil }

func (t *triad) cost() (cost, error) {
	n, w := float64(t.Size), float64(t.DType.Size())
	return cost{flops: 2 * n, input: 2 * n * w, output: n * w, outputType: t.DType}, nil
}

func (t *triad) load(w *suite.Workspace) {
	t.posed = device.Triad{B: w.Filled(t.DType, t.Size, t.input(0)), C: w.Filled(t.DType, t.Size, t.input(1)), Scalar: triadScalar}
}

func (t *triad) writingTo(output device.Buffer) device.Problem {
	p := t.posed
	p.A = output
	return p
}

func (t *triad) check(outputs []device.Buffer) ([]verify.Outcome, error) {
	roundoff := t.DType.Roundoff()
	return verify.Buffers(outputs, verify.Chunk, func() verify.Reference {
		return func(want, tolerance []float64, offset int64) error {
			t.input(0).Values(want, offset)
			t.input(1).Values(tolerance, offset)
			for i, c := range tolerance {
				// Two roundings on the device, and in f64 two more here.
				tolerance[i] = 4 * roundoff * (math.Abs(want[i]) + math.Abs(triadScalar*c))
				want[i] += triadScalar * c
			}
			return nil
		}
	})
}
