package cuda

import (
	"fmt"

	"ridgeline/internal/device"
)

// largestL1 is the most that any card's L1 holds.
const largestL1 = 256 << 10

func walk(b *binding, p device.Walk) device.Kernel {
	name, copied, bytes := "walk", p.Lines, p.Lines*device.LineBytes(device.CUDA)
	switch {
	case bytes > 4*p.Chain.Len() || p.Shared && bytes > 4*device.SharedWords:
		b.fail(fmt.Errorf("there is no room for a chain of %d lines", p.Lines))
	case p.Shared:
		name = "walk_shared"
	case bytes > largestL1:
		copied = 0
	}
	b.launch("distance", name, oneEach(1), p.At, p.At.Len(), p.Chain, copied, p.Steps)
	return device.Kernel{Variant: name}
}

func stridedRead(b *binding, p device.Strided) device.Kernel {
	b.launch("distance", "strided_read", oneEach(b.residentThreads()), p.Sums, p.Src, p.Src.Len()/p.Stride, p.Stride, p.Passes())
	return device.Kernel{Variant: "strided_read"}
}

func sharedRead(b *binding, p device.SharedRead) device.Kernel {
	b.launch("distance", "shared_read", oneEach(b.residentThreads()), p.Sums, p.Src, p.Ways, p.Passes, noDrift)
	return device.Kernel{Variant: "shared_read"}
}
