package cuda

import (
	"unsafe"

	"ridgeline/internal/op"
)

// These mirror kernels/hopper/mainloop.cuh and epilogue.cuh.
const (
	tileRows, tileColumns, tileDepth = 128, 256, 64
	clusterBlocks                    = 2
	productThreads                   = 384
	storeBoxRows                     = 16
	// productSharedBytes is all that a block may have. The ring and the epilogue's buffers take 224 KiB of it.
	productSharedBytes = 227 << 10
)

// A tensorMap is a CUtensorMap.
type tensorMap [128]byte

// mapBF16 describes a row-major matrix to the copy engine, in swizzled boxes of so many rows by 128 bytes.
func (b *binding) mapBF16(matrix op.Buffer, rows, columns, boxRows int64) *tensorMap {
	const (
		bfloat16, noInterleave, swizzle128, promoteL2To256, fillZeros = 9, 0, 3, 3, 0
		alignment                                                     = 64
	)
	room := make([]byte, len(tensorMap{})+alignment)
	m := (*tensorMap)(room[-uintptr(unsafe.Pointer(&room[0]))%alignment:])
	sizes, rowBytes := [2]int64{columns, rows}, 2*columns
	box, steps := [2]int32{tileDepth, int32(boxRows)}, [2]int32{1, 1}
	b.fail(b.call(driver, "cuTensorMapEncodeTiled", uintptr(unsafe.Pointer(m)), bfloat16, 2, addressOf(matrix),
		uintptr(unsafe.Pointer(&sizes)), uintptr(unsafe.Pointer(&rowBytes)), uintptr(unsafe.Pointer(&box)), uintptr(unsafe.Pointer(&steps)),
		noInterleave, swizzle128, promoteL2To256, fillZeros))
	return m
}

func launchWGMMA(b *binding, p op.GEMM) tiling {
	t := tiling{block: [2]int64{clusterBlocks * tileRows, tileColumns}, register: [2]int64{64, tileColumns}}
	clusters := min(b.sms/clusterBlocks, t.blocks(p))
	b.launch("gemm_sm90a", "gemm_wgmma_bf16", grid{blocks: clusters * clusterBlocks, threads: productThreads, sharedBytes: productSharedBytes},
		b.mapBF16(p.C, p.M, p.N, storeBoxRows), b.mapBF16(p.A, p.M, p.K, tileRows), b.mapBF16(p.B, p.N, p.K, tileColumns/clusterBlocks),
		p.M, p.N, p.K, b.signals.stalledAddress())
	return t
}
