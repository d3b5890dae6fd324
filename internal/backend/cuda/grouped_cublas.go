package cuda

import (
	"ridgeline/internal/backend/cuda/cublas"
	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// groupedVendor calls GemmEx for each group that has rows, by the offsets as they are now.
// The calls are one graph, since those of many groups would overfill the launch queue behind the timing gate.
func groupedVendor(b *builder, p device.Grouped) device.Kernel {
	checkGrouped(b, p)
	if b.err != nil {
		return device.Kernel{}
	}
	bounds, err := readGroupBounds(p)
	b.check(err)
	handle := b.cublasHandle()
	// This is the size that cuBLAS advises for Hopper. Left to itself, it would allocate within the graph.
	const workspaceBytes = 32 << 20
	workspace := b.scratch(device.I32, workspaceBytes/device.I32.Size())
	b.capture(func(stream driver.Stream) {
		b.check(handle.SetStream(stream))
		b.check(handle.SetWorkspace(workspace.address, workspaceBytes))
		for _, product := range p.Products() {
			b.queueGroupGEMMs(p, product, bounds, handle, stream)
		}
	})
	if handle != nil {
		// Other kernels share the handle. Setting its stream gives it back its own workspace too.
		b.check(handle.SetStream(driver.DefaultStream))
	}
	k := cublasKernel("GemmEx for each group")
	k.Unit = device.Tensor
	return k
}

// queueGroupGEMMs queues one product, group by group, on the stream that the handle is set to. It zeroes what no group writes.
func (b *builder) queueGroupGEMMs(p device.Grouped, product device.Product, bounds []int32, handle *cublas.Handle, stream driver.Stream) {
	m := matricesOf(p, product)
	one := hostScalar(device.BF16, 1)
	zero := hostScalar(device.BF16, 0)
	at := func(matrix uintptr, element int64) uintptr { return matrix + uintptr(element*device.BF16.Size()) }
	// gemm's out is rows × columns to us. cuBLAS sees its transpose, so the right operand goes first.
	gemm := func(out uintptr, rows, columns, depth int64, left, right cublas.Matrix) {
		b.check(handle.GemmEx(driver.Real16BF, columns, rows, depth, one, right, left, zero, cublas.Matrix{Address: out, LD: columns}))
	}
	zeroFill := func(start uintptr, elements int64) {
		if elements > 0 {
			b.check(b.context.MemsetD16Async(start, 0, elements, stream))
		}
	}
	for group := range p.G {
		if b.err != nil {
			break
		}
		first := int64(bounds[group])
		rows := int64(bounds[group+1]) - first
		expert := group * p.N * p.K
		switch {
		case rows == 0:
			if product == device.WeightGradient {
				zeroFill(at(m.out, expert), p.N*p.K)
			}
		case product == device.Forward:
			gemm(at(m.out, first*p.N), rows, p.N, p.K,
				cublas.Matrix{Address: at(m.left, first*p.K), LD: p.K, Op: cublas.OpN},
				cublas.Matrix{Address: at(m.right, expert), LD: p.K, Op: cublas.OpT})
		case product == device.InputGradient:
			gemm(at(m.out, first*p.K), rows, p.K, p.N,
				cublas.Matrix{Address: at(m.left, first*p.N), LD: p.N, Op: cublas.OpN},
				cublas.Matrix{Address: at(m.right, expert), LD: p.K, Op: cublas.OpN})
		case product == device.WeightGradient:
			gemm(at(m.out, expert), p.N, p.K, rows,
				cublas.Matrix{Address: at(m.left, first*p.N), LD: p.N, Op: cublas.OpT},
				cublas.Matrix{Address: at(m.right, first*p.K), LD: p.K, Op: cublas.OpN})
		}
	}
	usedRows := int64(bounds[p.G])
	switch product {
	case device.Forward:
		zeroFill(at(m.out, usedRows*p.N), (p.M-usedRows)*p.N)
	case device.InputGradient:
		zeroFill(at(m.out, usedRows*p.K), (p.M-usedRows)*p.K)
	}
}
