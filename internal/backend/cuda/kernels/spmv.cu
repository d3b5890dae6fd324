// SpMV: y = A·x, with A in compressed sparse rows (CSR). The tuned kernel gives each block an equal share of the
// nonzero entries, whatever the rows' lengths. spmv_plan.go plans the shares.
#include "common.cuh"

constexpr int kThreads = 256;
constexpr int kEntriesPerThread = 8;
constexpr int kEntries = kThreads * kEntriesPerThread;

template <typename T>
struct Csr {
  const int* row_start;
  const int* columns;
  const T* values;
};

template <typename T>
DEVICE void spmv_baseline(T* y, Csr<T> a, const T* x, int rows) {
  const int64_t row = global_thread_id();
  if (row >= rows) {
    return;
  }
  T sum = 0;
  for (int i = a.row_start[row]; i < a.row_start[row + 1]; i++) {
    sum += a.values[i] * x[a.columns[i]];
  }
  y[row] = sum;
}

// A Span is one block's entries: those of up to kThreads whole rows, or a piece of a row that is too long for one
// block. It ends within kEntries of first_entry rounded down to a multiple of the warp size. The host plans the spans.
struct alignas(16) Span {
  int first_entry, end_entry;
  int first_row;  // for a piece, its place among the partial sums
  int rows;       // 0 for a piece
};

// padded maps an index into shared memory. The padding avoids bank conflicts among rows whose length is a multiple of
// 32.
DEVICE int padded(int i) { return i + (i >> 5); }

template <typename T>
DEVICE T strided_sum(const T* products, int first, int end, int stride) {
  T sum = 0;
#pragma unroll 4
  for (int i = first; i < end; i += stride) {
    sum += products[padded(i)];
  }
  return sum;
}

// spmv_spans computes one Span per block. All threads first multiply entries, coalesced and evenly balanced whatever
// the rows' lengths. Then a group of lanes sums each row.
template <typename T>
DEVICE void spmv_spans(T* y, Csr<T> a, const T* x, const Span* spans, T* partial) {
  __shared__ T products[kEntries + kEntries / 32];
  const Span span = spans[blockIdx.x];
  const int base = span.first_entry & -kWarpSize;
  const int lane = threadIdx.x % kWarpSize;

  int columns[kEntriesPerThread];
  T terms[kEntriesPerThread];
#pragma unroll
  for (int i = 0; i < kEntriesPerThread; i++) {
    const int entry = base + i * kThreads + threadIdx.x;
    const bool in_span = entry >= span.first_entry && entry < span.end_entry;
    columns[i] = in_span ? __ldcs(a.columns + entry) : -1;
    terms[i] = in_span ? __ldcs(a.values + entry) : T(0);
  }

  // Each row gets as many lanes as the block can spare, up to a warp.
  const int row_lanes_log2 = span.rows <= kThreads / kWarpSize ? 5 : __clz(span.rows - 1) - __clz(kThreads - 1);
  const int row_lanes = 1 << row_lanes_log2;
  const int row_lane = lane & (row_lanes - 1);
  const int row = threadIdx.x >> row_lanes_log2;
  int first = 0;
  int end = 0;
  if (row < span.rows) {
    first = a.row_start[span.first_row + row] - base;
    end = a.row_start[span.first_row + row + 1] - base;
  }

#pragma unroll
  for (int i = 0; i < kEntriesPerThread; i++) {
    terms[i] *= columns[i] >= 0 ? __ldg(x + columns[i]) : T(0);
  }

  // A piece of a long row is reduced by the whole block, to one partial sum.
  if (span.rows == 0) {
    T sum = 0;
#pragma unroll
    for (int i = 0; i < kEntriesPerThread; i++) {
      sum += terms[i];
    }
    products[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= kWarpSize) {
      return;
    }
    for (int i = kWarpSize; i < kThreads; i += kWarpSize) {
      sum += products[i + lane];
    }
    sum = warp_reduce_sum(sum);
    if (lane == 0) {
      partial[span.first_row] = sum;
    }
    return;
  }

#pragma unroll
  for (int i = 0; i < kEntriesPerThread; i++) {
    products[padded(i * kThreads + threadIdx.x)] = terms[i];
  }
  __syncthreads();

  // A row that is too long for its group of lanes is summed by the whole warp instead.
  const bool is_long = row_lanes < kWarpSize && end - first > 32 * row_lanes;
  T sum = warp_reduce_sum(strided_sum(products, first + row_lane, is_long ? 0 : end, row_lanes), row_lanes);
  for (unsigned long_rows = __ballot_sync(kFullWarpMask, is_long && row_lane == 0); long_rows;
       long_rows &= long_rows - 1) {
    const int owner = __ffs(long_rows) - 1;
    const int long_first = __shfl_sync(kFullWarpMask, first, owner);
    const int long_end = __shfl_sync(kFullWarpMask, end, owner);
    const T long_sum = warp_reduce_sum(strided_sum(products, long_first + lane, long_end, kWarpSize));
    if (lane == owner) {
      sum = long_sum;
    }
  }
  if (row < span.rows && row_lane == 0) {
    y[span.first_row + row] = sum;
  }
}

// A SplitRow is a row that is too long for one block, and the range of partial sums of its pieces.
struct SplitRow {
  int row, first_piece, end_piece;
};

// reduce_split_rows adds up each split row's partial sums, with one warp per row.
template <typename T>
DEVICE void reduce_split_rows(T* y, const T* partial, const SplitRow* split_rows, int count) {
  if (global_thread_id() / kWarpSize >= count) {
    return;
  }
  const SplitRow split = split_rows[global_thread_id() / kWarpSize];
  T sum = 0;
  for (int i = split.first_piece + threadIdx.x % kWarpSize; i < split.end_piece; i += kWarpSize) {
    sum += partial[i];
  }
  sum = warp_reduce_sum(sum);
  if (threadIdx.x % kWarpSize == 0) {
    y[split.row] = sum;
  }
}

#define SPMV(name, T)                                                                                               \
  KERNEL spmv_baseline_##name(T* y, const int* starts, const int* columns, const T* values, const T* x, int rows) { \
    spmv_baseline(y, {starts, columns, values}, x, rows);                                                           \
  }                                                                                                                 \
  KERNEL spmv_spans_##name(T* y, const int* starts, const int* columns, const T* values, const T* x,                \
                           const Span* spans, T* partial) {                                                         \
    spmv_spans(y, {starts, columns, values}, x, spans, partial);                                                    \
  }                                                                                                                 \
  KERNEL spmv_join_##name(T* y, const T* partial, const SplitRow* split_rows, int count) {                          \
    reduce_split_rows(y, partial, split_rows, count);                                                               \
  }
SPMV(f32, float)
SPMV(f64, double)
