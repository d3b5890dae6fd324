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
	tensorTime     = 0.0188
	sharedReadTime = 0.798
	// FP8 sums are promoted, or added to f32 totals, at intervals. That takes time for each column: little if two warpgroups take
	// turns, and more if one is alone or if the tile is so wide that its sums are packed.
	turnTime            = 0.2
	lonePromotionTime   = 1.44
	packedPromotionTime = 1.4
	// receiveTime is for each row that arrives, and requestTime for each that the SM itself asks for.
	// A row that crosses a line of 128 bytes takes extraRequestTime more.
	receiveTime      = 1.1
	requestTime      = 0.172
	extraRequestTime = 2.09
	// A load takes this long to arrive from L2, and from DRAM. All stages but one are loading at once.
	l2LoadLatency   = 941
	dramLoadLatency = 1070
	// loopTime is for the loop's own instructions.
	loopTime = 118
	// smOverlap is the power with which overlap combines these.
	smOverlap = 11
	// trafficPenalty is added for each row that the SM asks for. It is not fitted: among plans of equal speed, it chooses
	// the one that reads least from L2.
	trafficPenalty = 0.12
)

// What limits the whole GPU.
const (
	// l2Time is for each row that L2 delivers.
	l2Time = 0.0164
	// Clusters that read a row at the same time share one read from L2. maxRedeliveries bounds the extra reads of a row, however many
	// clusters use it.
	maxRedeliveries = 12.3
	// dramSlowdown multiplies the time that DRAM would take at its rated bandwidth. If L2 cannot hold an operand, each further wave
	// reads rereadShare of it again.
	dramSlowdown = 1
	rereadShare  = 1.17
	// writeSlowdown is the cost of a byte of C, over that of a byte that is read.
	writeSlowdown = 1.51
	// splitSlowdown is for blocks that split the depth, and so read their rows at different places.
	splitSlowdown = 0.106
	// gpuOverlap is the power with which overlap combines these with the SMs' time.
	gpuOverlap = 4.49
	// idleSpeedup is the time saved for each share of the SMs that is idle, which leaves its power to the others.
	idleSpeedup = 0.0848
)

// What a tile or a launch costs beyond its k-tiles.
const (
	// storeTime is for each two bytes of a tile.
	tileTime  = 543
	storeTime = 0.0384
	// The epilogue of partial sums has a time for each tile, and more if the caches are cold.
	// It also has one for each element, one for splitting at all, and one for each further split.
	partialTileTime    = 1190
	coldPartialTime    = 910
	partialElementTime = 0.153
	firstSplitTime     = 253
	splitTime          = 59.2
	// A joined plan has a time for its second kernel, and more if the caches are cold.
	// It also has one for each element of a tile, and one for each sum in its scratch.
	joinTime        = 4000
	coldJoinTime    = 1200
	joinElementTime = 0.043
	joinSumTime     = 0.0017
	// fillTime is for each row of the first stage, and groupTime for starting blocks that share loads.
	fillTime  = 2.56
	groupTime = 204
	// coldOverlapTime is for fetching the overlapped epilogue's longer code from DRAM.
	coldOverlapTime = 963
	// Padding has a time for its launch, and for each byte.
	padLaunchTime = 1300
	padByteTime   = 0.000674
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

// promotionTime returns what promoting a k-tile's sums costs for each column.
func (p wgmmaPlan) promotionTime() float64 {
	switch {
	case p.dtype != device.FP8:
		return 0
	case p.tile.columns > maxSeparateColumns:
		return packedPromotionTime
	case p.tile.rows == warpgroupRows:
		return lonePromotionTime
	}
	return turnTime
}

// kTileTime returns how long an SM takes for a k-tile, if the rest of the GPU keeps up.
func (gpu properties) kTileTime(p wgmmaPlan) float64 {
	columns := float64(p.tile.columns)
	multiplying := tensorTime * float64(p.tile.rows) * columns
	multiplying += p.promotionTime() * columns
	reading := sharedReadTime * float64(p.tile.rows/warpgroupRows) * (warpgroupRows + columns)
	receiving := receiveTime * float64(p.stageRows())
	var requesting, penalty float64
	for _, load := range p.operandLoads() {
		requesting += load.requested * (requestTime + extraRequestTime*load.crossing)
		penalty += load.requested * trafficPenalty
	}
	latency := float64(l2LoadLatency)
	if gpu.startsInDRAM(p.gemmShape) {
		latency = dramLoadLatency
	}
	waiting := latency / float64(pipelineStages(p.stageRows())-1)
	return overlap(smOverlap, multiplying, reading, receiving, requesting, waiting, loopTime) + penalty
}

// memoryTime returns how long L2 and DRAM take to deliver the operands.
func (gpu properties) memoryTime(p wgmmaPlan, waves float64) float64 {
	loads := p.operandLoads()
	l2 := 0.0
	for _, load := range loads {
		deliveries := 1 + (load.readers-1)/(1+(load.readers-1)/maxRedeliveries)
		l2 += float64(p.kTiles()) * load.rows * deliveries * l2Time
	}
	if !gpu.startsInDRAM(p.gemmShape) {
		return l2
	}
	// The tiles go along bands, each of which reads one part of the shorter side again and again.
	down, across := p.clusterGrid()
	shortBytes := float64(p.rowBytes()) * loads[flag(down > across)].rows
	bands := float64(countBands(min(down, across)))
	bytes := float64((p.m+p.n)*p.rowBytes()) + writeSlowdown*float64(p.outputBytes())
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
	case partialProducts:
		each = joinTime + joinElementTime*elements + joinSumTime*float64(p.partialProductSums())
		if gpu.startsInDRAM(p.gemmShape) {
			each += coldJoinTime
		}
		return each, 0
	case partialSums:
		each = partialTileTime + partialElementTime*elements
		if p.splits > 1 {
			each += firstSplitTime + splitTime*float64(p.splits-1)
		}
		if gpu.startsInDRAM(p.gemmShape) {
			each += coldPartialTime
		}
		return each, 0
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
		total += groupTime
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
	idleShare := 1 - float64(lastTiles*p.group.blocks()*p.splits)/float64(gpu.sms)

	multiplying := float64(ceilDiv(p.kTiles(), p.splits)) * gpu.kTileTime(p)
	eachEpilogue, lastEpilogue := gpu.epilogueTimes(p, occupancy)
	memory := gpu.memoryTime(p, float64(waves))
	if p.splits > 1 {
		memory *= 1 + splitSlowdown
	}
	fullWaves := overlap(gpuOverlap, float64(waves-1)*(multiplying+eachEpilogue), (1-lastShare)*memory)
	lastWave := overlap(gpuOverlap, multiplying*(1-idleSpeedup*idleShare), lastShare*memory)
	return p.startTime() + fullWaves + lastWave + eachEpilogue + lastEpilogue
}
