package device

import "math"

// MaxSparse bounds a sparse matrix's rows, columns and entries, which are indexed in 32 bits.
const MaxSparse = math.MaxInt32 - 1<<16

// CSR is a sparse matrix on the host. Each row's columns increase.
type CSR struct {
	Rows, Cols int64
	RowStart   []int32 // Rows+1 offsets into Columns and Values
	Columns    []int32
	Values     []float64
}
