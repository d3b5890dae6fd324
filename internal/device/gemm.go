package device

// GEMM is C = A·Bᵀ, as in a linear layer: A is M × K, B is N × K and C is M × N, all row-major and of one type.
// bf16 accumulates in f32, and f32 never uses TF32.
type GEMM struct {
	M, N, K int64
	C, A, B Buffer
}

func (GEMM) Name() string { return "gemm" }
