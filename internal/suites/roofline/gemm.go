package roofline

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// gemmShapes is held down by the baseline, which on a CPU does a few GFLOP/s for each thread.
func gemmShapes(s scope) []Shape {
	if s.device.Kind == device.CUDA {
		return s.sizes(map[suite.Preset]int64{suite.Quick: 2048, suite.Standard: 4096, suite.Full: 4096}[s.Breadth])
	}
	perThread := map[suite.Preset]float64{suite.Quick: 6e6, suite.Standard: 2.5e7, suite.Full: 2.2e8}[s.Breadth]
	return s.sizes(int64(math.Ceil(math.Cbrt(perThread*float64(s.device.Threads))/96)) * 96)
}

type gemm struct {
	Case
	posed device.GEMM
	// For bf16, witness is the same product in f32, made when first needed.
	workspace *suite.Workspace
	witness   device.Buffer
}

func newGEMM(c Case) problem { return &gemm{Case: c} }

func (g *gemm) params() record.Params { return nil }

func (g *gemm) cost() (cost, error) {
	n, w := float64(g.Size), float64(g.DType.Size())
	c := cost{flops: 2 * n * n * n, input: 2 * n * n * w, output: n * n * w, outputType: g.DType}
	if g.DType == device.BF16 {
		c.shared = 3 * n * n * 4
	}
	return c, nil
}

func (g *gemm) operands(w *suite.Workspace, dtype device.DType) device.GEMM {
	n := g.Size
	return device.GEMM{M: n, N: n, K: n, A: w.Filled(dtype, n*n, g.input(0)), B: w.Filled(dtype, n*n, g.input(1))}
}

func (g *gemm) load(w *suite.Workspace) { g.posed, g.workspace = g.operands(w, g.DType), w }

func (g *gemm) writingTo(output device.Buffer) device.Problem {
	p := g.posed
	p.C = output
	return p
}

func (g *gemm) product(accumulator device.DType) verify.Product {
	return verify.Product{M: g.Size, N: g.Size, K: g.Size, A: g.input(0), B: g.input(1), Accumulator: accumulator}
}

func (g *gemm) check(outputs []device.Buffer) ([]verify.Outcome, error) {
	if g.DType != device.BF16 {
		return g.product(g.DType).Check(outputs)
	}
	if err := g.makeWitness(); err != nil {
		return nil, err
	}
	return g.product(device.F32).CheckRounded(outputs, g.witness)
}

// makeWitness multiplies the same values with the plain f32 kernel, and checks all of that in float64.
func (g *gemm) makeWitness() error {
	if g.witness != nil {
		return nil
	}
	w := g.workspace
	plain := g.operands(w, device.F32)
	if plain.C = w.Poisoned(device.F32, g.Size*g.Size); w.Err != nil {
		return w.Err
	}
	kernel, err := w.Device.Bind(plain, device.Baseline)
	if err != nil {
		return err
	}
	defer kernel.Close()
	if err := kernel.Launch(); err != nil {
		return err
	}
	outcomes, err := g.product(device.F32).Check([]device.Buffer{plain.C})
	if err != nil {
		return err
	}
	if bad := outcomes[0].Bad; bad != nil {
		return wrongWitness{fmt.Errorf("the f32 product that bf16 is checked against is itself wrong: %v", bad)}
	}
	g.witness = plain.C
	return nil
}
