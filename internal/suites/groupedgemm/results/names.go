package results

// Names in the suite's records. Package record has those that others use too.
const (
	// ParamOffsets has the groups' ends, comma-separated, where the split is SplitGiven.
	ParamOffsets = "offsets"

	SplitGiven = "given"

	// SQNR is against the unquantised product: Y's for fwd, and the least of the three for fwd_bwd. SQNRY is on both cases,
	// and SQNRDA and SQNRDW on fwd_bwd. bf16 has them too. An output with no error at all, such as one of zeros, has none.
	SQNR   = "sqnr_db"
	SQNRY  = "sqnr_y_db"
	SQNRDA = "sqnr_da_db"
	SQNRDW = "sqnr_dw_db"
	// TileError is the worst full 128 × 128 tile's error in norm, against the product of the decoded operands, or the worst
	// ragged tile's where none is full.
	TileError = "tile_rel_error"
	// GroupRowsMin and GroupRowsMax are the rows of the smallest and the largest group.
	GroupRowsMin = "group_rows_min"
	GroupRowsMax = "group_rows_max"

	// DetailPath is on mxfp8: "folded" or "decoded", or where the products differ, each one's, as in "folded,folded,decoded".
	DetailPath = "path"
)
