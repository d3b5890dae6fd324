package cpu

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/device"
)

var stridedSolver = solver{dtypes: []device.DType{device.I32, device.F32}, tunedOnly: true, bind: forProblem(bindStrided)}

// bindStrided returns the kernel that reads one word in every stride, and leaves each thread's sum for verification.
func bindStrided(d *cpuDevice, p device.Strided, _ device.Impl) (*device.Kernel, error) {
	var o operands
	src := operand[uint32](&o, "Src", p.Src, lengthOf(p.Src))
	sums := operand[uint32](&o, "Sums", p.Sums, int64(d.threads))
	if o.err != nil {
		return nil, o.err
	}
	if len(src)%device.StreamAlignment != 0 || p.Stride < 1 || device.StreamAlignment%p.Stride != 0 {
		return nil, fmt.Errorf("cannot read %d words at a stride of %d", len(src), p.Stride)
	}
	return &device.Kernel{
		Variant: "scalar",
		Launch: d.launcher(func(thread int) {
			lo, hi := pool.Share(len(src), device.StreamAlignment, thread, d.threads)
			var sum uint32
			for pass := 0; pass < int(p.Passes()) && lo < hi; pass++ {
				sum += sumEvery(src[lo+pass*device.StridedSpacing:hi], int(p.Stride))
			}
			sums[thread] = sum
		}),
	}, nil
}

// sumEvery adds up one word in every stride.
// It avoids bounds checks, which would hold the shortest strides under what memory can deliver.
func sumEvery(words []uint32, stride int) uint32 {
	var a, b, c, d uint32
	i := 0
	for step := 4 * stride; i+3*stride < len(words); i += step {
		at := unsafe.Add(unsafe.Pointer(unsafe.SliceData(words)), 4*i)
		a += *(*uint32)(at)
		b += *(*uint32)(unsafe.Add(at, step))
		c += *(*uint32)(unsafe.Add(at, 2*step))
		d += *(*uint32)(unsafe.Add(at, 3*step))
	}
	for ; i < len(words); i += stride {
		a += words[i]
	}
	return a + b + c + d
}
