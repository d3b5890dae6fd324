package cuda

import (
	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// The geometry of the wgmma kernels, which mirrors kernels/hopper/mainloop.cuh.
const (
	tileRows      = 128
	tileColumns   = 256
	tileDepth     = 64
	clusterBlocks = 2
	wgmmaThreads  = 384
	storeBoxRows  = 16
	// wgmmaSharedBytes is all that a block may have. The pipeline's and the epilogue's buffers take 224 KiB of it.
	wgmmaSharedBytes = 227 << 10
)

// raggedRows is kRaggedRows of kernels/hopper/ragged.cuh. A ragged matrix must have fewer rows.
const raggedRows = 1 << 30

// tensorMapTypes are the types that TMA copies our elements as.
var tensorMapTypes = map[device.DType]driver.TensorMapDataType{
	device.E4M3: driver.TensorMapDataTypeUint8,
	device.BF16: driver.TensorMapDataTypeBFloat16,
}

// tensorMap describes a tensor to TMA, in swizzled boxes of so many rows by 128 bytes.
func (b *builder) tensorMap(address uintptr, dtype device.DType, boxRows int64, sizes, strides []int64) *driver.TensorMap {
	const boxBytes = 128
	m, err := b.context.TensorMapEncodeTiled(driver.TiledTensor{
		DataType:    tensorMapTypes[dtype],
		Address:     address,
		Sizes:       sizes,
		Strides:     strides,
		Box:         [4]int32{int32(boxBytes / dtype.Size()), int32(boxRows), 1, 1},
		Swizzle:     driver.TensorMapSwizzle128B,
		L2Promotion: driver.TensorMapL2Promotion256B,
	})
	b.check(err)
	return m
}

// bf16TensorMap describes a row-major bf16 matrix.
func (b *builder) bf16TensorMap(matrix device.Buffer, rows, columns, boxRows int64) *driver.TensorMap {
	return b.tensorMap(addressOf(matrix), device.BF16, boxRows, []int64{columns, rows}, []int64{columns * device.BF16.Size()})
}

// raggedTensorMap describes a row-major matrix in such a way that a kernel can cut a box off at any row, as at the end of a group.
// kernels/hopper/ragged.cuh explains the two extra dimensions.
func (b *builder) raggedTensorMap(matrix uintptr, dtype device.DType, rows, columns, boxRows int64) *driver.TensorMap {
	rowBytes := columns * dtype.Size()
	sizes := []int64{columns, raggedRows, rows + 1, raggedRows + 1}
	strides := []int64{rowBytes, rowBytes, 1<<64/raggedRows - rowBytes}
	return b.tensorMap(matrix, dtype, boxRows, sizes, strides)
}

// wgmmaGrid is the grid of a wgmma kernel with so many thread block clusters.
func wgmmaGrid(clusters int64) grid {
	return grid{blocks: clusters * clusterBlocks, threads: wgmmaThreads, sharedBytes: wgmmaSharedBytes}
}

// residentClusters is how many clusters of a wgmma kernel run at once: one on each pair of SMs.
func (gpu properties) residentClusters() int64 { return gpu.sms / clusterBlocks }

// launchWGMMA adds Hopper's bf16 GEMM, whose clusters are persistent, and returns its tiling.
func launchWGMMA(b *builder, p device.GEMM) tiling {
	t := tiling{block: tile{clusterBlocks * tileRows, tileColumns}, register: tile{64, tileColumns}}
	mapC := b.bf16TensorMap(p.C, p.M, p.N, storeBoxRows)
	mapA := b.bf16TensorMap(p.A, p.M, p.K, tileRows)
	mapB := b.bf16TensorMap(p.B, p.N, p.K, tileColumns/clusterBlocks)
	clusters := min(b.residentClusters(), t.tiles(p))
	b.launch("gemm_sm90a", "gemm_wgmma_bf16", wgmmaGrid(clusters), mapC, mapA, mapB, p.M, p.N, p.K, b.stallFlag())
	return t
}
