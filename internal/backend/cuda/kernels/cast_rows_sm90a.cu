// Casts along rows, whose length is a multiple of 16. A block takes a run of rows, a few at a time, and reads each once.
// A thread keeps to its 16 columns, so it can gather their largest magnitudes too, and spare the cast of columns a pass.
#include "hopper/quantise.cuh"

constexpr int kShare = 16, kMostThreads = 1024;

// A Share is a thread's elements of one row.
struct Share {
  Pack<uint32_t> halves[2] = {};

  DEVICE void load(const bf16* from) {
    const auto* packs = reinterpret_cast<const uint4*>(from);
    reinterpret_cast<uint4&>(halves[0]) = __ldg(packs), reinterpret_cast<uint4&>(halves[1]) = __ldg(packs + 1);
  }
  DEVICE uint32_t pair(int i) const { return halves[i / 4].at[i % 4]; }
  DEVICE float operator()(int i) const { return half_of(pair(i / 2), i % 2); }

  DEVICE uint32_t amax() const {
    uint32_t most = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) most = __vmaxu2(most, magnitudes(pair(i)));
    return larger_half(most);
  }
};

struct ColumnMaxima {
  uint32_t pairs[8] = {};

  DEVICE void add(const Share& share) {
#pragma unroll
    for (int i = 0; i < 8; i++) pairs[i] = __vmaxu2(pairs[i], magnitudes(share.pair(i)));
  }

  DEVICE void merge_into(uint16_t* all) const {
    const auto finite = [&](int i) { return __vminu2(pairs[i], kInfinite * 0x10001); };
#pragma unroll
    for (int i = 0; i < 8; i += 4) {
      asm volatile("red.global.max.noftz.v4.bf16x2 [%0], {%1, %2, %3, %4};" ::"l"(all + 2 * i), "r"(finite(i)), "r"(finite(i + 1)),
                   "r"(finite(i + 2)), "r"(finite(i + 3))
                   : "memory");
    }
  }
};

// block_max leaves each of a thread's values the largest in the block. Calls alternate their turn, and so need one barrier each.
template <int Rows>
DEVICE void block_max(uint32_t (&values)[Rows], int turn) {
  __shared__ uint32_t of_warps[2][Rows][kWarp];
  const int lane = threadIdx.x % kWarp;
#pragma unroll
  for (int r = 0; r < Rows; r++) {
    const uint32_t most = __reduce_max_sync(kAllLanes, values[r]);
    if (lane == 0) of_warps[turn][r][threadIdx.x / kWarp] = most;
  }
  __syncthreads();
#pragma unroll
  for (int r = 0; r < Rows; r++) values[r] = __reduce_max_sync(kAllLanes, lane < blockDim.x / kWarp ? of_warps[turn][r][lane] : 0);
}

// write_share must be called by the whole warp. It stores only if the share is inside the matrix.
template <Recipe R>
DEVICE void write_share(const Cast& c, const Share& share, uint32_t row_amax, int row, int column, bool inside) {
  Codes codes;
  if constexpr (R == Recipe::kBlock) {
    const BlockScaling scaling = block_scaling(lane_max(share.amax(), 1, kSlabCodes / kShare), c.round_up);
    codes = encode(share, scaling.multiplier);
    if (inside && column % kSlabCodes == 0) static_cast<float*>(c.scales)[column / kSlabCodes * c.groups.rows + row] = scaling.scale;
  } else {
    const int scale = vector_scale_for<R>(row_amax, c.round_up);
    if constexpr (R == Recipe::kRowwise) {
      codes = encode(share, inverse_of(scale));
    } else {
      codes = encode_folded(share, lane_max(share.amax(), 1, 2), row_amax, c.round_up, c.unfoldable);
    }
    if (inside && column == 0) static_cast<uint16_t*>(c.scales)[row] = as_bf16(scale);
  }
  if (inside) *reinterpret_cast<Codes*>(c.codes + int64_t(row) * c.columns + column) = codes;
}

// cast_short_rows needs a thread for every share of a row.
template <Recipe R, bool Gathers>
DEVICE void cast_short_rows(const Cast& c, int group, int first, int last, int& turn) {
  constexpr int kRows = Gathers ? 3 : 4;
  const int column = threadIdx.x * kShare;
  ColumnMaxima maxima;
  for (int row = first; row < last; row += kRows, turn ^= 1) {
    Share shares[kRows];
    uint32_t amax[kRows];
#pragma unroll
    for (int r = 0; r < kRows; r++) {
      if (column < c.columns && row + r < last) shares[r].load(c.from + int64_t(row + r) * c.columns + column);
    }
#pragma unroll
    for (int r = 0; r < kRows; r++) {
      amax[r] = shares[r].amax();
      if (Gathers) maxima.add(shares[r]);
    }
    if (R != Recipe::kBlock) block_max(amax, turn);
#pragma unroll
    for (int r = 0; r < kRows; r++) write_share<R>(c, shares[r], amax[r], row + r, column, column < c.columns && row + r < last);
  }
  if (Gathers && column < c.columns) maxima.merge_into(c.column_amax + group * c.columns + column);
}

// cast_long_rows goes over each row twice, the second time from the caches.
template <Recipe R>
DEVICE void cast_long_rows(const Cast& c, int group, int first, int last, int& turn) {
  for (int row = first; row < last; row++, turn ^= 1) {
    uint32_t amax[1] = {};
    for (int pass = 0; pass < 2; pass++) {
      for (int start = 0; start < c.columns; start += blockDim.x * kShare) {
        const int column = start + threadIdx.x * kShare;
        Share share;
        if (column < c.columns) share.load(c.from + int64_t(row) * c.columns + column);
        if (pass == 1) {
          write_share<R>(c, share, amax[0], row, column, column < c.columns);
        } else if (amax[0] = max(amax[0], share.amax()); c.column_amax && column < c.columns) {
          ColumnMaxima maxima;
          maxima.add(share);
          maxima.merge_into(c.column_amax + group * c.columns + column);
        }
      }
      if (pass == 0) block_max(amax, turn);
    }
  }
}

template <void CastRun(const Cast&, int, int, int, int&)>
DEVICE void cast_rows(const Cast& c) {
  const int64_t used = c.groups.end(c.groups.count - 1);
  const int end = used * (blockIdx.x + 1) / gridDim.x;
  int row = used * blockIdx.x / gridDim.x, turn = 0;
  for (int group = c.groups.count_while([&](int g) { return c.groups.end(g) <= row; }); row < end; group++) {
    const int last = min(c.groups.end(group), end);
    if (row < last) CastRun(c, group, row, last, turn);
    row = last;
  }
}

#define CAST_ROWS(name, recipe)                                                                             \
  CAST_KERNEL(cast_rows_##name, (kMostThreads), cast_rows<cast_short_rows<recipe, false>>)                  \
  CAST_KERNEL(cast_long_rows_##name, (kMostThreads), cast_rows<cast_long_rows<recipe>>)
CAST_ROWS(rowwise, Recipe::kRowwise)
CAST_ROWS(folded, Recipe::kFoldedMX)
CAST_ROWS(block, Recipe::kBlock)
CAST_KERNEL(cast_gathering_rows_rowwise, (kMostThreads), cast_rows<cast_short_rows<Recipe::kRowwise, true>>)
CAST_KERNEL(cast_gathering_rows_folded, (kMostThreads), cast_rows<cast_short_rows<Recipe::kFoldedMX, true>>)
