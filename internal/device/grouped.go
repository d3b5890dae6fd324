package device

import "ridgeline/internal/lowp"

// Grouped is a grouped GEMM: the matrix products of a layer of experts, with one group of rows and one weight matrix for each expert.
// Every matrix is row-major bf16, and sums are kept in f32.
//
// Group g has the rows of A, Y, DY and DA from Offsets[g-1] (0 for the first) up to Offsets[g]. Groups may be empty, and
// need no alignment. Rows past the last offset are never read, and are zero in Y and DA. An empty group's DW is zero.
type Grouped struct {
	M, N, K, G int64
	Recipe     Recipe
	// Rule applies to MXFP8, and RCeil also makes FP8Block's scales powers of two. Empty means Floor.
	Rule lowp.ScaleRule
	// Offsets has the end row of each of the G groups, as I32. They never decrease, and are at most M.
	// Our kernels read them at each launch.
	Offsets Buffer
	// A is M × K, W is G × N × K and Y is M × N.
	A, W, Y Buffer
	// DY, DA and DW have the shapes of Y, A and W. They are nil when only the forward product is wanted.
	DY, DA, DW Buffer
}

// Name returns the problem's name for Device.Supports, which is asked with the type BF16.
func (p Grouped) Name() string { return "grouped-" + string(p.Recipe) }

// Products lists the products that one launch computes.
func (p Grouped) Products() []Product {
	if p.DY == nil {
		return []Product{Forward}
	}
	return []Product{Forward, InputGradient, WeightGradient}
}

// A Recipe is a scheme for quantising operands. Each is quantised along the dimension that its product sums over.
type Recipe string

const (
	RecipeBF16 Recipe = "bf16"
	MXFP8      Recipe = "mxfp8"
	FP8Rowwise Recipe = "fp8-rowwise"
	FP8Block   Recipe = "fp8-block"
)

// Recipes is in the order that tables show.
var Recipes = []Recipe{RecipeBF16, MXFP8, FP8Rowwise, FP8Block}

// A Product is one of a layer's three GEMMs.
// Its element (i, j) in a group is the dot product of vector i of its left operand and vector j of its right.
type Product int

const (
	// Forward is Y: rows of A by rows of W, along K.
	Forward Product = iota
	// InputGradient is DA: rows of DY by columns of W, along N.
	InputGradient
	// WeightGradient is DW: columns of DY by columns of A, along the group's rows. Blocks count from the group's first row.
	WeightGradient
)

// A Vector identifies a row or column of an operand, along which a product sums. Index counts within the group.
type Vector struct {
	Product      Product
	Right        bool
	Group, Index int64
}

// The ways to multiply MXFP8.
const (
	// Native has tensor cores apply the blocks' scales, which Blackwell's can.
	Native = "native"
	// Folded moves each block's scale into its elements, and uses FP8 tensor cores.
	Folded = "folded"
	// Decoded multiplies the exact values in bf16.
	Decoded = "decoded"
)

// Stages are the parts of a launch, which can be timed apart. Any of its fields may be nil.
type Stages struct {
	// Casts quantises every operand. Products multiplies what the last Casts left, and is only for timing.
	Casts, Products func() error
	// CastWeights quantises the weights alone, for every product. It is a part of a Grouped's Casts, and no part of an MoE's launch.
	CastWeights func() error
	// For an MoE, Exchange runs only the dispatches and combines, and Products everything else.
	// Both are only for timing, after a launch.
	// An MoE of one rank needs neither.
	Exchange func() error
	// CastBytes is what Casts must move: each cast's input read once, and its output written once.
	CastBytes float64
	// Path returns how the last launch computed an MXFP8 product: Native, Folded or Decoded.
	// An MoE on a GPU has it for any recipe that it decodes.
	Path func(Product) (string, error)
	// Values gives a vector as the last Casts left it, each element times its scale, and whether it was folded.
	Values func(Vector) (values []float64, folded bool, err error)
}
