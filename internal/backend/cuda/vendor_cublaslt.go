package cuda

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/backend/cuda/cublas"
	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

const (
	// maxWorkspaceBytes is the workspace that NVIDIA advises for Hopper and Blackwell. Older GPUs need less.
	maxWorkspaceBytes = 32 << 20
	// maxAlgorithms is how many candidates cuBLASLt's heuristics are asked for.
	maxAlgorithms = 16
	// tuningBudget is about the most GPU time that choosing among a product's algorithms takes, unless a few calls take longer.
	tuningBudget = 100 * time.Millisecond
)

// A routine is one way to have cuBLAS compute a product.
type routine struct {
	name   string
	launch func() error
	// release, if set, frees what only this routine needs.
	release func()
}

// addFastest times the routines, adds the fastest as a step, and returns its name. If cold, it flushes L2 before each sample.
func (b *builder) addFastest(routines []routine, cold bool) string {
	if b.err != nil {
		return ""
	}
	h := measure.Harness{Time: b.Time, Effort: measure.Effort{Budget: tuningBudget}}
	if cold {
		h.Flush = func() error { return b.Flush(nil) }
	}
	launches := make([]measure.Launch, len(routines))
	for i, r := range routines {
		launches[i] = r.launch
	}
	fastest, err := h.Fastest(launches...)
	b.check(err)
	for i, r := range routines {
		if i != fastest && r.release != nil {
			r.release()
		}
	}
	b.addStep(routines[fastest].launch)
	return routines[fastest].name
}

// An ltProduct is a product as cuBLASLt has planned it, with its candidate algorithms, likeliest first.
type ltProduct struct {
	*cublas.Plan
	algorithms []cublas.Algorithm
}

// planMatmul plans a product with up to limit algorithms. After an error it has none.
func (b *builder) planMatmul(m cublas.Matmul, limit int) ltProduct {
	handle := b.cublasHandle(m.M, m.N, m.K)
	if b.err != nil {
		return ltProduct{}
	}
	var p ltProduct
	var err error
	p.Plan, err = handle.NewPlan(m)
	if err == nil {
		b.onRelease(p.Destroy)
		p.algorithms, err = p.Algorithms(limit, maxWorkspaceBytes)
	}
	if errors.Is(err, cublas.ErrNoAlgorithm) {
		err = device.Unsupportedf("%s has no algorithm for %d × %d × %d%s", cublas.Version(), m.N, m.M, m.K, refusalHint(m))
	}
	b.check(err)
	return p
}

// refusalHint names the documented requirement that a product does not meet, in the terms of our row-major matrices.
func refusalHint(m cublas.Matmul) string {
	switch {
	case m.Input == driver.Real8FE4M3 && (m.K%16 != 0 || m.M%8 != 0):
		return ": in FP8 it needs K to be a multiple of 16, and N of 8"
	case m.ScalesB.Mode == cublas.ScaleVec128F32 && m.N%4 != 0:
		return ": with block scales it needs a group's rows to be a multiple of 4"
	case m.ScalesB.Mode == cublas.ScaleVec32UE8M0:
		return " with MXFP8's scales, which need Blackwell and cuBLAS 12.8"
	case m.ScalesB.Mode != cublas.ScaleScalar32F:
		return " with these scales, which need cuBLAS 12.9"
	}
	return ""
}

// ltRoutines returns a routine for each of up to limit algorithms of a product.
func (b *builder) ltRoutines(m cublas.Matmul, limit int) []routine {
	return b.routinesOf(b.planMatmul(m, limit))
}

func (b *builder) routinesOf(p ltProduct) []routine {
	var workspaceBytes int64
	for _, a := range p.algorithms {
		workspaceBytes = max(workspaceBytes, a.WorkspaceBytes)
	}
	workspace := b.scratch(device.U8, workspaceBytes).address
	routines := make([]routine, len(p.algorithms))
	for i := range routines {
		routines[i] = routine{
			name:   fmt.Sprintf("LtMatmul, heuristic %d of %d", i+1, len(routines)),
			launch: func() error { return p.Queue(&p.algorithms[i], workspace, driver.DefaultStream) },
		}
	}
	return routines
}

// matmulOf states C = A × Bᵀ as cuBLAS sees it, which is Cᵀ = B × Aᵀ.
func matmulOf(p device.GEMM) cublas.Matmul {
	m := cublas.Matmul{
		M: p.N, N: p.M, K: p.K,
		A:       cublas.Matrix{Address: addressOf(p.B), LD: p.K, Op: cublas.OpT},
		B:       cublas.Matrix{Address: addressOf(p.A), LD: p.K, Op: cublas.OpN},
		C:       cublas.Matrix{Address: addressOf(p.C), LD: p.N},
		Input:   libraryTypes[p.DType.OperandType()],
		Output:  libraryTypes[p.DType.OutputType()],
		Compute: cublas.Compute32F,
	}
	switch p.DType {
	case device.F64:
		m.Compute = cublas.Compute64F
	case device.TF32:
		m.Compute = cublas.Compute32FFastTF32
	case device.FP8:
		m.ScalesA.Address = addressOf(p.ScaleB)
		m.ScalesB.Address = addressOf(p.ScaleA)
	}
	return m
}

// gemmRoutines returns cuBLASLt's candidates, and GemmEx where that takes the type.
func (b *builder) gemmRoutines(p device.GEMM) []routine {
	m := matmulOf(p)
	product := b.planMatmul(m, maxAlgorithms)
	routines := b.routinesOf(product)
	if b.err != nil || p.DType == device.FP8 || product.FirstLosesTerms {
		return routines
	}
	return slices.Insert(routines, 1, routine{name: "GemmEx", launch: func() error { return b.cublas.GemmEx(m) }})
}

// gemmVendor keeps the fastest of cuBLAS's routines.
func gemmVendor(b *builder, p device.GEMM) device.Kernel {
	routines := b.gemmRoutines(p)
	if p.Untuned && b.err == nil {
		routines = routines[:1]
	}
	k := cublasKernel(b.addFastest(routines, b.startsInDRAM(gemmShapeOf(p))))
	k.Unit = b.gemmUnit(p.DType)
	return k
}
