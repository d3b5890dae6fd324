// Hopper's quantisation of bf16 matrices to FP8 (e4m3), with scales along rows, whose length must be a multiple of 16.
// A block takes a range of rows, a few at a time, and reads each once. A thread keeps the same 16 columns, so it can
// also gather each column's largest magnitude (amax), which saves the kernels of cast_columns_sm90a.cu a pass.
#include "hopper/quantise.cuh"

constexpr int kSegment = 16;
constexpr int kMaxThreads = 1024;

// A Segment is one thread's 16 elements of a row.
struct Segment {
  Pack<uint32_t> halves[2] = {};

  DEVICE void load(const bf16* from) {
    const auto* packs = reinterpret_cast<const uint4*>(from);
    reinterpret_cast<uint4&>(halves[0]) = __ldg(packs);
    reinterpret_cast<uint4&>(halves[1]) = __ldg(packs + 1);
  }
  DEVICE uint32_t pair(int i) const { return halves[i / 4].at[i % 4]; }
  DEVICE float operator()(int i) const { return unpack_bf16(pair(i / 2), i % 2); }

  DEVICE uint32_t amax() const {
    uint32_t largest = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) {
      largest = __vmaxu2(largest, magnitudes(pair(i)));
    }
    return max_half(largest);
  }
};

// ColumnMaxima is the largest magnitude so far in each of a thread's columns.
struct ColumnMaxima {
  uint32_t pairs[8] = {};

  DEVICE void add(const Segment& segment) {
#pragma unroll
    for (int i = 0; i < 8; i++) {
      pairs[i] = __vmaxu2(pairs[i], magnitudes(segment.pair(i)));
    }
  }

  DEVICE void merge_into(uint16_t* column_amax) const {
    const auto clamped = [&](int i) { return __vminu2(pairs[i], kInfinityBits * 0x10001); };
#pragma unroll
    for (int i = 0; i < 8; i += 4) {
      asm volatile("red.global.max.noftz.v4.bf16x2 [%0], {%1, %2, %3, %4};" ::"l"(column_amax + 2 * i), "r"(clamped(i)),
                   "r"(clamped(i + 1)), "r"(clamped(i + 2)), "r"(clamped(i + 3))
                   : "memory");
    }
  }
};

// block_max replaces each value with its maximum over the block. Successive calls must alternate `buffer` between 0 and
// 1, and so need only one barrier each.
template <int Rows>
DEVICE void block_max(uint32_t (&values)[Rows], int buffer) {
  __shared__ uint32_t warp_maxima[2][Rows][kWarpSize];
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int r = 0; r < Rows; r++) {
    const uint32_t largest = __reduce_max_sync(kFullWarpMask, values[r]);
    if (lane == 0) {
      warp_maxima[buffer][r][threadIdx.x / kWarpSize] = largest;
    }
  }
  __syncthreads();
#pragma unroll
  for (int r = 0; r < Rows; r++) {
    values[r] = __reduce_max_sync(kFullWarpMask, lane < blockDim.x / kWarpSize ? warp_maxima[buffer][r][lane] : 0);
  }
}

// write_segment quantises a segment, and stores it if it is in bounds. The whole warp must call it.
template <Recipe R>
DEVICE void write_segment(const CastArgs& args, const Segment& segment, uint32_t row_amax, int row, int column,
                          bool in_bounds) {
  Codes codes;
  if constexpr (R == Recipe::kBlock) {
    const BlockScaling scaling =
        block_scaling(warp_reduce_max(segment.amax(), 1, kFP8TileDepth / kSegment), args.round_up);
    codes = encode(segment, scaling.multiplier);
    if (in_bounds && column % kFP8TileDepth == 0) {
      static_cast<float*>(args.scales)[column / kFP8TileDepth * args.groups.rows + row] = scaling.scale;
    }
  } else {
    const int scale = vector_scale_for<R>(row_amax, args.round_up);
    if constexpr (R == Recipe::kRowwise) {
      codes = encode(segment, inverse_scale(scale));
    } else {
      codes = encode_folded(segment, warp_reduce_max(segment.amax(), 1, 2), row_amax, args.round_up, args.unfoldable);
    }
    if (in_bounds && column == 0) {
      static_cast<uint16_t*>(args.scales)[row] = scale_to_bf16(scale);
    }
  }
  if (in_bounds) {
    *reinterpret_cast<Codes*>(args.codes + int64_t(row) * args.columns + column) = codes;
  }
}

// cast_short_rows casts the rows [first, last) of one group. It needs a thread for every segment of a row. With
// Gathers, it also merges the columns' largest magnitudes into args.column_amax.
template <Recipe R, bool Gathers>
DEVICE void cast_short_rows(const CastArgs& args, int group, int first, int last, int& buffer) {
  constexpr int kRows = Gathers ? 3 : 4;
  const int column = threadIdx.x * kSegment;
  ColumnMaxima maxima;
  for (int row = first; row < last; row += kRows) {
    Segment segments[kRows];
    uint32_t amax[kRows];
#pragma unroll
    for (int r = 0; r < kRows; r++) {
      if (column < args.columns && row + r < last) {
        segments[r].load(args.from + int64_t(row + r) * args.columns + column);
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; r++) {
      amax[r] = segments[r].amax();
      if (Gathers) {
        maxima.add(segments[r]);
      }
    }
    if (R != Recipe::kBlock) {
      block_max(amax, buffer);
    }
#pragma unroll
    for (int r = 0; r < kRows; r++) {
      write_segment<R>(args, segments[r], amax[r], row + r, column, column < args.columns && row + r < last);
    }
    buffer ^= 1;
  }
  if (Gathers && column < args.columns) {
    maxima.merge_into(args.column_amax + group * args.columns + column);
  }
}

// cast_long_rows casts rows of any length. It reads each twice, first for its maximum and then, from the caches, to
// quantise it.
template <Recipe R>
DEVICE void cast_long_rows(const CastArgs& args, int group, int first, int last, int& buffer) {
  for (int row = first; row < last; row++) {
    uint32_t amax[1] = {};
    for (int pass = 0; pass < 2; pass++) {
      for (int start = 0; start < args.columns; start += blockDim.x * kSegment) {
        const int column = start + threadIdx.x * kSegment;
        Segment segment;
        if (column < args.columns) {
          segment.load(args.from + int64_t(row) * args.columns + column);
        }
        if (pass == 1) {
          write_segment<R>(args, segment, amax[0], row, column, column < args.columns);
        } else {
          amax[0] = max(amax[0], segment.amax());
          if (args.column_amax && column < args.columns) {
            ColumnMaxima maxima;
            maxima.add(segment);
            maxima.merge_into(args.column_amax + group * args.columns + column);
          }
        }
      }
      if (pass == 0) {
        block_max(amax, buffer);
      }
    }
    buffer ^= 1;
  }
}

// cast_rows divides the rows evenly among the blocks, and calls CastRange for each group's part of this block's rows.
template <void CastRange(const CastArgs&, int, int, int, int&)>
DEVICE void cast_rows(const CastArgs& args) {
  const int64_t used = args.groups.end(args.groups.count - 1);
  const int end = used * (blockIdx.x + 1) / gridDim.x;
  int row = used * blockIdx.x / gridDim.x;
  int buffer = 0;
  const int first_group = args.groups.count_while([&](int g) { return args.groups.end(g) <= row; });
  for (int group = first_group; row < end; group++) {
    const int last = min(args.groups.end(group), end);
    if (row < last) {
      CastRange(args, group, row, last, buffer);
    }
    row = last;
  }
}

#define CAST_ROWS(name, recipe)                                                           \
  CAST_KERNEL(cast_rows_##name, (kMaxThreads), cast_rows<cast_short_rows<recipe, false>>) \
  CAST_KERNEL(cast_long_rows_##name, (kMaxThreads), cast_rows<cast_long_rows<recipe>>)
CAST_ROWS(rowwise, Recipe::kRowwise)
CAST_ROWS(folded, Recipe::kFoldedMX)
CAST_ROWS(block, Recipe::kBlock)
CAST_KERNEL(cast_gathering_rows_rowwise, (kMaxThreads), cast_rows<cast_short_rows<Recipe::kRowwise, true>>)
CAST_KERNEL(cast_gathering_rows_folded, (kMaxThreads), cast_rows<cast_short_rows<Recipe::kFoldedMX, true>>)
