package record

// Names that the grouped-gemm suite writes, and the judge and reports read. docs/results.md defines each.
//
// A record is one recipe by one impl, on one shape. "tuned" has every recipe, and "vendor" only bf16. One that is ok also has
// TimeUS with its interval, Samples, Calls, FLOPs, GFLOPs, and Bytes and GBytes (each product's bf16 operands and result, once).
// Where the device has sensors it has their readings, and where the run measured the ceilings, PeakGFLOPs, PeakGBytes,
// RoofFraction, DetailBound and DetailRegime. DetailSettled is "no" if the time's interval stayed wider than 1%.
const (
	GroupedGEMM = "grouped-gemm"
	// The cases: Y alone, and Y with both gradients.
	Fwd    = "fwd"
	FwdBwd = "fwd_bwd"

	// Params of every record. A is m × k, with m the rows of all groups together, and W is groups × n × k.
	ParamM      = "m"
	ParamN      = "n"
	ParamK      = "k"
	ParamGroups = "groups"
	ParamRecipe = "recipe" // "bf16", "mxfp8", "fp8-rowwise" or "fp8-block"
	ParamSplit  = "split"  // "random", "even", "zipf", or SplitGiven
	// ParamSeed is the seed in decimal, where it chose the offsets: a random split of more than one group.
	ParamSeed = "seed"
	// ParamScale is "floor" or "rceil", on mxfp8 and fp8-block. With rceil, fp8-block's scales are powers of two.
	ParamScale = "scale"
	// ParamModel is the model that the shape comes from. A shape from --shape has none.
	ParamModel = "model"
	// ParamEP, ParamTokens and ParamProjection are on a shape that --ep derived. The projection is "up_gate", which
	// stands for each of those two as they have one shape, or "down".
	ParamEP         = "ep"
	ParamTokens     = "tokens"
	ParamProjection = "projection"

	// Speedup is the fastest bf16 path's time over this one's, from interleaved samples, with a _low and a _high.
	// BF16TimeUS is that path's median in those samples. Both are on every recipe but bf16, unless no bf16 path was right.
	// Tuned bf16 has SpeedupOverVendor instead, where the library ran.
	Speedup    = "speedup"
	BF16TimeUS = "bf16_time_us"
	// CastTimeUS is the casts alone, CastFraction that over TimeUS, and CastGBytes their bandwidth. ProductsTimeUS is the
	// products alone, on operands already cast. They are on every recipe but bf16.
	// Each is timed at its own clock, so the two need not add up to TimeUS.
	CastTimeUS     = "cast_time_us"
	CastFraction   = "cast_fraction"
	CastGBytes     = "cast_gbyte_s"
	ProductsTimeUS = "products_time_us"

	// Keys of Record.Details.
	DetailAgainst = "against" // the impl of the bf16 path that Speedup is over: "tuned" or "vendor"
	// DetailFullShape is on a record with LabelScaledDown: the "M,N,K,G" that it stands for.
	DetailFullShape = "full_shape"

	// LabelScaledDown marks a model's shape that was made smaller for a CPU. The params are the shape that ran.
	LabelScaledDown = "scaled-down"
	// LabelEmulated marks a recipe whose products ran in a wider format than its own: any on a CPU, and FP8 decoded to bf16.
	LabelEmulated = "emulated"
)
