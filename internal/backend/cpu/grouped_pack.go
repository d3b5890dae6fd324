package cpu

import "ridgeline/internal/backend/cpu/simd"

const (
	// stageDepth keeps what is widened in L1 until it is packed.
	stageDepth = 128
	// stageStride keeps its rows in different cache sets.
	stageStride = stageDepth + 16
)

// A widener packs panels from bf16 or FP8. It widens a little at a time to its stage, and lays that out as f32 is.
type widener struct {
	isa              *simd.ISA
	left, right      part
	stage            []float32
	layOutA, layOutB packer[float32]
}

func stageSize(tile simd.Tile[float32]) int {
	return roundUp(max(tile.Rows, tile.Columns), simd.TileGrain) * stageStride
}

func newWidener(isa *simd.ISA, stage []float32) widener {
	return widener{
		isa: isa, stage: stage,
		layOutA: packerOfA(isa.F32.Tile.Rows, stage, stageStride), layOutB: packerOfB(&isa.F32, stage, stageStride),
	}
}

func (w *widener) packLeft(panel []float32, vector, vectors, first, depth int) {
	if w.left.byColumn {
		w.packLeftColumns(panel, vector, vectors, first, depth)
	} else {
		w.packRows(&w.left, w.layOutA, w.isa.F32.Tile.Rows, panel, vector, vectors, first, depth)
	}
}

func (w *widener) packRight(panel []float32, vector, vectors, first, depth int) {
	width := w.isa.F32.Tile.Columns
	if !w.right.byColumn {
		w.packRows(&w.right, w.layOutB, width, panel, vector, vectors, first, depth)
		return
	}
	// Columns already lie as a panel of B has them.
	if vectors < width || depth%simd.TileGrain != 0 {
		clear(panel[:width*roundUp(depth, simd.TileGrain)])
	}
	w.right.widen(&w.isa.Narrow, panel, width, vector, vectors, first, depth)
}

func (w *widener) packRows(p *part, layOut packer[float32], width int, panel []float32, vector, vectors, first, depth int) {
	for k := 0; k < depth; k += stageDepth {
		n := min(stageDepth, depth-k)
		p.widen(&w.isa.Narrow, w.stage, stageStride, vector, vectors, first+k, n)
		layOut(panel[k*width:], 0, vectors, 0, n)
	}
}

// packLeftColumns transposes each grain. That takes whole grains of vectors, more than a tile has, so it goes by way of spare.
func (w *widener) packLeftColumns(panel []float32, vector, vectors, first, depth int) {
	const grain = simd.TileGrain
	height, transpose := w.isa.F32.Tile.Rows, w.isa.F32.Transpose
	stride := roundUp(height, grain)
	stage, spare := w.stage[:stageDepth*stride], w.stage[stageDepth*stride:][:grain*stride]
	for k := 0; k < depth; k += stageDepth {
		n := min(stageDepth, depth-k)
		if vectors < height || n%grain != 0 {
			clear(stage)
		}
		w.left.widen(&w.isa.Narrow, stage, stride, vector, vectors, first+k, n)
		for j := 0; j < n; j += grain {
			for i := 0; i < grain; i += transpose.Rows {
				transpose.Run(spare[i:], grain, stage[(j+i)*stride:], stride, stride)
			}
			copy(panel[(k+j)*height:][:grain*height], spare)
		}
	}
}
