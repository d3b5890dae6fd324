package cpu

import (
	"fmt"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/backend/cpu/vendorlib"
	"ridgeline/internal/device"
)

var gemvSolver = solver{
	dtypes:  floats,
	library: libraryCheck(vendorlib.LoadOpenBLAS),
	bind:    byDType(func(p device.GEMV) device.Buffer { return p.A }, bindGEMV[float32], bindGEMV[float64]),
}

// A gemv is a device.GEMV bound to its buffers.
type gemv[T simd.Float] struct {
	*cpuDevice
	m, n    int
	y, a, x []T
}

func bindGEMV[T simd.Float](d *cpuDevice, p device.GEMV, impl device.Impl) (*device.Kernel, error) {
	var o operands
	g := gemv[T]{
		cpuDevice: d,
		m:         int(p.M),
		n:         int(p.N),
		y:         operand[T](&o, "Y", p.Y, p.M),
		a:         operand[T](&o, "A", p.A, p.M, p.N),
		x:         operand[T](&o, "X", p.X, p.N),
	}
	switch {
	case o.err != nil:
		return nil, o.err
	case impl == device.Baseline:
		return g.baseline(), nil
	case impl == device.Tuned:
		return g.tuned()
	}
	call, variant, err := vendorlib.GEMV(d.threads, g.m, g.n, g.y, g.a, g.x)
	if err != nil {
		return nil, err
	}
	return d.vendorKernel(variant, call), nil
}

func (g gemv[T]) baseline() *device.Kernel {
	imbalance := pool.Imbalance(g.m, 1, g.threads)
	limit := "one scalar sum for each row, so every add waits for the one before"
	if imbalance > 1.5 {
		limit = fmt.Sprintf("too few rows to share: the busiest thread has %.1f× the mean, in one scalar sum", imbalance)
	}
	return &device.Kernel{
		Launch: g.launcher(g.split(g.m, 1, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				g.y[i] = naiveDot(g.a[i*g.n:][:g.n], g.x)
			}
		})),
		Variant: "go",
		Limit:   limit,
		Model:   map[string]float64{device.ModelImbalance: imbalance},
	}
}

func naiveDot[T simd.Float](a, b []T) (sum T) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
