package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

// These mirror kernels/hopper/mainloop.cuh.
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
func (b *binding) mapBF16(matrix device.Buffer, rows, columns, boxRows int64) *tensorMap {
	return b.mapTensor(addressOf(matrix), device.BF16, boxRows, []int64{columns, rows}, columns*device.BF16.Size())
}

// raggedRows is kRaggedRows, and more than a ragged matrix may have.
const raggedRows = 1 << 30

// mapRagged is for boxes that stop at any row. kernels/hopper/ragged.cuh says how.
func (b *binding) mapRagged(matrix uintptr, dtype device.DType, rows, columns, boxRows int64) *tensorMap {
	row := columns * dtype.Size()
	return b.mapTensor(matrix, dtype, boxRows, []int64{columns, raggedRows, rows + 1, raggedRows + 1}, row, row, 1<<64/raggedRows-row)
}

func (b *binding) mapTensor(start uintptr, dtype device.DType, boxRows int64, sizes []int64, strides ...int64) *tensorMap {
	const (
		noInterleave, swizzle128, promoteL2To256, fillZeros = 0, 3, 3, 0
		alignment, boxBytes                                 = 64, 128
	)
	element := map[device.DType]uintptr{device.E4M3: 0, device.BF16: 9}[dtype] // of CUtensorMapDataType
	room := make([]byte, len(tensorMap{})+alignment)
	m := (*tensorMap)(room[-uintptr(unsafe.Pointer(&room[0]))%alignment:])
	box, steps := [4]int32{int32(boxBytes / dtype.Size()), int32(boxRows), 1, 1}, [4]int32{1, 1, 1, 1}
	b.fail(b.call(driver, "cuTensorMapEncodeTiled", uintptr(unsafe.Pointer(m)), element, uintptr(len(sizes)), start,
		uintptr(unsafe.Pointer(&sizes[0])), uintptr(unsafe.Pointer(&strides[0])), uintptr(unsafe.Pointer(&box)), uintptr(unsafe.Pointer(&steps)),
		noInterleave, swizzle128, promoteL2To256, fillZeros))
	return m
}

func launchWGMMA(b *binding, p device.GEMM) tiling {
	t := tiling{block: [2]int64{clusterBlocks * tileRows, tileColumns}, register: [2]int64{64, tileColumns}}
	clusters := min(b.sms/clusterBlocks, t.blocks(p))
	b.launch("gemm_sm90a", "gemm_wgmma_bf16", grid{blocks: clusters * clusterBlocks, threads: productThreads, sharedBytes: productSharedBytes},
		b.mapBF16(p.C, p.M, p.N, storeBoxRows), b.mapBF16(p.A, p.M, p.K, tileRows), b.mapBF16(p.B, p.N, p.K, tileColumns/clusterBlocks),
		p.M, p.N, p.K, b.signals.stalledAddress())
	return t
}
