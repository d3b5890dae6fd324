// y = A·x, with A in compressed sparse rows.
#include "common.cuh"

constexpr int kThreads = 256, kEach = 8, kEntries = kThreads * kEach;

template <typename T>
struct Csr {
  const int* row_start;
  const int* columns;
  const T* values;
};

template <typename T>
DEVICE void spmv_baseline(T* y, Csr<T> a, const T* x, int rows) {
  const int64_t row = grid_thread();
  if (row >= rows) return;
  T sum = 0;
  for (int i = a.row_start[row]; i < a.row_start[row + 1]; i++) sum += a.values[i] * x[a.columns[i]];
  y[row] = sum;
}

// A Span is one block's entries: those of up to kThreads whole rows, or a piece of a row that is too long for that.
// It ends within kEntries of first_entry rounded down to a warp. spmv_plan.go cuts them.
struct alignas(16) Span {
  int first_entry, end_entry;
  int first_row;  // for a piece, its place among the partial sums
  int rows;       // 0 for a piece
};

// The padding keeps rows whose length is a multiple of 32 out of each other's banks.
DEVICE int padded(int i) { return i + (i >> 5); }

template <typename T>
DEVICE T strided_sum(const T* products, int first, int end, int stride) {
  T sum = 0;
#pragma unroll 4
  for (int i = first; i < end; i += stride) sum += products[padded(i)];
  return sum;
}

// All threads first multiply entries, coalesced and evenly shared whatever the rows are. Then teams add up the rows.
template <typename T>
DEVICE void spmv_spans(T* y, Csr<T> a, const T* x, const Span* spans, T* partial) {
  __shared__ T products[kEntries + kEntries / 32];
  const Span span = spans[blockIdx.x];
  const int base = span.first_entry & -kWarp, lane = threadIdx.x % kWarp;

  int columns[kEach];
  T terms[kEach];
#pragma unroll
  for (int i = 0; i < kEach; i++) {
    const int entry = base + i * kThreads + threadIdx.x;
    const bool ours = entry >= span.first_entry && entry < span.end_entry;
    columns[i] = ours ? __ldcs(a.columns + entry) : -1;
    terms[i] = ours ? __ldcs(a.values + entry) : T(0);
  }

  // As many lanes to a row as the block can spare, up to a warp.
  const int team_log2 = span.rows <= kThreads / kWarp ? 5 : __clz(span.rows - 1) - __clz(kThreads - 1);
  const int team = 1 << team_log2, member = lane & (team - 1), row = threadIdx.x >> team_log2;
  int first = 0, end = 0;
  if (row < span.rows) {
    first = a.row_start[span.first_row + row] - base;
    end = a.row_start[span.first_row + row + 1] - base;
  }

#pragma unroll
  for (int i = 0; i < kEach; i++) terms[i] *= columns[i] >= 0 ? __ldg(x + columns[i]) : T(0);

  if (span.rows == 0) {
    T sum = 0;
#pragma unroll
    for (int i = 0; i < kEach; i++) sum += terms[i];
    products[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= kWarp) return;
    for (int i = kWarp; i < kThreads; i += kWarp) sum += products[i + lane];
    sum = lane_sum(sum);
    if (lane == 0) partial[span.first_row] = sum;
    return;
  }

#pragma unroll
  for (int i = 0; i < kEach; i++) products[padded(i * kThreads + threadIdx.x)] = terms[i];
  __syncthreads();

  // A row that would keep its team for long gets the whole warp.
  const bool is_long = team < kWarp && end - first > 32 * team;
  T sum = lane_sum(strided_sum(products, first + member, is_long ? 0 : end, team), team);
  for (unsigned waiting = __ballot_sync(kAllLanes, is_long && member == 0); waiting; waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1;
    const int its_first = __shfl_sync(kAllLanes, first, owner), its_end = __shfl_sync(kAllLanes, end, owner);
    const T its_sum = lane_sum(strided_sum(products, its_first + lane, its_end, kWarp));
    if (lane == owner) sum = its_sum;
  }
  if (row < span.rows && member == 0) y[span.first_row + row] = sum;
}

// A CutRow is a row that was cut into pieces.
struct CutRow {
  int row, first_piece, end_piece;
};

// One warp adds up each cut row's pieces.
template <typename T>
DEVICE void spmv_join(T* y, const T* partial, const CutRow* cut_rows, int count) {
  if (grid_thread() / kWarp >= count) return;
  const CutRow cut = cut_rows[grid_thread() / kWarp];
  T sum = 0;
  for (int i = cut.first_piece + threadIdx.x % kWarp; i < cut.end_piece; i += kWarp) sum += partial[i];
  sum = lane_sum(sum);
  if (threadIdx.x % kWarp == 0) y[cut.row] = sum;
}

#define SPMV(name, T)                                                                                                  \
  KERNEL spmv_baseline_##name(T* y, const int* starts, const int* columns, const T* values, const T* x, int rows) {    \
    spmv_baseline(y, {starts, columns, values}, x, rows);                                                              \
  }                                                                                                                    \
  KERNEL spmv_spans_##name(T* y, const int* starts, const int* columns, const T* values, const T* x, const Span* spans, \
                           T* partial) {                                                                               \
    spmv_spans(y, {starts, columns, values}, x, spans, partial);                                                       \
  }                                                                                                                    \
  KERNEL spmv_join_##name(T* y, const T* partial, const CutRow* cut_rows, int count) {                                 \
    spmv_join(y, partial, cut_rows, count);                                                                            \
  }
SPMV(f32, float)
SPMV(f64, double)
