package cpu

import "ridgeline/internal/backend/cpu/simd"

// This file packs a grouped GEMM's operands into panels, the layout that the micro-kernel reads (see gemm_pack.go).
// A vector is a row or a column along which the product sums, and a word is one f32 or two bf16.

const (
	// stageDepth is how many words of each vector are converted at a time. They stay in L1 until they are packed.
	stageDepth = 128
	// stageStride is the distance between the stage buffer's rows. The padding puts them in different cache sets.
	stageStride = stageDepth + 16
)

// A panelPacker packs panels from bf16 or FP8. It converts a little at a time into 32-bit words in its stage buffer,
// and packs those as it would f32. Depths count words.
type panelPacker struct {
	layout[float32]
	conversions *simd.Conversions
	left, right groupView
	stage       []float32
}

func stageSize(tile simd.Tile[float32]) int {
	return roundUp(max(tile.Rows, tile.Columns), tile.Grain) * stageStride
}

func (s *panelPacker) packLeft(panel []float32, vector, vectors, first, depth int) {
	if s.left.byColumn {
		s.packLeftColumns(panel, vector, vectors, first, depth)
	} else {
		s.packRows(&s.left, s.panelOfA, s.tile.Rows, panel, vector, vectors, first, depth)
	}
}

func (s *panelPacker) packRight(panel []float32, vector, vectors, first, depth int) {
	width := s.tile.Columns
	if !s.right.byColumn {
		s.packRows(&s.right, s.panelOfB, width, panel, vector, vectors, first, depth)
		return
	}
	// Columns already lie as a panel of B has them.
	s.pad(panel, width, vectors, depth)
	s.right.toWords(s.conversions, panel, width, vector, vectors, first, depth)
}

// packRows packs vectors that are rows of the matrix, straight from it if they need no conversion.
func (s *panelPacker) packRows(p *groupView, packFunc packFunc[float32], width int, panel []float32, vector, vectors, first, depth int) {
	if words, stride := p.asWords(vector, first); words != nil {
		packFunc(panel, words, stride, vectors, depth)
		return
	}
	for k := 0; k < depth; k += stageDepth {
		n := min(stageDepth, depth-k)
		p.toWords(s.conversions, s.stage, stageStride, vector, vectors, first+k, n)
		packFunc(panel[k*width:], s.stage, stageStride, vectors, n)
	}
}

// packLeftColumns packs left vectors that are columns of the matrix, by transposing each grain.
// A transpose takes whole grains of vectors, more than a tile may have, so it goes by way of a spare buffer.
func (s *panelPacker) packLeftColumns(panel []float32, vector, vectors, first, depth int) {
	height, grain := s.tile.Rows, s.tile.Grain
	stride := roundUp(height, grain)
	stage := s.stage[:stageDepth*stride]
	spare := s.stage[stageDepth*stride:][:grain*stride]
	for k := 0; k < depth; k += stageDepth {
		n := min(stageDepth, depth-k)
		if vectors < height || n%grain != 0 {
			clear(stage)
		}
		s.left.toWords(s.conversions, stage, stride, vector, vectors, first+k, n)
		for j := 0; j < n; j += grain {
			for i := 0; i < grain; i += s.transpose.Rows {
				s.transpose.Run(spare[i:], grain, stage[(j+i)*stride:], stride, stride)
			}
			copy(panel[(k+j)*height:][:grain*height], spare)
		}
	}
}
