// C = A·Bᵀ on the tensor cores of any GPU from sm_80 on: f64, and the portable counterpart of gemm_sm90a.cu's bf16.
#include "mma_pipeline.cuh"

template <bool Aligned, typename T>
DEVICE void gemm_mma(T* c, const T* a, const T* b, int m, int n, int k) {
  const TileCoord tile = rasterize_tile(blockIdx.x, ceil_div(m, kRows), ceil_div(n, kColumns));
  TileLoader<T, kRows, Aligned> a_loader(a, tile.row * kRows, m, k);
  TileLoader<T, kColumns, Aligned> b_loader(b, tile.column * kColumns, n, k);
  Accumulator<T> sum[4][4][4] = {};
  mma_mainloop<T>(sum, a_loader, b_loader, k);

  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const int64_t row = tile.row * kRows + WarpFragments<T>::row() + i * 8 + lane / 4;
#pragma unroll
    for (int j = 0; j < 8; j++) {
      const int column = tile.column * kColumns + WarpFragments<T>::column() + j / 2 * 8 + lane % 4 * 2 + j % 2;
      if (row < m && column < n) {
        c[row * n + column] = T(sum[i / 2][j / 2][i % 2 * 2 + j % 2]);
      }
    }
  }
}

// The aligned kernels need k to be a multiple of a pack.
#define GEMM(name, T, aligned)                                                                            \
  KERNEL __launch_bounds__(kThreads) gemm_mma_##name(T* c, const T* a, const T* b, int m, int n, int k) { \
    gemm_mma<aligned>(c, a, b, m, n, k);                                                                  \
  }
GEMM(f64, double, true)
GEMM(bf16, bf16, true)
GEMM(unaligned_f64, double, false)
GEMM(unaligned_bf16, bf16, false)
