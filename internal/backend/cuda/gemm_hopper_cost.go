package cuda

import (
	"math"

	"ridgeline/internal/device"
)

// This file estimates the time of each plan for Hopper's GEMM, in nanoseconds. A k-tile is the part of A and B that a block loads in
// one step along K, and a row is one row of it: 128 bytes. A wave is the tiles that the GPU computes at once.
// The constants are fitted to timings of many plans, for random shapes on an H200.
// They rank plans, and leave out what all plans of a shape have in common.

// What limits an SM in one k-tile.
const (
	// tensorTime is for each element of the tile, and sharedReadTime for each row that wgmma reads from shared memory.
	tensorTime     = 0.0161
	sharedReadTime = 0.547
	// tallSlowdown multiplies tensorTime for a tall tile, of which only three stages fit.
	tallSlowdown = 1.07
	// FP8 sums are promoted, or added to f32 totals, at intervals. That takes time for each column if no other warpgroup multiplies
	// meanwhile (lone), or if the tile is so wide that its sums are packed.
	lonePromotionTime   = 0.883
	packedPromotionTime = 0.853
	// receiveTime is for each row that arrives, and requestTime for each that the SM itself asks for.
	// A row that crosses a line of 128 bytes takes extraRequestTime more.
	receiveTime      = 1.1
	requestTime      = 0.46
	extraRequestTime = 1.28
	// loopTime is for the loop's own instructions.
	loopTime = 115
	// smOverlap is the power with which overlap combines these.
	smOverlap = 3.01
)

// What limits the whole GPU.
const (
	// l2Time is for each row that L2 delivers, and partLineTime for each byte of C where tiles end inside its lines.
	l2Time       = 0.0134
	partLineTime = 0.000103
	// Clusters that read a row at the same time share one read from L2. maxRedeliveries bounds the extra reads of a row, however many
	// clusters use it.
	maxRedeliveries = 5.72
	// dramSlowdown multiplies the time that DRAM would take at its rated bandwidth. If L2 cannot hold an operand, each further wave
	// reads rereadShare of it again.
	dramSlowdown = 0.825
	rereadShare  = 1.17
	// splitSlowdown is for blocks that split the depth, and so read their rows at different places.
	splitSlowdown = 0.186
	// gpuOverlap is the power with which overlap combines these with the SMs' time.
	gpuOverlap = 2.17
	// idleSpeedup is the time saved for each share of the SMs that is idle, which leaves its power to the others.
	idleSpeedup = 0.255
)

// What a tile or a launch costs beyond its k-tiles.
const (
	// storeTime is for each two bytes of a tile.
	tileTime  = 554
	storeTime = 0.0388
	// The epilogue of partial sums has a time for each tile, each element and each further split.
	partialTileTime    = 1480
	partialElementTime = 0.159
	splitTime          = 83.7
	// fillTime is for each row of the first stage, and pairTime for starting blocks in pairs.
	fillTime = 5.88
	pairTime = 279
	// coldOverlapTime is for fetching the overlapped epilogue's longer code from DRAM.
	coldOverlapTime = 1200
	// Padding has a time for its launch, and for each byte.
	padLaunchTime = 1860
	padByteTime   = 0.000656
)

// overlap combines the times of things that run at once. The higher the power, the closer it is to the longest.
func overlap(power float64, times ...float64) float64 {
	sum := 0.0
	for _, t := range times {
		sum += math.Pow(t, power)
	}
	return math.Pow(sum, 1/power)
}

// An operandLoad is how a plan reads one of its operands.
type operandLoad struct {
	// rows are the whole operand's, and requested those that one block asks for in a k-tile.
	rows, requested float64
	// readers is how many cluster tiles read each row.
	readers float64
	// crossing is the share of the rows that cross a line.
	crossing float64
	padded   bool
}

// operandLoads describes the operand of the tiles' rows, and that of their columns.
func (p wgmmaPlan) operandLoads() [2]operandLoad {
	down, across := p.clusterGrid()
	padsFirst, padsSecond := p.pads()
	if p.transposed {
		padsFirst, padsSecond = padsSecond, padsFirst
	}
	describe := func(rows, stageRows, readers, sharers int64, padded bool) operandLoad {
		load := operandLoad{rows: float64(rows), requested: float64(min(rows, stageRows)), readers: float64(readers), padded: padded}
		load.requested /= float64(sharers)
		if !padded {
			load.crossing = 1 - float64(p.rowAlignment(kTileBytes))/kTileBytes
		}
		return load
	}
	return [2]operandLoad{
		describe(p.size().rows, p.aRows(), across, p.group.across, padsFirst),
		describe(p.size().columns, p.tile.columns, down, p.group.down, padsSecond),
	}
}

// kTileTime returns how long an SM takes for a k-tile, if the rest of the GPU keeps up.
func (p wgmmaPlan) kTileTime() float64 {
	columns := float64(p.tile.columns)
	multiplying := tensorTime * float64(p.tile.rows) * columns
	if p.tall() {
		multiplying *= tallSlowdown
	}
	if p.dtype == device.FP8 && p.tile.columns > maxSeparateColumns {
		multiplying += packedPromotionTime * columns
	} else if p.dtype == device.FP8 && p.tile.rows == warpgroupRows {
		multiplying += lonePromotionTime * columns
	}
	reading := sharedReadTime * float64(p.tile.rows/warpgroupRows) * (warpgroupRows + columns)
	receiving := receiveTime * float64(p.stageRows())
	requesting := 0.0
	for _, load := range p.operandLoads() {
		requesting += load.requested * (requestTime + extraRequestTime*load.crossing)
	}
	return overlap(smOverlap, multiplying, reading, receiving, requesting, loopTime)
}

// memoryTime returns how long L2 and DRAM take to deliver the operands.
func (gpu properties) memoryTime(p wgmmaPlan, waves float64) float64 {
	loads := p.operandLoads()
	l2 := 0.0
	for _, load := range loads {
		deliveries := 1 + (load.readers-1)/(1+(load.readers-1)/maxRedeliveries)
		l2 += float64(p.kTiles()) * load.rows * deliveries * l2Time
	}
	if !p.transposed && p.tile.columns%storeBoxColumns != 0 {
		l2 += partLineTime * float64(p.outputBytes())
	}
	if !gpu.startsInDRAM(p.gemmShape) {
		return l2
	}
	// The tiles go along bands, each of which reads one part of the shorter side again and again.
	down, across := p.clusterGrid()
	shortBytes := float64(p.rowBytes()) * loads[flag(down > across)].rows
	bands := float64(countBands(min(down, across)))
	bytes := float64((p.m + p.n) * p.rowBytes())
	if shortBytes/bands > float64(gpu.l2Bytes)/4 {
		bytes += rereadShare * max(waves/bands-1, 0) * shortBytes
	}
	return overlap(gpuOverlap, l2, dramSlowdown*bytes/gpu.plannedDRAMGBytes())
}

// epilogueTimes returns what each tile adds to its k-tiles, and what the last one adds to that.
func (gpu properties) epilogueTimes(p wgmmaPlan, occupancy clusterOccupancy) (each, last float64) {
	elements := float64(min(p.tile.rows, p.size().rows) * min(p.tile.columns, p.size().columns))
	storing := storeTime * elements * float64(p.dtype.OutputType().Size()) / 2
	switch p.epilogue(occupancy) {
	case partialSums:
		return partialTileTime + partialElementTime*elements + splitTime*float64(p.splits-1), 0
	case inTurn:
		return tileTime + storing, 0
	}
	if gpu.startsInDRAM(p.gemmShape) {
		storing += coldOverlapTime
	}
	return tileTime, storing
}

// startTime returns what comes before the first k-tile.
func (p wgmmaPlan) startTime() float64 {
	total := fillTime * float64(p.stageRows())
	if p.group.blocks() > 1 {
		total += pairTime
	}
	if p.padding != padNeither {
		total += padLaunchTime
	}
	for _, load := range p.operandLoads() {
		if load.padded {
			total += padByteTime * load.rows * float64(p.rowBytes())
		}
	}
	return total
}

// estimateWGMMA returns a plan's time. The last wave is counted apart, since it may leave most of the GPU idle.
func (gpu properties) estimateWGMMA(p wgmmaPlan, occupancy clusterOccupancy) float64 {
	waves := p.waves(occupancy)
	lastTiles := p.clusterTiles() - (waves-1)*occupancy[p.clusterBlocks()]
	lastShare := float64(lastTiles) / float64(p.clusterTiles())
	idleShare := 1 - float64(lastTiles*p.clusterBlocks())/float64(gpu.sms)

	multiplying := float64(ceilDiv(p.kTiles(), p.splits)) * p.kTileTime()
	eachEpilogue, lastEpilogue := gpu.epilogueTimes(p, occupancy)
	memory := gpu.memoryTime(p, float64(waves))
	if p.splits > 1 {
		memory *= 1 + splitSlowdown
	}
	fullWaves := overlap(gpuOverlap, float64(waves-1)*(multiplying+eachEpilogue), (1-lastShare)*memory)
	lastWave := overlap(gpuOverlap, multiplying*(1-idleSpeedup*idleShare), lastShare*memory)
	return p.startTime() + fullWaves + lastWave + eachEpilogue + lastEpilogue
}
