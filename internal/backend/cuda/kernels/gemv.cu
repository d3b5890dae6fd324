// y = A·x, with A row-major.
#include "common.cuh"

constexpr int kThreads = 256;
constexpr int kRows = 4;  // for each team of threads, which share one load of x between them

template <typename T>
DEVICE void gemv_baseline(T* y, const T* a, const T* x, int64_t m, int64_t n) {
  const int64_t row = grid_thread();
  if (row >= m) return;
  T sum = 0;
  for (int64_t j = 0; j < n; j++) sum += a[row * n + j] * x[j];
  y[row] = sum;
}

// A team of 2^team_log2 threads takes kRows rows. Where there are too few rows to fill the card, blockIdx.y cuts them
// into slices of `slice` packs, and out has one y for each slice.
template <typename T, typename P>
DEVICE void gemv_teams(T* out, const T* a, const T* x, int64_t m, int64_t n, int team_log2, int64_t slice) {
  const int team = 1 << team_log2, member = threadIdx.x & (team - 1);
  const int64_t first_row = (grid_thread() >> team_log2) * kRows;
  const int64_t end = min(n / P::kCount, (blockIdx.y + 1) * slice);
  const P* rows[kRows];
#pragma unroll
  for (int r = 0; r < kRows; r++) rows[r] = reinterpret_cast<const P*>(a + min(first_row + r, m - 1) * n);

  T sum[kRows] = {};
#pragma unroll 2
  for (int64_t j = blockIdx.y * slice + member; j < end; j += team) {
    P entries[kRows];
#pragma unroll
    for (int r = 0; r < kRows; r++) entries[r] = load_once(rows[r] + j);
    const P weights = reinterpret_cast<const P*>(x)[j];
#pragma unroll
    for (int r = 0; r < kRows; r++) {
#pragma unroll
      for (int i = 0; i < P::kCount; i++) sum[r] += entries[r].at[i] * weights.at[i];
    }
  }

  __shared__ T warp_sums[kThreads / kWarp][kRows];
  const int warp = threadIdx.x / kWarp;
#pragma unroll
  for (int r = 0; r < kRows; r++) {
    sum[r] = lane_sum(sum[r], team);
    if (team > kWarp && threadIdx.x % kWarp == 0) warp_sums[warp][r] = sum[r];
  }
  if (team > kWarp) __syncthreads();
  if (member != 0) return;
#pragma unroll
  for (int r = 0; r < kRows; r++) {
    for (int w = 1; w < team / kWarp; w++) sum[r] += warp_sums[warp + w][r];
    if (first_row + r < m) out[blockIdx.y * m + first_row + r] = sum[r];
  }
}

// One warp adds up each row's slices.
template <typename T>
DEVICE void gemv_join(T* y, const T* parts, int64_t m, int slices) {
  const int64_t row = grid_thread() / kWarp;
  if (row >= m) return;
  T sum = 0;
  for (int s = threadIdx.x % kWarp; s < slices; s += kWarp) sum += parts[s * m + row];
  sum = lane_sum(sum);
  if (threadIdx.x % kWarp == 0) y[row] = sum;
}

#define GEMV(name, T)                                                                                                 \
  KERNEL gemv_baseline_##name(T* y, const T* a, const T* x, int64_t m, int64_t n) { gemv_baseline(y, a, x, m, n); }   \
  KERNEL gemv_packed_##name(T* out, const T* a, const T* x, int64_t m, int64_t n, int team_log2, int64_t slice) {     \
    gemv_teams<T, Pack<T>>(out, a, x, m, n, team_log2, slice);                                                        \
  }                                                                                                                   \
  KERNEL gemv_unaligned_##name(T* out, const T* a, const T* x, int64_t m, int64_t n, int team_log2, int64_t slice) { \
    gemv_teams<T, Pack<T, 1>>(out, a, x, m, n, team_log2, slice);                                                     \
  }                                                                                                                   \
  KERNEL gemv_join_##name(T* y, const T* parts, int64_t m, int slices) { gemv_join(y, parts, m, slices); }
GEMV(f32, float)
GEMV(f64, double)
