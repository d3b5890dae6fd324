package cuda

import "ridgeline/internal/device"

// groupedVendor calls GemmEx for each group that has rows, by the offsets as they are now.
// The calls are one graph, since those of many groups would overfill the launch queue behind the timing gate.
func groupedVendor(b *binding, p device.Grouped) device.Kernel {
	if checkGrouped(b, p); b.err != nil {
		return device.Kernel{}
	}
	bounds, err := readOffsets(p)
	b.fail(err)
	handle, _ := b.blas("", device.BF16)
	// This is what cuBLAS advises for Hopper. Left to itself, it would allocate within the graph.
	const workspaceBytes = 32 << 20
	workspace := b.scratch(device.I32, workspaceBytes/device.I32.Size())
	b.capture(func(stream uintptr) {
		b.fail(b.call(cublas, "cublasSetStream_v2", handle, stream))
		b.fail(b.call(cublas, "cublasSetWorkspace_v2", handle, workspace.address, workspaceBytes))
		for _, product := range p.Products() {
			b.queueGroups(p, product, bounds, handle, stream)
		}
	})
	if handle != 0 {
		// Other kernels share the handle. Setting its stream gives it back its own workspace too.
		b.fail(b.call(cublas, "cublasSetStream_v2", handle, 0))
	}
	k := cublasKernel("GemmEx for each group")
	k.Unit = device.Tensor
	return k
}

// queueGroups queues one product on a stream that the handle is set to.
func (b *binding) queueGroups(p device.Grouped, product device.Product, bounds []int32, handle, stream uintptr) {
	f, one, zero, stored := factorsOf(p, product), scalar(device.BF16, 1), scalar(device.BF16, 0), dataTypes[device.BF16]
	at := func(matrix uintptr, element int64) uintptr { return matrix + uintptr(element*device.BF16.Size()) }
	// gemm's out is rows × columns to us. cuBLAS sees its transpose, so the right operand, whose rows are K long, goes first.
	gemm := func(out uintptr, rows, columns, depth int64, left, leftForm uintptr, leftRow int64, right, rightForm uintptr) {
		b.fail(b.call(cublas, "cublasGemmEx", handle, rightForm, leftForm, uintptr(columns), uintptr(rows), uintptr(depth),
			uintptr(one), right, stored, uintptr(p.K), left, stored, uintptr(leftRow),
			uintptr(zero), out, stored, uintptr(columns), compute32F, defaultAlgorithm))
	}
	wipe := func(first uintptr, elements int64) {
		if elements > 0 {
			b.fail(b.call(driver, "cuMemsetD16Async", first, 0, uintptr(elements), stream))
		}
	}
	for g := int64(0); g < p.G && b.err == nil; g++ {
		first, rows, expert := int64(bounds[g]), int64(bounds[g+1]-bounds[g]), g*p.N*p.K
		switch {
		case rows > 0 && product == device.Forward:
			gemm(at(f.out, first*p.N), rows, p.N, p.K, at(f.left, first*p.K), asIs, p.K, at(f.right, expert), transposed)
		case rows > 0 && product == device.InputGradient:
			gemm(at(f.out, first*p.K), rows, p.K, p.N, at(f.left, first*p.N), asIs, p.N, at(f.right, expert), asIs)
		case rows > 0:
			gemm(at(f.out, expert), p.N, p.K, rows, at(f.left, first*p.N), transposed, p.N, at(f.right, first*p.K), asIs)
		case product == device.WeightGradient:
			wipe(at(f.out, expert), p.N*p.K)
		}
	}
	switch used := int64(bounds[p.G]); product {
	case device.Forward:
		wipe(at(f.out, used*p.N), (p.M-used)*p.N)
	case device.InputGradient:
		wipe(at(f.out, used*p.K), (p.M-used)*p.K)
	}
}
