package cuda

import "ridgeline/internal/device"

// triadBaseline runs STREAM's triad, a = b + s·c, with one element for each thread.
func triadBaseline(b *builder, p device.Triad) device.Kernel {
	b.launch("triad", typedName("triad_baseline", p.A), gridFor(p.A.Len()), p.A, p.B, p.C, p.Scalar, p.A.Len())
	return device.Kernel{Variant: "thread-per-element", Model: triadModel(p), Limit: "one element to a thread keeps few bytes in flight"}
}

// triadTuned runs STREAM's triad with one 16-byte access for each thread and array.
func triadTuned(b *builder, p device.Triad) device.Kernel {
	packs := ceilDiv(p.A.Len()*p.A.DType().Size(), packBytes)
	b.launch("triad", typedName("triad_packed", p.A), gridFor(packs), p.A, p.B, p.C, p.Scalar, p.A.Len())
	return device.Kernel{Variant: "16-byte", Model: triadModel(p), Limit: "each byte moves once, in 16-byte accesses"}
}

// triadModel counts the DRAM traffic as three arrays: a GPU writes whole sectors without reading them first.
func triadModel(p device.Triad) map[string]float64 {
	return map[string]float64{device.ModelTraffic(device.DRAM): float64(3 * p.A.Len() * p.A.DType().Size())}
}
