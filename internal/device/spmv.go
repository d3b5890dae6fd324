package device

// SpMV is Y = A·X, where A is in compressed sparse rows. Rows may be empty, and so may the matrix.
// A row's columns never decrease.
type SpMV struct {
	Rows, Cols int64
	Y, X       Buffer
	// RowStart has Rows+1 offsets into Columns and Values. It and Columns are I32.
	RowStart, Columns, Values Buffer
	// HostRowStart is a copy of RowStart, for planning.
	HostRowStart []int32
}

func (SpMV) Name() string { return "spmv" }
