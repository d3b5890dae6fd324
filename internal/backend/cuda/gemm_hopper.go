package cuda

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// wgmmaTypes are the types that Hopper multiplies with wgmma. Each has a file kernels/gemm_TYPE_sm90a.cu.
var wgmmaTypes = []device.DType{device.BF16, device.F16, device.TF32, device.FP8}

func (gpu properties) hasWGMMA(dtype device.DType) bool {
	return gpu.hopper() && slices.Contains(wgmmaTypes, dtype)
}

func wgmmaKernelName(dtype device.DType) (file, name string) {
	return fmt.Sprintf("gemm_%s_sm90a", dtype), fmt.Sprintf("gemm_wgmma_%s", dtype)
}

// denseGrid is the grid of the dense GEMM, given the number of thread block clusters and the blocks in each.
func denseGrid(clusters, blocks int64) grid {
	return grid{blocks: clusters * blocks, clusterBlocks: blocks, threads: wgmmaThreads, sharedBytes: wgmmaSharedBytes}
}

// wgmmaOccupancy asks the driver how many clusters of each size run at once.
func (d *Device) wgmmaOccupancy(dtype device.DType) (occupancy clusterOccupancy, err error) {
	function, err := d.function(wgmmaKernelName(dtype))
	if err != nil {
		return occupancy, err
	}
	if err := d.context.FuncSetAttribute(function, driver.FuncAttributeMaxDynamicSharedSizeBytes, wgmmaSharedBytes); err != nil {
		return occupancy, err
	}
	for blocks := int64(1); blocks <= maxClusterBlocks; blocks++ {
		launch := driver.ClusterLaunch{LaunchConfig: denseGrid(d.sms, blocks).config(), ClusterBlocks: blocks}
		if occupancy[blocks], err = d.context.OccupancyMaxActiveClusters(function, launch); err != nil {
			return occupancy, err
		}
	}
	if occupancy[1] == 0 {
		return occupancy, errors.New("the driver has no room for a block of the GEMM")
	}
	return occupancy, nil
}

// gemmHopper adds the wgmma kernel, with the plan that the cost model chooses.
func gemmHopper(b *builder, p device.GEMM) device.Kernel {
	occupancy, err := b.wgmmaOccupancy(p.DType)
	if err != nil {
		b.check(err)
		return device.Kernel{}
	}
	plan := b.planWGMMA(gemmShapeOf(p), occupancy)
	b.launchWGMMA(p, plan, occupancy)

	t := tiling{block: plan.inC(plan.clusterTile()), register: plan.inC(tile{rows: warpgroupRows, columns: plan.tile.columns})}
	t.bandRows = bandTiles * t.block.rows
	capacity := plan.waves(occupancy) * b.sms * plan.tile.rows * plan.tile.columns / plan.splits
	filled := float64(p.M*p.N) / float64(capacity)
	return device.Kernel{
		Variant: plan.variant(),
		Unit:    device.Tensor,
		Model:   b.gemmTraffic(p, t),
		Limit: fmt.Sprintf("%d × %d tiles fill %.0f%% of their waves, and feeding them takes the rest",
			t.block.rows, t.block.columns, 100*filled),
	}
}

// launchWGMMA adds the launches of one plan.
func (b *builder) launchWGMMA(p device.GEMM, plan wgmmaPlan, occupancy clusterOccupancy) {
	first, second := b.padOperands(p, plan)
	if plan.transposed {
		first, second = second, first
	}
	arguments := plan.arguments(occupancy)
	mapC := &driver.TensorMap{}
	if !plan.needsPartialSums() && p.DType != device.TF32 {
		c := pitchedMatrix{address: addressOf(p.C), dtype: p.C.DType(), rows: p.M, columns: p.N, pitchBytes: p.N * p.C.DType().Size()}
		boxRows := int64(storeBoxRows)
		if plan.transposed {
			boxRows = storeBoxColumns
		}
		mapC = b.matrixTensorMap(c, boxRows)
	}
	var scaleA, scaleB uintptr
	if p.DType == device.FP8 {
		scaleA = addressOf(p.ScaleA)
		scaleB = addressOf(p.ScaleB)
	}
	file, name := wgmmaKernelName(p.DType)
	g := denseGrid(plan.clusters(occupancy), plan.clusterBlocks())
	g.blocksY = plan.clustersPerTile()
	output := addressOf(p.C)
	if plan.joined {
		output = b.scratch(device.F32, plan.partialProductSums()).address
	}
	b.launch(file, name, g, unsafe.Pointer(arguments), output, scaleA, scaleB, b.stallFlag(),
		mapC, b.edgeMaps(first, first.rows, arguments.a.boxRows()), b.edgeMaps(second, second.rows, arguments.b.boxRows()))
	if plan.joined {
		b.launchJoin(p.C, output, plan)
	}
}

// The size of a fragment, as in kernels/hopper/partial_products.cuh.
const (
	fragmentRows    = 16
	fragmentColumns = 8
)

// partialProductSums counts the sums that a joined plan writes to scratch.
func (p wgmmaPlan) partialProductSums() int64 {
	return p.splits * roundUp(p.size().rows, fragmentRows) * roundUp(p.size().columns, fragmentColumns)
}

// launchJoin adds the launch that adds up a joined plan's partial products into c.
func (b *builder) launchJoin(c device.Buffer, partials uintptr, plan wgmmaPlan) {
	size := plan.size()
	g := gridFor(ceilDiv(size.columns, fragmentColumns) * warpSize)
	g.blocksY = ceilDiv(size.rows, fragmentRows)
	// A driver.ClusterLaunch is a programmatic dependent launch, so this kernel starts up while the GEMM ends.
	g.clusterBlocks = 1
	b.launch("gemm_join_sm90a", fmt.Sprint("gemm_join_", c.DType()), g, c, partials, size.rows, size.columns, plan.splits, flag(plan.transposed))
}
