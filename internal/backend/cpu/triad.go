package cpu

import (
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

var triadSolver = solver{
	dtypes: floats,
	bind:   byDType(func(p device.Triad) device.Buffer { return p.A }, bindTriad[float32], bindTriad[float64]),
}

// bindTriad returns the kernel for STREAM's triad, a = b + scalar·c.
func bindTriad[T simd.Float](d *cpuDevice, p device.Triad, impl device.Impl) (*device.Kernel, error) {
	var o operands
	n := lengthOf(p.A)
	a := operand[T](&o, "A", p.A, n)
	b := operand[T](&o, "B", p.B, n)
	c := operand[T](&o, "C", p.C, n)
	if o.err != nil {
		return nil, o.err
	}
	routines := simd.For[T](d.isa)
	bytes := len(a) * sizeOf[T]()
	k := new(device.Kernel)
	// An ordinary store first reads its cache line, so the three arrays make four streams of memory traffic.
	triad := routines.Triad
	streams := 4
	switch {
	case impl == device.Baseline:
		triad = naiveTriad[T]
		k.Variant = "go"
		k.Limit = "one element at a time, and each store first reads its cache line"
	case 3*bytes > d.largestCacheBytes() && routines.TriadNonTemporal != nil:
		triad = routines.TriadNonTemporal
		streams = 3
		k.Variant = d.isa.Name + "-nt"
		k.Limit = "memory bandwidth: stores bypass the caches, so only the needed bytes move"
	case routines.Lanes == 1:
		k.Variant = d.isa.Name + "-unrolled"
		k.Limit = "scalar code, and each store first reads its cache line"
	default:
		k.Variant = d.isa.Name
		k.Limit = d.smallestLevelFor(3*bytes) + " bandwidth when hot; when cold, each store first reads its line from memory"
	}
	k.Model = map[string]float64{device.ModelTraffic(device.DRAM): float64(streams * bytes)}
	k.Launch = d.launcher(d.split(len(a), cacheLine/sizeOf[T](), func(lo, hi int) {
		triad(a[lo:hi], b[lo:hi], c[lo:hi], T(p.Scalar))
	}))
	return k, nil
}

func naiveTriad[T simd.Float](a, b, c []T, scalar T) {
	for i := range a {
		a[i] = b[i] + scalar*c[i]
	}
}
