package device

import "ridgeline/internal/lowp"

// Limits of a DispatchShape. A GPU thread block has one thread for each of a token's slots, and rows are numbered in 31 bits.
const (
	MaxExperts    = 4096
	MaxTopK       = 256
	MaxExpertRows = 1<<31 - 1
	// RowAlign divides the bytes of a row of every type, scales aside.
	RowAlign = 16
)

// Unrouted is the index of a slot that has no expert.
const Unrouted = ^uint32(0)

// A DispatchShape is the sizes and types of one MoE layer's dispatch and combine.
type DispatchShape struct {
	// Ranks divides Experts, and DP divides Ranks.
	Ranks, DP             int
	Experts, TopK, Hidden int
	// Tokens is the most that a rank holds.
	Tokens int
	// Capacity is the rows of each expert's buffer. With Tokens × DP, none can overflow.
	Capacity int
	// In is E4M3, BF16 or F16. Expert, the type of the experts' outputs, is F32, BF16 or F16. Out is BF16 or F16.
	In, Expert, Out DType
	// RowScales, if above 0, is how many f32 values go with each token, whatever its type.
	RowScales int
	// Batches is how many sets of inputs, each with an output, a rank holds at once.
	Batches int
}

// LocalExperts returns the number of experts that each rank owns.
func (s DispatchShape) LocalExperts() int { return s.Experts / s.Ranks }

// Owner returns the rank that owns an expert.
func (s DispatchShape) Owner(expert uint32) int { return int(expert) / s.LocalExperts() }

// Replicas is how many consecutive ranks hold the same tokens. Each of them gets the whole of combine's output.
func (s DispatchShape) Replicas() int { return s.Ranks / s.DP }

// Sends reports whether this rank, rather than one of its replicas, dispatches the token.
func (s DispatchShape) Sends(rank, token int) bool { return token%s.Replicas() == rank%s.Replicas() }

// TokenBytes returns the size of a row of the input, without its scales.
func (s DispatchShape) TokenBytes() int64 { return int64(s.Hidden) * s.In.Size() }

// Scales returns the number of f32 scales in a row of the input. By default only one-byte types have any.
func (s DispatchShape) Scales() int64 {
	if s.RowScales > 0 {
		return int64(s.RowScales)
	}
	if s.In.Size() > 1 {
		return 0
	}
	return (int64(s.Hidden) + lowp.FP8Block - 1) / lowp.FP8Block
}

// OutputBytes returns the size of a row of an expert's output.
func (s DispatchShape) OutputBytes() int64 { return int64(s.Hidden) * s.Expert.Size() }

// CombinedBytes returns the size of a row of combine's output.
func (s DispatchShape) CombinedBytes() int64 { return int64(s.Hidden) * s.Out.Size() }

// Gain returns the factor of the synthetic expert that replaces a real one. That expert makes each element of a row, in f32,
// (value × its scale, if it has one) × Gain, and rounds that to the Expert type.
func (s DispatchShape) Gain(expert int) float32 {
	return float32(s.Experts+expert) / float32(s.Experts)
}

// A Span is a tensor's place in a rank's memory.
type Span struct{ Offset, Bytes int64 }

// A Batch is one iteration's inputs and output.
type Batch struct {
	// Live is one u32: the number of valid rows in the other tensors.
	Live Span
	// Tokens and Scales have a row for each of DispatchShape.Tokens. So have Indices (u32) and Weights (f32), of TopK slots.
	Tokens, Scales, Indices, Weights Span
	// Combined[t] is the sum, from +0 and in the order of the routed slots, of weight × the expert's output.
	// Each product and each sum is rounded to f32, never fused, and the total is rounded to Out.
	Combined Span
}

// Tensors is the layout of a rank's memory. It is the same on every rank.
type Tensors struct {
	Batches []Batch
	// Counts has an i32 for each local expert. Each of the next three has Capacity rows for each.
	Counts                                    Span
	ExpertTokens, ExpertScales, ExpertOutputs Span
	// Bytes is where the last tensor ends. A backend keeps its own control words after it.
	Bytes int64
}

// Add makes room for one more tensor, which shares no cache line with another.
func (t *Tensors) Add(bytes int64) Span {
	const align = 256
	span := Span{Offset: t.Bytes, Bytes: bytes}
	t.Bytes += (bytes + align - 1) / align * align
	return span
}

// Tensors computes the layout of the layer's tensors.
func (s DispatchShape) Tensors() (t Tensors) {
	tokens := int64(s.Tokens)
	rows := int64(s.LocalExperts()) * int64(s.Capacity)
	for range s.Batches {
		t.Batches = append(t.Batches, Batch{
			Live:     t.Add(4),
			Tokens:   t.Add(tokens * s.TokenBytes()),
			Scales:   t.Add(tokens * s.Scales() * 4),
			Indices:  t.Add(tokens * int64(s.TopK) * 4),
			Weights:  t.Add(tokens * int64(s.TopK) * 4),
			Combined: t.Add(tokens * s.CombinedBytes()),
		})
	}
	t.Counts = t.Add(int64(s.LocalExperts()) * 4)
	t.ExpertTokens = t.Add(rows * s.TokenBytes())
	t.ExpertScales = t.Add(rows * s.Scales() * 4)
	t.ExpertOutputs = t.Add(rows * s.OutputBytes())
	return t
}
