package cpu

import "ridgeline/internal/backend/cpu/simd"

const (
	// stageDepth keeps what is converted in L1 until it is packed.
	stageDepth = 128
	// stageStride keeps its rows in different cache sets.
	stageStride = stageDepth + 16
)

// A stager packs panels from bf16 or FP8. It turns a little at a time into words on its stage, and lays those out as f32 is.
// Depths count words.
type stager struct {
	layout[float32]
	narrow      *simd.Narrow
	left, right part
	stage       []float32
}

func stageSize(tile simd.Tile[float32]) int {
	return roundUp(max(tile.Rows, tile.Columns), tile.Grain) * stageStride
}

func (s *stager) packLeft(panel []float32, vector, vectors, first, depth int) {
	if s.left.byColumn {
		s.packLeftColumns(panel, vector, vectors, first, depth)
	} else {
		s.packRows(&s.left, s.panelOfA, s.tile.Rows, panel, vector, vectors, first, depth)
	}
}

func (s *stager) packRight(panel []float32, vector, vectors, first, depth int) {
	width := s.tile.Columns
	if !s.right.byColumn {
		s.packRows(&s.right, s.panelOfB, width, panel, vector, vectors, first, depth)
		return
	}
	// Columns already lie as a panel of B has them.
	s.pad(panel, width, vectors, depth)
	s.right.toWords(s.narrow, panel, width, vector, vectors, first, depth)
}

func (s *stager) packRows(p *part, layOut layOut[float32], width int, panel []float32, vector, vectors, first, depth int) {
	if words, stride := p.asWords(vector, first); words != nil {
		layOut(panel, words, stride, vectors, depth)
		return
	}
	for k := 0; k < depth; k += stageDepth {
		n := min(stageDepth, depth-k)
		p.toWords(s.narrow, s.stage, stageStride, vector, vectors, first+k, n)
		layOut(panel[k*width:], s.stage, stageStride, vectors, n)
	}
}

// packLeftColumns transposes each grain. That takes whole grains of vectors, more than a tile may have, so it goes by way of spare.
func (s *stager) packLeftColumns(panel []float32, vector, vectors, first, depth int) {
	height, grain := s.tile.Rows, s.tile.Grain
	stride := roundUp(height, grain)
	stage, spare := s.stage[:stageDepth*stride], s.stage[stageDepth*stride:][:grain*stride]
	for k := 0; k < depth; k += stageDepth {
		n := min(stageDepth, depth-k)
		if vectors < height || n%grain != 0 {
			clear(stage)
		}
		s.left.toWords(s.narrow, stage, stride, vector, vectors, first+k, n)
		for j := 0; j < n; j += grain {
			for i := 0; i < grain; i += s.transpose.Rows {
				s.transpose.Run(spare[i:], grain, stage[(j+i)*stride:], stride, stride)
			}
			copy(panel[(k+j)*height:][:grain*height], spare)
		}
	}
}
