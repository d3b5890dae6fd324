// GEMV: y = A·x, with A row-major. gemv.go plans the launches. A "pack" is what a thread loads at once, up to 16 bytes.
#include "common.cuh"

constexpr int kThreads = 256;
// kRows is how many rows one group of threads multiplies. The rows share each load of x.
constexpr int kRows = 4;
// kSteps is how many steps along a row have their loads in flight together.
constexpr int kSteps = 2;

template <typename T>
DEVICE void gemv_baseline(T* y, const T* a, const T* x, int64_t m, int64_t n) {
  const int64_t row = global_thread_id();
  if (row >= m) {
    return;
  }
  T sum = 0;
  for (int64_t j = 0; j < n; j++) {
    sum += a[row * n + j] * x[j];
  }
  y[row] = sum;
}

// gemv_tiled gives kRows rows to each group of 2^group_log2 threads. Where there are too few rows to fill the GPU,
// blockIdx.y cuts them into slices of `slice` packs, and out has one y per slice.
// The code is short and has few branches, since a small product also waits for its instructions to be fetched.
template <typename T, typename P>
DEVICE void gemv_tiled(T* out, const P* a, const P* x, int64_t m, int64_t row_packs, int group_log2, int slice) {
  const int group_size = 1 << group_log2;
  const int group_lane = threadIdx.x & (group_size - 1);
  const int64_t first_row = (global_thread_id() >> group_log2) * kRows;
  const int64_t first_pack = int64_t(blockIdx.y) * slice;
  const int packs = min(row_packs - first_pack, int64_t(slice));
  const int rows = min(m - first_row, int64_t(kRows));
  a += first_row * row_packs + first_pack;
  x += first_pack;

  T sum[kRows] = {};
#pragma unroll 1
  for (int j = group_lane; j < packs; j += kSteps * group_size) {
    P a_packs[kSteps][kRows] = {};
    P x_packs[kSteps] = {};
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
      if (j + step * group_size >= packs) {
        break;
      }
#pragma unroll
      for (int r = 0; r < kRows; r++) {
        if (r < rows) {
          a_packs[step][r] = load_streaming(a + r * row_packs + j + step * group_size);
        }
      }
      x_packs[step] = x[j + step * group_size];
    }
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
#pragma unroll
      for (int r = 0; r < kRows; r++) {
#pragma unroll
        for (int i = 0; i < P::kCount; i++) {
          sum[r] += a_packs[step][r].at[i] * x_packs[step].at[i];
        }
      }
    }
  }

  // Each warp of a group writes its partial sums, and then one thread per row adds them up.
  __shared__ Pack<T, kRows> partials[kThreads];
#pragma unroll 1
  for (int distance = min(group_size, kWarpSize) / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (int r = 0; r < kRows; r++) {
      sum[r] += __shfl_xor_sync(kFullWarpMask, sum[r], distance);
    }
  }
  if (group_lane % kWarpSize == 0) {
    partials[threadIdx.x] = {sum[0], sum[1], sum[2], sum[3]};
  }
  __syncthreads();
#pragma unroll 1
  for (int r = group_lane; r < rows; r += group_size) {
    T total = 0;
#pragma unroll
    for (int part = 0; part < kThreads; part += kWarpSize) {
      if (part < group_size) {
        total += partials[threadIdx.x - group_lane + part].at[r];
      }
    }
    out[blockIdx.y * m + first_row + r] = total;
  }
}

// reduce_slices adds up each row's slices, with one warp per row.
template <typename T>
DEVICE void reduce_slices(T* y, const T* partials, int64_t m, int slices) {
  const int64_t row = global_thread_id() / kWarpSize;
  if (row >= m) {
    return;
  }
  T sum = 0;
  for (int s = threadIdx.x % kWarpSize; s < slices; s += kWarpSize) {
    sum += partials[s * m + row];
  }
  sum = warp_reduce_sum(sum);
  if (threadIdx.x % kWarpSize == 0) {
    y[row] = sum;
  }
}

#define GEMV_TILED(name, T, Count)                                                                                \
  KERNEL __launch_bounds__(kThreads, 4) name(T* out, const Pack<T, Count>* a, const Pack<T, Count>* x, int64_t m, \
                                             int64_t row_packs, int group_log2, int slice) {                      \
    gemv_tiled(out, a, x, m, row_packs, group_log2, slice);                                                       \
  }
#define GEMV(name, T)                                                                                               \
  KERNEL gemv_baseline_##name(T* y, const T* a, const T* x, int64_t m, int64_t n) { gemv_baseline(y, a, x, m, n); } \
  GEMV_TILED(gemv_packed_##name, T, 16 / sizeof(T))                                                                 \
  GEMV_TILED(gemv_unaligned_##name, T, 1)                                                                           \
  KERNEL gemv_join_##name(T* y, const T* partials, int64_t m, int slices) { reduce_slices(y, partials, m, slices); }
GEMV(f32, float)
GEMV(f64, double)
