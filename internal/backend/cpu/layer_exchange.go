package cpu

import (
	"fmt"

	"ridgeline/internal/backend/cpu/moe"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// An exchange is the dispatch and the combine of one pass, and the buffers that they work on.
type exchange struct {
	*moe.Rank
	// Dispatch reads these, and combine the last two. Each has a row for every token.
	tokens  []byte
	scales  []float32
	indices []int32
	weights []float32
	// Dispatch writes the first two, and combine reads the third. Each has Capacity rows for every expert.
	expertTokens  []byte
	expertScales  []float32
	expertOutputs matrixStack
	// combined is what combine writes.
	combined []uint16
}

func (l *layer) newExchange(r *moe.Rank) *exchange {
	at := func(s device.Span) []byte { return r.Tensors()[s.Offset:][:s.Bytes] }
	layout := r.DispatchShape.Tensors()
	batch := layout.Batches[0]
	view[uint32](at(batch.Live))[0] = uint32(l.Live)
	// Only the rows that are used take memory.
	rowBytes := r.TokenBytes() + 4*r.Scales() + r.OutputBytes()
	l.scratchBytes += int(layout.Counts.Offset) + l.RankRows*int(rowBytes)
	return &exchange{
		Rank:          r,
		tokens:        at(batch.Tokens),
		scales:        view[float32](at(batch.Scales)),
		indices:       view[int32](at(batch.Indices)),
		weights:       view[float32](at(batch.Weights)),
		expertTokens:  at(layout.ExpertTokens),
		expertScales:  view[float32](at(layout.ExpertScales)),
		expertOutputs: matrixStack{values: view[uint16](at(layout.ExpertOutputs)), width: l.Hidden, capacity: r.Capacity},
		combined:      view[uint16](at(batch.Combined)),
	}
}

// addExchange adds a dispatch or a combine.
func (l *layer) addExchange(e *exchange, op device.OpKind) {
	launch := func() error {
		err := e.Do(op, 0)
		// Among several ranks an overflow waits for Dispatcher.Wait, so that none is left waiting for this one.
		if err == nil && l.Ranks == 1 && op == device.Combine {
			return e.TakeError()
		}
		return err
	}
	l.kernels = append(l.kernels, layerKernel{launch: launch, exchanges: true})
}

// eachRow visits the rows that the last dispatch filled. place is a row's index in the exchange, and row its index without the gaps.
func (e *exchange) eachRow(visit func(place, row int)) {
	row := 0
	for expert, rows := range e.ValidRows() {
		for i := range rows {
			visit(expert*e.Capacity+i, row)
			row++
		}
	}
}

// addTokenCast quantises the tokens for their dispatch, so that each is cast once however many experts it has.
func (l *layer) addTokenCast(e *exchange, x matrixStack) {
	block := lowp.FP8Block
	scaling := func(amax lowp.BF16) lowp.Scaling { return lowp.BlockScaling(amax, l.Rule) }
	if l.Recipe == device.MXFP8 {
		block = lowp.MXBlock
		scaling = func(amax lowp.BF16) lowp.Scaling { return lowp.MXScale(amax, l.Rule).Scaling() }
	}
	blocks := int(e.Scales())
	quantiser := &l.isa.Conversions.ByRow
	l.add(l.launcher(l.split(l.Live, rowBand, func(lo, hi int) {
		var c castScratch
		for first := lo; first < hi; first += rowBand {
			amax := c.amax[:min(rowBand, hi-first)]
			for b := range blocks {
				at := first*x.width + b*block
				columns := min(block, x.width-b*block)
				clear(amax)
				quantiser.Amax(amax, x.values[at:], x.width, len(amax), columns)
				for i, a := range amax {
					s := scaling(lowp.BF16(a))
					c.multipliers[i] = s.Multiplier
					e.scales[(first+i)*blocks+b] = s.Scale
				}
				quantiser.Encode(e.tokens[at:], x.width, x.values[at:], x.width, len(amax), columns, c.multipliers[:])
			}
		}
	})))
}

// routedExperts are a rank's own experts. Their input and output are the buffers of the forward exchange.
type routedExperts struct {
	experts
	exchange *exchange
}

func (l *layer) newRoutedExperts(r *moe.Rank) *routedExperts {
	e := l.newExchange(r)
	routed := &routedExperts{experts: l.newExperts(l.Routed, l.LocalExperts(), l.Width, l.RankRows), exchange: e}
	routed.y = e.expertOutputs
	if !l.quantises() {
		routed.x = matrixStack{values: view[uint16](e.expertTokens), width: l.Hidden, capacity: e.Capacity}
		return routed
	}
	// The first product takes the codes. Only a backward pass decodes them into x, and only into the rows that are used.
	before := l.scratchBytes
	routed.x = l.scratchRows(l.LocalExperts()*e.Capacity, l.Hidden)
	routed.x.capacity = e.Capacity
	routed.dispatched = e
	l.scratchBytes = before
	if l.Backward {
		l.scratchBytes += l.RankRows * l.Hidden * sizeOf[uint16]()
	}
	return routed
}

// countRows turns the dispatch's counts into the products' offsets.
func (r *routedExperts) countRows() error {
	end := 0
	for expert, rows := range r.exchange.ValidRows() {
		end += rows
		r.offsets[expert] = int32(end)
	}
	if end > r.capacity {
		return fmt.Errorf("a rank was sent %d rows, and has room for %d", end, r.capacity)
	}
	return nil
}

// takeScales gives an operand the scales that came with its codes. Dispatch has them by row, and a product by block.
func (e *exchange) takeScales(s *groupedOperand, ends []int32) {
	blocks := int(e.Scales())
	for group := range ends {
		p := s.groupView(group, ends)
		for row := range p.vectors {
			for b, scale := range e.expertScales[(group*e.Capacity+row)*blocks:][:blocks] {
				p.scalesOf(row, b*s.block)[0] = scale
			}
		}
	}
}

// addBackward adds the experts' backward pass. Each dispatch orders an expert's rows in its own way,
// so the gradients are put in the forward pass's order as their routing weights are applied, and put back afterwards.
func (r *routedExperts) addBackward(l *layer, backward *exchange) {
	dy := l.scratchRows(r.capacity, l.Hidden)
	dx := l.scratchRows(r.capacity, l.Hidden)
	received := matrixStack{values: view[uint16](backward.expertTokens), width: l.Hidden}
	rowOfSlot := make([]int32, l.Ranks*l.Tokens*l.TopK)
	sum := l.weightedSum()
	l.addSerial(func() {
		r.exchange.eachRow(func(place, row int) { rowOfSlot[r.exchange.Origin(place)] = int32(row) })
		term := make([][]byte, 1)
		backward.eachRow(func(place, _ int) {
			slot := backward.Origin(place)
			routingWeight := backward.expertScales[place*l.TopK+slot%l.TopK:][:1]
			term[0] = device.Bytes(received.row(place))
			sum(device.Bytes(dy.row(int(rowOfSlot[slot]))), term, routingWeight, 0)
		})
	})
	if r.dispatched != nil {
		r.addDecode(l)
	}
	l.addExpertsBackward(&r.experts, dy, dx, l.DRouted)
	l.addSerial(func() {
		backward.eachRow(func(place, _ int) {
			copy(backward.expertOutputs.row(place), dx.row(int(rowOfSlot[backward.Origin(place)])))
		})
	})
}

// addDecode turns the dispatched codes back into bf16, from which the weights' gradient casts them along the tokens.
func (r *routedExperts) addDecode(l *layer) {
	conversions := &l.isa.Conversions
	values := make([]float32, l.Hidden)
	blocks := int(r.exchange.Scales())
	block := r.codes.block
	l.addSerial(func() {
		r.exchange.eachRow(func(place, _ int) {
			codes := r.exchange.expertTokens[place*l.Hidden:]
			scales := r.exchange.expertScales[place*blocks:]
			for first := 0; first < l.Hidden; first += block {
				conversions.ByRow.Decode(values[first:], 0, codes[first:], 0, 1, min(block, l.Hidden-first), scales[first/block:])
			}
			conversions.Round(r.x.row(place), 0, values, 0, 1, l.Hidden)
		})
	})
}

func (l *layer) weightedSum() simd.WeightedSum {
	return l.isa.WeightedSum(simd.SumTypes{From: device.BF16, To: device.BF16})
}
