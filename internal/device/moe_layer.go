package device

import (
	"fmt"

	"ridgeline/internal/lowp"
)

// MoEAlign divides a layer's hidden size and widths, so that MXFP8's blocks divide every row.
const MoEAlign = lowp.MXBlock

// MoERecipes are the recipes of a whole layer, in the order that tables show.
var MoERecipes = []Recipe{RecipeBF16, FP8Block, MXFP8}

// An MoEConfig is the sizes and choices of a whole MoE layer. It is the same on every rank.
type MoEConfig struct {
	// Ranks divides Experts. Expert e is on rank e / LocalExperts.
	Ranks, Experts, TopK int
	// Width is an expert's inner size. SharedWidth is that of the expert that every token visits, or 0 if there is none.
	Hidden, Width, SharedWidth int
	// Tokens is the most that a rank holds.
	Tokens int
	// ExpertRows is the most rows that the routes send to one expert, and RankRows to all the experts of one rank.
	// Both are at least 1. A backend sizes its scratch by them.
	ExpertRows, RankRows int
	// Recipe quantises the operands of every product, as in Grouped. Sums are kept in f32.
	Recipe Recipe
	Rule   lowp.ScaleRule
	// Backward adds the backward pass to each launch.
	Backward bool
}

// LocalExperts returns the number of experts that each rank owns.
func (c MoEConfig) LocalExperts() int { return c.Experts / c.Ranks }

// Check returns an error if no backend could run a layer of these sizes.
func (c MoEConfig) Check() error {
	switch {
	case min(c.Ranks, c.Experts, c.TopK, c.Hidden, c.Width) < 1:
		return fmt.Errorf("ranks, experts, top-k, hidden size and width must be at least 1, and they are %d, %d, %d, %d and %d",
			c.Ranks, c.Experts, c.TopK, c.Hidden, c.Width)
	case c.Experts > MaxExperts:
		return fmt.Errorf("a layer has at most %d experts, not %d", MaxExperts, c.Experts)
	case c.TopK > min(c.Experts, MaxTopK):
		return fmt.Errorf("top-k is %d, and can be at most %d", c.TopK, min(c.Experts, MaxTopK))
	case c.Experts%c.Ranks != 0:
		return fmt.Errorf("%d experts cannot be shared evenly among %d ranks", c.Experts, c.Ranks)
	case c.Hidden%MoEAlign != 0, c.Width%MoEAlign != 0, c.SharedWidth%MoEAlign != 0, c.SharedWidth < 0:
		return fmt.Errorf("the hidden size, the width and the shared width must be multiples of %d, and they are %d, %d and %d",
			MoEAlign, c.Hidden, c.Width, c.SharedWidth)
	}
	return nil
}

// An MoE is one rank's part of a whole MoE layer. Every matrix is row-major.
//
// An expert maps a token x to WOut · (up × silu(gate)), where up is the first half of WIn · x and gate is the second.
// Y[t] is the sum over t's slots of RoutingWeights × the output of the slot's expert, plus the shared expert's output.
// A backend may round any intermediate to bf16, and may apply a routing weight before or after the second product.
//
// Device.Bind takes a layer of one rank, and MoEDispatcher.BindMoE a layer of several.
// With a recipe that quantises, a launch uses the weights as the last Stages.CastWeights left them.
type MoE struct {
	MoEConfig
	Rank int
	// Live is how many tokens this rank holds, from 0 to Tokens.
	Live int
	// Indices (I32) and RoutingWeights (F32) are Live × TopK, and are read at each launch.
	// A token's experts are distinct. An index counts over all ranks, and -1 is a slot with no expert.
	Indices, RoutingWeights Buffer
	// X and Y are Live × Hidden, in bf16.
	X, Y Buffer
	// Routed has the rank's LocalExperts. Shared has one of SharedWidth, or nil buffers. Every rank has the same shared expert.
	Routed, Shared Weights

	// The rest are nil without Backward. DY is an input. Each gradient has the shape and type of its tensor, and is overwritten.
	// It is zero for an empty expert and for a slot with no expert. DShared sums over this rank's tokens alone.
	DY, DX, DRoutingWeights Buffer
	DRouted, DShared        Weights
}

// Weights are those of some experts, in bf16. In is experts × 2·width × Hidden, and Out is experts × Hidden × width.
type Weights struct{ In, Out Buffer }

// Name returns the problem's name for Device.Supports, where its type is BF16.
func (p MoE) Name() string { return MoEProblemName(p.Recipe) }

// MoEProblemName is the name of every MoE with that recipe.
func MoEProblemName(recipe Recipe) string { return "moe-layer-" + string(recipe) }

// An MoEDispatcher is a Dispatcher that can run whole layers. The calls are PrepareMoE, Join, BindMoE, the kernel's, and Leave.
// Every process makes the same calls in the same order, so each launches the kernel and its stages equally often.
type MoEDispatcher interface {
	Dispatcher
	// Device returns the device of the local ranks. It allocates their buffers, and its Time times the kernel and its stages.
	// It lasts as long as the dispatcher.
	Device() (Device, error)
	// PrepareMoE is Prepare for a whole layer. It allocates what other ranks reach, and returns the keys for Join.
	PrepareMoE(MoEConfig) (keys []string, err error)
	// BindMoE takes a problem for each local rank. One launch of the kernel runs them all.
	BindMoE([]MoE) (*Kernel, error)
	// Wait returns once the launches have ended, with any *StallError or *OverflowError of theirs.
	Wait() error
}
