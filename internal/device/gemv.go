package device

// GEMV is Y = A·X, where A is M × N and row-major.
type GEMV struct {
	M, N    int64
	Y, A, X Buffer
}

func (GEMV) Name() string { return "gemv" }
