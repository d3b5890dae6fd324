package cuda

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// A layerPlan is the choices for a whole MoE layer. Every rank of a job makes the same.
type layerPlan struct {
	device.MoEConfig
	format rowFormat
	// fused is set for Hopper's products, which apply their epilogues themselves.
	fused bool
	// gathers is set where the first product loads its rows from the tokens, so that nothing is dispatched.
	gathers bool
	// routedWidth and sharedWidth are the most rows in a fused product's tile.
	routedWidth, sharedWidth int64
}

func (gpu properties) planLayer(c device.MoEConfig) (layerPlan, error) {
	if err := c.Check(); err != nil {
		return layerPlan{}, err
	}
	if _, known := quantisers[c.Recipe]; !known {
		return layerPlan{}, device.Unsupportedf("a layer has no recipe %q: there are %v", c.Recipe, device.MoERecipes)
	}
	if c.Ranks == 1 {
		// Then no routes can overflow.
		c.RankRows = max(c.Tokens*c.TopK, 1)
	}
	if !fitsLayerKernels(c) {
		return layerPlan{}, device.Unsupportedf("the kernels count in 32 bits, and cannot take %d tokens with %d rows on a rank",
			c.Tokens, c.RankRows)
	}
	p := layerPlan{MoEConfig: c, fused: gpu.hopper()}
	p.format = rowFormat{recipe: c.Recipe, rule: c.Rule}
	p.format.codes = p.fused && p.format.quantises()
	if !p.fused {
		return p, nil
	}
	p.routedWidth = gpu.layerTileWidth(p, c.LocalExperts(), c.RankRows, c.ExpertRows, c.Width)
	p.sharedWidth = gpu.layerTileWidth(p, 1, c.Tokens, c.Tokens, c.SharedWidth)
	p.gathers = c.Ranks == 1 && !p.format.quantises() && gatherPays(c)
	return p, nil
}

// fitsLayerKernels reports whether every count of rows, threads and scales fits the kernels' integers.
func fitsLayerKernels(c device.MoEConfig) bool {
	side := float64(max(c.Hidden, 2*c.Width, 2*c.SharedWidth) + scaleBlock)
	slots := float64(c.Tokens) * float64(c.TopK)
	rows := 2*float64(c.RankRows) + slots
	threads := float64(c.Tokens) * side / laneElements
	scales := (max(float64(c.RankRows), slots)/scaleBlock + float64(c.LocalExperts())) * side
	return max(rows, slots*float64(c.Ranks), scales) < raggedRows && threads < math.MaxInt32
}

// gatherPays reports whether gathering in the first product's loads beats a copy of the rows. Gathering has no multicast, and
// takes an instruction for every four rows. That is hidden only while the product waits for the weights, with few rows an expert.
func gatherPays(c device.MoEConfig) bool {
	const maxMeanRows = 64
	return c.RankRows <= c.LocalExperts()*maxMeanRows
}

// These mirror the limits in kernels/layer_products_sm90a.cu.
const (
	maxFP8Width               = 192
	maxSwiGLUBackwardFP8Width = 160
	maxStagedBF16Rows         = 128
)

// layerTileWidth returns the most rows in a tile, for experts with so many rows in all and so many in the fullest.
// Any width is right for any routes. Narrower tiles leave room for more stages.
func (gpu properties) layerTileWidth(p layerPlan, experts, rows, fullest, expertWidth int) int64 {
	const minWidth = 64
	mean := ceilDiv(int64(rows), int64(experts))
	limit := int64(tileColumns)
	if p.format.codes {
		limit = maxFP8Width
		if mean < 2*maxFP8Width {
			// The widest tiles cost a stage, and would seldom save such an expert a part.
			limit = maxSwiGLUBackwardFP8Width
		}
	}
	// Three times the mean holds most experts whole.
	width := min(int64(fullest), max(3*mean, minWidth), limit)
	width = roundUp(max(width, 1), tileWidthStep)
	// Where half the GPU would be idle, narrower tiles cut each expert in parts.
	pairsAcross := min(ceilDiv(int64(expertWidth), tileRows), ceilDiv(int64(p.Hidden), clusterBlocks*tileRows))
	for width > minWidth && 2*int64(experts)*pairsAcross*ceilDiv(mean, width) <= gpu.residentClusters() {
		width -= tileWidthStep
	}
	return width
}

// layerStages returns how many stages a fused product holds beside its staged tile. See Storage in its kernel.
func layerStages(width int64, codes bool) int64 {
	const (
		roomBytes = 224 << 10
		maxStages = 16
	)
	stageBytes := (tileRows + width) * kTileBytes
	stagedRows := min(width, maxStagedBF16Rows)
	if codes {
		stagedRows = width
		stageBytes += width * wordBytes
	}
	return min((roomBytes-stagedRows*tileRows*bf16Bytes)/stageBytes, maxStages)
}

// variant names the code path.
func (p layerPlan) variant() string {
	if !p.fused {
		return fmt.Sprintf("mma-%dx%d-unfused", mmaRows, mmaColumns)
	}
	name := fmt.Sprintf("wgmma-fused-%dx%d", p.routedWidth, clusterBlocks*tileRows)
	if p.format.codes {
		return "fp8-" + name
	}
	if p.gathers {
		return name + "-gather"
	}
	return name
}

// An exchangeLayout is the arrays of a rank that other ranks reach. All but counts have a row for each of the experts' rows.
// With inter-node ranks, the rows to send follow those, and then the rows received.
type exchangeLayout struct {
	counts, weights           device.Span
	tokens, tokenScales       device.Span
	gradients, gradientScales device.Span
	// outputs has the experts' outputs, and later their inputs' gradients.
	outputs device.Span
	// weightGradients has a part of a routing weight's gradient for each block of an expert's width.
	weightGradients device.Span
}

// layOutExchange adds the arrays to a rank's memory.
func (p layerPlan) layOutExchange(memory *device.Tensors, hasInterNodeRanks bool) exchangeLayout {
	hidden := int64(p.Hidden)
	rows := int64(p.RankRows)
	if hasInterNodeRanks {
		rows = p.firstReceivedRow() + int64(p.RankRows)
	}
	l := exchangeLayout{
		counts:      memory.Add(int64(p.Ranks) * int64(p.Experts) * wordBytes),
		weights:     memory.Add(rows * wordBytes),
		tokenScales: memory.Add(rows * p.format.scaleBytes(hidden)),
	}
	if p.Backward {
		l.weightGradients = memory.Add(rows * ceilDiv(int64(p.Width), scaleBlock) * wordBytes)
	}
	valueBytes := rows * p.format.valueBytes(hidden)
	outputBytes := p.outputBytes(rows, int64(p.LocalExperts()), int64(p.Width))
	if p.Ranks == 1 {
		// One array serves for all three in turn, since one rank can fetch its tokens again.
		l.outputs = memory.Add(outputBytes)
		l.tokens = l.outputs
		l.gradients = l.outputs
		l.gradientScales = l.tokenScales
		return l
	}
	l.outputs = memory.Add(outputBytes)
	l.tokens = memory.Add(valueBytes)
	if p.Backward {
		l.gradients = memory.Add(valueBytes)
		l.gradientScales = memory.Add(l.tokenScales.Bytes)
	}
	return l
}

// outputBytes is the size of the array of some experts' outputs. Before those it may hold their tokens.
// Between the outputs and the tokens' gradients, it holds the casts from which down's gradient is made.
func (p layerPlan) outputBytes(rows, experts, width int64) int64 {
	hidden := int64(p.Hidden)
	bytes := rows * max(hidden*bf16Bytes, p.format.valueBytes(hidden))
	if p.Backward && p.format.quantises() {
		return max(bytes, p.format.columnsBytes(rows, experts, hidden+width))
	}
	return bytes
}

// firstReceivedRow is where the rows from inter-node ranks start, in each array of the exchangeLayout.
func (p layerPlan) firstReceivedRow() int64 { return int64(p.RankRows) + int64(p.Tokens)*int64(p.TopK) }
