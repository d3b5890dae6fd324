// The naive C = A·Bᵀ: one thread per output element, and no shared memory.
#include "common.cuh"

template <typename T>
DEVICE void gemm_baseline(T* c, const T* a, const T* b, int m, int n, int k) {
  const int64_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const int64_t column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || column >= n) {
    return;
  }
  Accumulator<T> sum = 0;
  for (int i = 0; i < k; i++) {
    sum += Accumulator<T>(a[row * k + i]) * Accumulator<T>(b[column * k + i]);
  }
  c[row * n + column] = T(sum);
}

#define GEMM(name, T) \
  KERNEL gemm_baseline_##name(T* c, const T* a, const T* b, int m, int n, int k) { gemm_baseline(c, a, b, m, n, k); }
GEMM(f32, float)
GEMM(f64, double)
GEMM(bf16, bf16)
