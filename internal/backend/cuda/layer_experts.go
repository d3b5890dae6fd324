package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

// An expertSet is experts of one width and their rows: a rank's routed experts, or its shared one.
type expertSet struct {
	*layerRank
	name                       string
	count, rows, hidden, width int64
	// fullestRows is the most rows that one expert has, and tileWidth the most in a tile.
	fullestRows, tileWidth int64
	// offsets has the end of each expert's rows.
	offsets uintptr
	// rowWeights has the routing weights, and weightGradients their gradients' parts. The shared expert has neither.
	rowWeights, weightGradients uintptr
	in, out                     expertWeights

	// tokens and gradients are the rows of X and of DY, as the products take them.
	tokens, gradients rowsArgument
	// x and dy are the same rows at the best precision that this rank has, from which the weights' gradients are cast.
	x, dy rowSource
	// saved has up and gate, and then their gradients. It is 0 where nothing reads them.
	saved       uintptr
	activations rowsArgument
	// outputs has the rows of Y, and then those of DX.
	outputs uintptr
}

// A rowSource is the experts' rows, or the tokens that they are copies of.
type rowSource struct {
	rowsArgument
	// tokenOfRow is 0 if the rows are in their order.
	tokenOfRow uintptr
}

// routedExperts returns the rank's own experts, whose rows are in the exchangeLayout.
func (r *layerRank) routedExperts() *expertSet {
	p := r.problem
	s := &expertSet{
		layerRank:       r,
		name:            "routed",
		count:           int64(p.LocalExperts()),
		rows:            int64(r.plan.RankRows),
		hidden:          int64(p.Hidden),
		width:           int64(p.Width),
		fullestRows:     int64(p.ExpertRows),
		tileWidth:       r.plan.routedWidth,
		offsets:         r.routes.offsets,
		rowWeights:      r.routes.rowWeights,
		weightGradients: r.at(r.layout.weightGradients),
		outputs:         r.at(r.layout.outputs),
	}
	s.tokens = r.plan.format.rows(r.at(r.layout.tokens), r.at(r.layout.tokenScales), s.hidden)
	s.gradients = r.plan.format.rows(r.at(r.layout.gradients), r.at(r.layout.gradientScales), s.hidden)
	s.x = rowSource{rowsArgument: s.tokens}
	s.dy = rowSource{rowsArgument: s.gradients}
	if p.Ranks == 1 {
		s.takeFromTokens(r.routes.tokenOfRow)
	}
	s.prepare(p.Routed, p.DRouted)
	return s
}

// sharedExpert returns the expert that every token of the rank goes through.
func (r *layerRank) sharedExpert() *expertSet {
	p := r.problem
	s := &expertSet{
		layerRank:   r,
		name:        "shared",
		count:       1,
		rows:        max(int64(p.Live), 1),
		hidden:      int64(p.Hidden),
		width:       int64(p.SharedWidth),
		fullestRows: int64(p.Live),
		tileWidth:   r.plan.sharedWidth,
		offsets:     r.scratchFrom([]int32{int32(p.Live)}).address,
	}
	format := r.plan.format
	s.outputs = r.allocate(r.plan.outputBytes(s.rows, s.count, s.width))
	s.takeFromTokens(0)
	s.tokens = s.x.rowsArgument
	s.gradients = s.dy.rowsArgument
	if format.quantises() {
		// Each cast has been used by the time that the outputs, or the next cast, overwrite it.
		s.tokens = format.rows(s.outputs, r.allocate(s.rows*format.scaleBytes(s.hidden)), s.hidden)
		s.gradients = s.tokens
	}
	s.prepare(p.Shared, p.DShared)
	return s
}

// takeFromTokens makes the rank's own X and DY the sources of the rows.
func (s *expertSet) takeFromTokens(tokenOfRow uintptr) {
	s.x = rowSource{plainRows(addressOf(s.problem.X), s.hidden), tokenOfRow}
	if s.plan.Backward {
		s.dy = rowSource{plainRows(addressOf(s.problem.DY), s.hidden), tokenOfRow}
	}
}

// prepare allocates what lies between the products, and adds the weights' casts.
func (s *expertSet) prepare(weights, gradients device.Weights) {
	format := s.plan.format
	bytes := s.rows * format.valueBytes(s.width)
	if s.plan.Backward {
		// The weighted activations, in bf16, take the activations' place.
		bytes = max(bytes, s.rows*s.width*bf16Bytes)
	}
	if s.plan.Backward && format.quantises() {
		// So, after them, does a cast of the gradients of up and gate.
		bytes = max(bytes, format.columnsBytes(s.rows, s.count, 2*s.width))
	}
	s.activations = format.rows(s.allocate(bytes), s.allocate(s.rows*format.scaleBytes(s.width)), s.width)
	if s.plan.Backward || !s.plan.fused {
		s.saved = s.allocate(s.rows * 2 * s.width * bf16Bytes)
	}
	s.in = s.castWeights(expertWeights{values: weights.In, gradient: gradients.In, halves: 2, rows: s.width, columns: s.hidden})
	s.out = s.castWeights(expertWeights{values: weights.Out, gradient: gradients.Out, halves: 1, rows: s.hidden, columns: s.width})
}

func (s *expertSet) productsPhase(name string) *builder {
	return s.phase(productsPhase, s.name+" "+name)
}

// castShared casts the shared expert's rows, which no dispatch brings.
func (s *expertSet) castShared(tokens device.Buffer, to rowsArgument) {
	if s == s.shared && s.plan.format.quantises() {
		s.launchOverTokens(s.productsPhase("cast"), "dispatch", tokens, 0, unsafe.Pointer(&to))
	}
}

// forward adds the two products of the forward pass, each with its epilogue.
func (s *expertSet) forward() {
	s.castShared(s.problem.X, s.tokens)
	tokens := rowSource{rowsArgument: s.tokens}
	if s.plan.gathers {
		tokens = s.x
	}
	s.launchProduct(s.productsPhase("up and gate"), tokens, s.in, device.Forward,
		epilogueArgument{kind: swiGLU, out: s.activations, saved: s.saved})
	s.launchProduct(s.productsPhase("down"), rowSource{rowsArgument: s.activations}, s.out, device.Forward,
		epilogueArgument{kind: weigh, out: plainRows(s.outputs, s.hidden), weights: s.rowWeights})
}

// backward adds the four products of the backward pass. It needs only the saved up and gate. From those, its first epilogue
// computes the activations again, and the routing weight's gradient as their dot product with DY · WOut.
func (s *expertSet) backward() {
	format := s.plan.format
	s.castShared(s.problem.DY, s.gradients)
	weighted := plainRows(s.activations.values, s.width)
	savedGradients := plainRows(s.saved, 2*s.width)
	epilogue := epilogueArgument{
		kind:                swiGLUBackward,
		weights:             s.rowWeights,
		saved:               s.saved,
		weightedActivations: weighted.values,
		weightGradients:     s.weightGradients,
	}
	castGradients := savedGradients
	if format.quantises() {
		castGradients = s.allocateRows(s.rows, s.rows, 2*format.padded(s.width))
		epilogue.out = castGradients
	}
	s.launchProduct(s.productsPhase("down backward"), rowSource{rowsArgument: s.gradients}, s.out, device.InputGradient, epilogue)

	if format.quantises() {
		s.castAndMakeWeightGradients(weighted, savedGradients)
	} else {
		s.launchWeightGradient(s.productsPhase("down's gradient"), s.out, s.gradients, weighted)
		if s.x.tokenOfRow != 0 {
			s.dispatch(s.problem.X, s.tokens, false)
		}
		s.launchWeightGradient(s.productsPhase("up and gate's gradient"), s.in, savedGradients, s.tokens)
	}
	s.launchProduct(s.productsPhase("up and gate backward"), rowSource{rowsArgument: castGradients}, s.in, device.InputGradient,
		epilogueArgument{kind: weigh, out: plainRows(s.outputs, s.hidden)})
}

// castAndMakeWeightGradients adds both weights' gradients in a recipe that quantises.
// The casts go to arrays that nothing reads any more. Every rank has combined the outputs by now, since it has dispatched again.
func (s *expertSet) castAndMakeWeightGradients(weighted, savedGradients rowsArgument) {
	hiddenColumns := s.columnsAt(s.outputs, s.hidden)
	hiddenBytes := s.plan.format.columnsBytes(s.rows, s.count, s.hidden)
	activationColumns := s.columnsAt(s.outputs+uintptr(hiddenBytes), s.width)
	b := s.productsPhase("casts for down's gradient")
	s.launchColumnsCast(b, s.dy, hiddenColumns, s.hidden)
	s.launchColumnsCast(b, rowSource{rowsArgument: weighted}, activationColumns, s.width)
	s.launchWeightGradient(s.productsPhase("down's gradient"), s.out, hiddenColumns, activationColumns)

	savedColumns := s.columnsAt(weighted.values, 2*s.width)
	b = s.productsPhase("casts for up and gate's gradient")
	s.launchColumnsCast(b, rowSource{rowsArgument: savedGradients}, savedColumns, 2*s.width)
	s.launchColumnsCast(b, s.x, hiddenColumns, s.hidden)
	s.launchWeightGradient(s.productsPhase("up and gate's gradient"), s.in, savedColumns, hiddenColumns)
}

// allocateRows returns a matrix in the layer's format, with so many rows of scales.
func (s *expertSet) allocateRows(rows, scaleRows, columns int64) rowsArgument {
	format := s.plan.format
	return format.rows(s.allocate(rows*format.valueBytes(columns)), s.allocate(scaleRows*format.scaleBytes(columns)), columns)
}
