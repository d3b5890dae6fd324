package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

// A tileCastArgument mirrors TileCast in kernels/layer_casts.cu.
type tileCastArgument struct {
	from, to                   rowsArgument
	tokenOfRow, offsets        uintptr
	groups, groupRows, columns int32
	matricesPerExpert          int32
}

// expertWeights are one of the two tensors of an expertSet's weights.
type expertWeights struct {
	values, gradient device.Buffer
	// An expert has so many matrices of rows × columns: two of up and gate, and one of down.
	halves, rows, columns int64
	// forward and backward are the weights as the two passes take them. Codes for the backward pass are transposed.
	forward, backward rowsArgument
}

// castWeights completes the description of some weights, and adds their casts if the recipe has any.
func (s *expertSet) castWeights(w expertWeights) expertWeights {
	format := s.plan.format
	w.forward = plainRows(addressOf(w.values), w.columns)
	w.backward = w.forward
	if !format.quantises() {
		return w
	}
	b := s.phase(castWeightsPhase, s.name+" weights' cast")
	matrices := s.count * w.halves
	slabs := matrices * ceilDiv(w.rows, scaleBlock)
	columnBlocks := ceilDiv(w.columns, scaleBlock)
	cast := func(kernel string, to rowsArgument) rowsArgument {
		b.launchTileCast(kernel, slabs, tileCastArgument{
			from:              plainRows(addressOf(w.values), w.columns),
			to:                to,
			groups:            int32(matrices),
			groupRows:         int32(w.rows),
			columns:           int32(w.columns),
			matricesPerExpert: int32(w.halves),
		})
		return to
	}
	w.forward = cast("cast_weights", s.allocateRows(matrices*w.rows, slabs, w.columns))
	switch {
	case s.plan.Backward && format.codes:
		transposes := s.allocateRows(s.count*w.columns, s.count*columnBlocks, w.halves*format.padded(w.rows))
		w.backward = cast("cast_weights_transposed", transposes)
	case s.plan.Backward:
		w.backward = cast("cast_weights_transposed", s.allocateRows(matrices*w.rows, 0, w.columns))
	}
	return w
}

func (b *builder) launchTileCast(kernel string, slabs int64, cast tileCastArgument) {
	g := grid{blocks: slabs * ceilDiv(int64(cast.columns), scaleBlock), threads: blockThreads}
	b.launch("layer_casts", kernel, b.dependent(g), unsafe.Pointer(&cast))
}

// maxSlabs is the most runs of 128 rows that so many experts' rows make, each expert starting a new one.
func maxSlabs(rows, experts int64) int64 { return rows/scaleBlock + experts }

func (s *expertSet) slabs() int64 { return maxSlabs(s.rows, s.count) }

// columnsBytes is the size of a cast of some experts' rows along their columns, without its scales.
func (f rowFormat) columnsBytes(rows, experts, columns int64) int64 {
	if f.codes {
		return maxSlabs(rows, experts) * columns * scaleBlock
	}
	return rows * columns * bf16Bytes
}

// columnsAt describes a cast of the experts' rows along their columns, whose values go to that address. It allocates the scales.
func (s *expertSet) columnsAt(values uintptr, columns int64) rowsArgument {
	format := s.plan.format
	if !format.codes {
		return format.rows(values, 0, columns)
	}
	cast := format.rows(values, s.allocate(s.slabs()*columns*wordBytes), scaleBlock)
	cast.scalePitch = 1
	return cast
}

// launchColumnsCast adds the cast of a weight gradient's operand.
func (s *expertSet) launchColumnsCast(b *builder, from rowSource, to rowsArgument, columns int64) {
	b.launchTileCast("cast_rows_transposed", s.slabs(), tileCastArgument{
		from:       from.rowsArgument,
		to:         to,
		tokenOfRow: from.tokenOfRow,
		offsets:    s.offsets,
		groups:     int32(s.count),
		columns:    int32(columns),
	})
}
