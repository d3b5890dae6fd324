package roofline

import (
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

func gemvShapes(s scope) []Shape {
	var shapes []Shape
	add := func(rows, cols int64) { shapes = append(shapes, Shape{Size: cols, Rows: rows, Cols: cols}) }
	for _, size := range s.Sizes {
		add(size, size)
	}
	for _, shape := range s.Shapes {
		add(shape[0], shape[1])
	}
	if len(shapes) > 0 {
		return shapes
	}
	const narrow = 256
	elements := s.workingSet() / s.dtype.Size()
	side := (int64(math.Sqrt(float64(elements))) + 63) / 64 * 64
	add(side, side)
	if s.Breadth != suite.Quick {
		add(elements/narrow, narrow)
		add(narrow, elements/narrow)
	}
	return shapes
}

type gemv struct {
	Case
	posed device.GEMV
}

func newGEMV(c Case) problem { return &gemv{Case: c} }

func (g *gemv) params() record.Params { return record.Params{"rows": g.Rows, "cols": g.Cols} }

func (g *gemv) cost() (cost, error) {
	m, n, w := float64(g.Rows), float64(g.Cols), float64(g.DType.Size())
	return cost{flops: 2 * m * n, input: (m*n + n) * w, output: m * w, outputType: g.DType}, nil
}

func (g *gemv) load(w *suite.Workspace) {
	g.posed = device.GEMV{M: g.Rows, N: g.Cols, A: w.Filled(g.DType, g.Rows*g.Cols, g.input(0)), X: w.Filled(g.DType, g.Cols, g.input(1))}
}

func (g *gemv) writingTo(output device.Buffer) device.Problem {
	p := g.posed
	p.Y = output
	return p
}

// check takes the columns in strips, so that a row of any length needs no memory.
func (g *gemv) check(outputs []device.Buffer) ([]verify.Outcome, error) {
	const strip = 2048
	matrix, vector := g.input(0), g.input(1)
	return verify.Buffers(outputs, min(max(8, 16*verify.Chunk/g.Cols), verify.Chunk), func() verify.Reference {
		a, x := make([]float64, strip), make([]float64, strip)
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
					want[i], squares[i] = want[i]+sum, squares[i]+square
				}
			}
			for i, square := range squares {
				tolerance[i] = verify.SumTolerance(g.DType, g.Cols, math.Sqrt(square))
			}
			return nil
		}
	})
}
