package workload

import (
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// gemv is the product of a dense matrix and a vector.
type gemv struct {
	Spec
	operands device.GEMV
}

func (g *gemv) Cost() (Cost, error) {
	m := float64(g.Rows)
	n := float64(g.Cols)
	w := float64(g.DType.Size())
	return Cost{FLOPs: 2 * m * n, Input: (m*n + n) * w, Output: m * w, outputType: g.DType}, nil
}

func (g *gemv) Load(w *suite.Workspace) {
	g.operands = device.GEMV{
		M: g.Rows,
		N: g.Cols,
		A: w.Filled(g.DType, g.Rows*g.Cols, g.input(0)),
		X: w.Filled(g.DType, g.Cols, g.input(1)),
	}
}

func (g *gemv) WithOutput(output device.Buffer) device.Problem {
	p := g.operands
	p.Y = output
	return p
}

// Check takes the columns in strips, so that a row of any length needs no more memory.
func (g *gemv) Check(outputs []device.Buffer) ([]verify.Outcome, error) {
	const strip = 2048
	matrix := g.input(0)
	vector := g.input(1)
	return verify.Buffers(outputs, min(max(8, 16*verify.Chunk/g.Cols), verify.Chunk), func() verify.Reference {
		a := make([]float64, strip)
		x := make([]float64, strip)
		return func(want, tolerance []float64, offset int64) error {
			squares := tolerance
			clear(want)
			clear(squares)
			for first := int64(0); first < g.Cols; first += strip {
				width := min(strip, g.Cols-first)
				vector.Values(x[:width], first)
				for i := range want {
					matrix.Values(a[:width], (offset+int64(i))*g.Cols+first)
					sum, square := verify.Dot(a[:width], x)
					want[i] = want[i] + sum
					squares[i] = squares[i] + square
				}
			}
			for i, square := range squares {
				tolerance[i] = verify.SumTolerance(g.DType, g.Cols, math.Sqrt(square))
			}
			return nil
		}
	})
}
