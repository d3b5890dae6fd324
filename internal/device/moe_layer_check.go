package device

// An MoEChecker is a Device that can verify a whole layer, with simple code that shares nothing with the kernels.
type MoEChecker interface {
	// CheckMoE computes one rank's outputs from the inputs' definitions, in f32 or better and with no intermediate rounded to less.
	// It compares the rank's buffers with them, and has a result for each of MoE.Outputs, in that order.
	// Its own memory is one expert's at a time, and the references of Y, DX and DRoutingWeights.
	CheckMoE(MoECheck) ([]CheckedOutput, error)
}

// MoEInputs define the inputs of every rank, so that a checker needs no other rank's memory, and notices a change in its own.
// Tokens are numbered over all ranks.
type MoEInputs struct {
	// Rank r holds the tokens from Starts[r] up to Starts[r+1].
	Starts []int
	// Indices and RoutingWeights have TopK slots for each token.
	Indices        []int32
	RoutingWeights []float32
	// Element c of token t is X.At(t × Hidden + c) × ColumnScales[c]. The scales are powers of two. DY has none.
	X, DY        Normal
	ColumnScales []float32
	// In and Out are the weights of all the routed experts, one after another. Every Normal's Precision is BF16.
	In, Out, SharedIn, SharedOut Normal
}

// An MoECheck is a rank's problem after a launch, and what its inputs should be.
type MoECheck struct {
	MoE
	Inputs MoEInputs
	// Probes has, for each output, the indices of the elements of the reference to report. The host verifies the checker by them.
	Probes map[MoETensor][]int64
}

// An MoETensor names an output of a layer.
type MoETensor string

const (
	TensorY               MoETensor = "Y"
	TensorDX              MoETensor = "dX"
	TensorDRoutingWeights MoETensor = "dRoutingWeights"
	TensorDIn             MoETensor = "dW_in"
	TensorDOut            MoETensor = "dW_out"
	TensorDSharedIn       MoETensor = "shared dW_in"
	TensorDSharedOut      MoETensor = "shared dW_out"
)

// An MoEOutput is an output of a layer, as a matrix. A gradient of weights has the rows of one expert after another's.
type MoEOutput struct {
	Tensor        MoETensor
	Buffer        Buffer
	Rows, Columns int
}

// Outputs lists what a launch writes.
func (p MoE) Outputs() []MoEOutput {
	outputs := []MoEOutput{{TensorY, p.Y, p.Live, p.Hidden}}
	if !p.Backward {
		return outputs
	}
	outputs = append(outputs,
		MoEOutput{TensorDX, p.DX, p.Live, p.Hidden},
		MoEOutput{TensorDRoutingWeights, p.DRoutingWeights, p.Live, p.TopK},
		MoEOutput{TensorDIn, p.DRouted.In, p.LocalExperts() * 2 * p.Width, p.Hidden},
		MoEOutput{TensorDOut, p.DRouted.Out, p.LocalExperts() * p.Hidden, p.Width})
	if p.SharedWidth == 0 {
		return outputs
	}
	return append(outputs,
		MoEOutput{TensorDSharedIn, p.DShared.In, 2 * p.SharedWidth, p.Hidden},
		MoEOutput{TensorDSharedOut, p.DShared.Out, p.Hidden, p.SharedWidth})
}

// A CheckedOutput is the comparison of one output with its reference. The host decides what is within tolerance.
type CheckedOutput struct {
	Rows []CheckedRow
	// Probes has the reference's value at each of the output's probes.
	Probes []float64
}

// A CheckedRow compares one row with its reference. An element that is NaN or infinite makes ErrorSquares so too.
type CheckedRow struct {
	// The sums of (got - want)², of want² and of got × want.
	ErrorSquares, WantSquares, Products float32
	// The largest |got - want| and the largest |want|.
	MaxError, MaxWant float32
}
