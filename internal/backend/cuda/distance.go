package cuda

import (
	"fmt"

	"ridgeline/internal/device"
)

// This file launches the kernels of distance.cu, which measure the latency and bandwidth of each level of the GPU's memory.

// maxL1Bytes is the most that any GPU's L1 holds.
const maxL1Bytes = 256 << 10

// pointerChase follows chains of dependent loads on one block, in global or in shared memory.
func pointerChase(b *builder, p device.PointerChase) device.Kernel {
	bytes := p.Lines * device.LineBytes(device.CUDA)
	overflowsBuffer := bytes > wordBytes*p.Chain.Len()
	overflowsShared := p.Shared && bytes > wordBytes*device.SharedWords
	name := "walk"
	// preloadLines is how many lines the kernel first loads into shared memory or L1.
	preloadLines := p.Lines
	switch {
	case overflowsBuffer || overflowsShared:
		b.check(fmt.Errorf("there is no room for a chain of %d lines", p.Lines))
	case p.Shared:
		name = "walk_shared"
	case bytes > maxL1Bytes:
		preloadLines = 0
	}
	b.launch("distance", name, gridFor(1), p.At, p.At.Len(), p.Chain, preloadLines, p.Steps)
	return device.Kernel{Variant: name}
}

// stridedRead reads global memory with neighbouring threads a stride apart, to show the cost of uncoalesced access.
func stridedRead(b *builder, p device.Strided) device.Kernel {
	b.launch("distance", "strided_read", gridFor(b.residentThreads()), p.Sums, p.Src, p.Src.Len()/p.Stride, p.Stride, p.Passes())
	return device.Kernel{Variant: "strided_read"}
}

// sharedRead reads shared memory with a chosen number of bank conflicts.
func sharedRead(b *builder, p device.SharedRead) device.Kernel {
	b.launch("distance", "shared_read", gridFor(b.residentThreads()), p.Sums, p.Src, p.Ways, p.Passes, opaqueZero)
	return device.Kernel{Variant: "shared_read"}
}
