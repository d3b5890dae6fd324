package roofline

import (
	"fmt"
	"math"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// gemmShapes is held down by the baseline, which on a CPU does a few GFLOP/s for each thread.
func gemmShapes(s scope) []Shape {
	if s.device.Kind == op.CUDA {
		return s.sizes(map[suite.Breadth]int64{suite.Quick: 2048, suite.Everyday: 4096, suite.Full: 4096}[s.Breadth])
	}
	perThread := map[suite.Breadth]float64{suite.Quick: 6e6, suite.Everyday: 2.5e7, suite.Full: 2.2e8}[s.Breadth]
	return s.sizes(int64(math.Ceil(math.Cbrt(perThread*float64(s.device.Threads))/96)) * 96)
}

type gemm struct {
	Case
	posed op.GEMM
	// For bf16, witness is the same product in f32, made when first needed.
	workspace *suite.Workspace
	witness   op.Buffer
}

func newGEMM(c Case) problem { return &gemm{Case: c} }

func (g *gemm) params() result.Params { return nil }

func (g *gemm) cost() (cost, error) {
	n, w := float64(g.Size), float64(g.DType.Size())
	c := cost{flops: 2 * n * n * n, input: 2 * n * n * w, output: n * n * w, outputType: g.DType}
	if g.DType == op.BF16 {
		c.shared = 3 * n * n * 4
	}
	return c, nil
}

func (g *gemm) operands(w *suite.Workspace, dtype op.DType) op.GEMM {
	n := g.Size
	return op.GEMM{M: n, N: n, K: n, A: w.Filled(dtype, n*n, g.input(0)), B: w.Filled(dtype, n*n, g.input(1))}
}

func (g *gemm) load(w *suite.Workspace) { g.posed, g.workspace = g.operands(w, g.DType), w }

func (g *gemm) writingTo(output op.Buffer) op.Problem {
	p := g.posed
	p.C = output
	return p
}

func (g *gemm) product(accumulator op.DType) verify.Product {
	return verify.Product{M: g.Size, N: g.Size, K: g.Size, A: g.input(0), B: g.input(1), Accumulator: accumulator}
}

func (g *gemm) check(outputs []op.Buffer) ([]verify.Outcome, error) {
	if g.DType != op.BF16 {
		return g.product(g.DType).Check(outputs)
	}
	if err := g.makeWitness(); err != nil {
		return nil, err
	}
	return g.product(op.F32).CheckRounded(outputs, g.witness)
}

// makeWitness multiplies the same values with the plain f32 kernel, and checks all of that in float64.
func (g *gemm) makeWitness() error {
	if g.witness != nil {
		return nil
	}
	w := g.workspace
	plain := g.operands(w, op.F32)
	if plain.C = w.Poisoned(op.F32, g.Size*g.Size); w.Err != nil {
		return w.Err
	}
	kernel, err := w.Device.Bind(plain, op.Baseline)
	if err != nil {
		return err
	}
	defer kernel.Close()
	if err := kernel.Launch(); err != nil {
		return err
	}
	outcomes, err := g.product(op.F32).Check([]op.Buffer{plain.C})
	if err != nil {
		return err
	}
	if bad := outcomes[0].Bad; bad != nil {
		return wrongWitness{fmt.Errorf("the f32 product that bf16 is checked against is itself wrong: %v", bad)}
	}
	g.witness = plain.C
	return nil
}
