// y = A·x, with A row-major.
#include "common.cuh"

constexpr int kThreads = 256;
constexpr int kRows = 4;   // for each team of threads, which share one load of x between them
constexpr int kSteps = 2;  // whose loads are all in flight before the first sum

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
// The code is short and has few branches, since a small product also waits for its instructions to come from memory.
template <typename T, typename P>
DEVICE void gemv_teams(T* out, const P* a, const P* x, int64_t m, int64_t row_packs, int team_log2, int slice) {
  const int team = 1 << team_log2, member = threadIdx.x & (team - 1);
  const int64_t first_row = (grid_thread() >> team_log2) * kRows, first_pack = int64_t(blockIdx.y) * slice;
  const int packs = min(row_packs - first_pack, int64_t(slice)), rows = min(m - first_row, int64_t(kRows));
  a += first_row * row_packs + first_pack, x += first_pack;

  T sum[kRows] = {};
#pragma unroll 1
  for (int j = member; j < packs; j += kSteps * team) {
    P entries[kSteps][kRows] = {}, weights[kSteps] = {};
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
      if (j + step * team >= packs) break;
#pragma unroll
      for (int r = 0; r < kRows; r++) {
        if (r < rows) entries[step][r] = load_once(a + r * row_packs + j + step * team);
      }
      weights[step] = x[j + step * team];
    }
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
#pragma unroll
      for (int r = 0; r < kRows; r++) {
#pragma unroll
        for (int i = 0; i < P::kCount; i++) sum[r] += entries[step][r].at[i] * weights[step].at[i];
      }
    }
  }

  // Each warp of a team leaves its sums, and then a member adds up each row's.
  __shared__ Pack<T, kRows> parts[kThreads];
#pragma unroll 1
  for (int distance = min(team, kWarp) / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (int r = 0; r < kRows; r++) sum[r] += __shfl_xor_sync(kAllLanes, sum[r], distance);
  }
  if (member % kWarp == 0) parts[threadIdx.x] = {sum[0], sum[1], sum[2], sum[3]};
  __syncthreads();
#pragma unroll 1
  for (int r = member; r < rows; r += team) {
    T total = 0;
#pragma unroll
    for (int part = 0; part < kThreads; part += kWarp) {
      if (part < team) total += parts[threadIdx.x - member + part].at[r];
    }
    out[blockIdx.y * m + first_row + r] = total;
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

#define TEAMS(name, T, Count)                                                                                                     \
  KERNEL __launch_bounds__(kThreads, 4)                                                                                           \
      name(T* out, const Pack<T, Count>* a, const Pack<T, Count>* x, int64_t m, int64_t row_packs, int team_log2, int slice) { \
    gemv_teams(out, a, x, m, row_packs, team_log2, slice);                                                                        \
  }
#define GEMV(name, T)                                                                                               \
  KERNEL gemv_baseline_##name(T* y, const T* a, const T* x, int64_t m, int64_t n) { gemv_baseline(y, a, x, m, n); } \
  TEAMS(gemv_packed_##name, T, 16 / sizeof(T))                                                                      \
  TEAMS(gemv_unaligned_##name, T, 1)                                                                                \
  KERNEL gemv_join_##name(T* y, const T* parts, int64_t m, int slices) { gemv_join(y, parts, m, slices); }
GEMV(f32, float)
GEMV(f64, double)
