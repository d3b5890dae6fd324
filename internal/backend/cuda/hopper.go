package cuda

import (
	"cmp"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// The geometry of the wgmma kernels, which mirrors kernels/hopper/mainloop.cuh.
const (
	// tileRows and tileColumns are the standard tile's. Smaller ones have one warpgroup's rows, or fewer steps of width.
	tileRows      = 128
	tileColumns   = 256
	warpgroupRows = 64
	warpRows      = 16
	tileWidthStep = 16
	// kTileBytes is the depth of a k-tile, and tileDepth the same in bf16 elements.
	kTileBytes      = 128
	tileDepth       = 64
	clusterBlocks   = 2
	wgmmaThreads    = 384
	storeBoxRows    = 16
	storeBoxColumns = 64
	// wgmmaSharedBytes is all that a block may have. The pipeline's and the epilogue's buffers take 224 KiB of it.
	wgmmaSharedBytes = 227 << 10
)

// raggedRows is kRaggedRows of kernels/hopper/ragged.cuh. A matrix that raggedTensorMap describes must have fewer rows.
const raggedRows = 1 << 30

// tensorMapTypes are the types that TMA copies our elements as.
var tensorMapTypes = map[device.DType]driver.TensorMapDataType{
	device.E4M3: driver.TensorMapDataTypeUint8,
	device.FP8:  driver.TensorMapDataTypeUint8,
	device.BF16: driver.TensorMapDataTypeBFloat16,
	device.F16:  driver.TensorMapDataTypeFloat16,
	device.TF32: driver.TensorMapDataTypeTFloat32,
}

// tensorMap describes a tensor to TMA, in swizzled boxes of boxRows rows by 128 bytes. It fills in the type and the box.
func (b *builder) tensorMap(tensor driver.TiledTensor, dtype device.DType, boxRows int64) *driver.TensorMap {
	tensor.DataType = tensorMapTypes[dtype]
	tensor.Box = [4]int32{int32(kTileBytes / dtype.Size()), int32(boxRows), 1, 1}
	tensor.Swizzle = driver.TensorMapSwizzle128B
	m, err := b.context.TensorMapEncodeTiled(tensor)
	b.check(err)
	return m
}

// A pitchedMatrix is a row-major matrix whose rows start pitchBytes apart.
type pitchedMatrix struct {
	address       uintptr
	dtype         device.DType
	rows, columns int64
	pitchBytes    int64
}

func (b *builder) matrixTensorMap(m pitchedMatrix, boxRows int64) *driver.TensorMap {
	tensor := driver.TiledTensor{
		Address: m.address,
		Sizes:   []int64{m.columns, m.rows},
		Strides: []int64{m.pitchBytes},
		// 256 bytes would be slower for thin products, and much slower for rows that are not aligned to a line.
		L2Promotion: driver.TensorMapL2Promotion128B,
	}
	return b.tensorMap(tensor, m.dtype, boxRows)
}

// edgeMaps returns the EdgeMaps of kernels/hopper/edge_maps.cuh, for a matrix that is read in parts of so many rows.
func (b *builder) edgeMaps(m pitchedMatrix, partRows, boxRows int64) unsafe.Pointer {
	edgeRows := cmp.Or(partRows%boxRows, boxRows)
	return unsafe.Pointer(&[2]driver.TensorMap{*b.matrixTensorMap(m, boxRows), *b.matrixTensorMap(m, edgeRows)})
}

// raggedTensorMap describes a row-major matrix in such a way that a kernel can cut a box off at any row, as at the end of a group.
// kernels/hopper/ragged.cuh explains the two extra dimensions.
func (b *builder) raggedTensorMap(matrix uintptr, dtype device.DType, rows, columns, boxRows int64) *driver.TensorMap {
	rowBytes := columns * dtype.Size()
	tensor := driver.TiledTensor{
		Address:     matrix,
		Sizes:       []int64{columns, raggedRows, rows + 1, raggedRows + 1},
		Strides:     []int64{rowBytes, rowBytes, 1<<64/raggedRows - rowBytes},
		L2Promotion: driver.TensorMapL2Promotion256B,
	}
	if rowBytes%kTileBytes != 0 {
		tensor.L2Promotion = driver.TensorMapL2Promotion128B
	}
	return b.tensorMap(tensor, dtype, boxRows)
}

// wgmmaGrid is the grid of a wgmma kernel with the given number of thread block clusters.
func wgmmaGrid(clusters int64) grid {
	return grid{blocks: clusters * clusterBlocks, threads: wgmmaThreads, sharedBytes: wgmmaSharedBytes}
}

// residentClusters is how many clusters of a wgmma kernel run at once: one on each pair of SMs.
func (gpu properties) residentClusters() int64 { return gpu.sms / clusterBlocks }

// pipelineStages returns how many stages, each of stageRows rows, the main loop holds.
func pipelineStages(stageRows int64) int64 {
	const (
		pipelineBytes = 192 << 10
		maxStages     = 16
	)
	return min(pipelineBytes/(stageRows*kTileBytes), maxStages)
}
