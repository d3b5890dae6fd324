// Hopper's quantisation of bf16 matrices to FP8 (e4m3), by tiles of 128 × 128 elements per thread block. It has the
// transposing casts, which scale along columns and write the layout of hopper/k_tile_layout.cuh, and the block recipe's
// cast of weights, with one scale per tile. A k-tile is 128 elements along the GEMM's K dimension, here 128 rows.
// A thread holds 16 rows of 8 columns, and transposes them in its registers, so eight lanes cover a k-tile.
#include "hopper/quantise.cuh"

constexpr int kSide = 128;
constexpr int kThreads = 128;
constexpr int kPatchRows = 16;
constexpr int kPatchColumns = 8;
constexpr int kLanesAcross = 4;

// A Patch is one thread's 16 × 8 elements. It starts at (row, column), and `last` is the end of its group's rows.
struct Patch {
  int group;
  int k_tile;
  int row;
  int last;
  int column;
  bool starts_group;
  Pack<uint32_t> rows[kPatchRows] = {};

  // find locates this thread's patch. It returns false for a k-tile that no group uses.
  DEVICE bool find(const CastArgs& args) {
    const int column_tiles = (args.columns + kSide - 1) / kSide;
    const int lane = threadIdx.x % kWarpSize;
    const int per_group = (args.groups.rows / args.groups.count + kSide - 1) / kSide;
    const auto start = [&](int g) {
      return args.groups.offsets ? first_k_tile(g, args.groups.end(g - 1)) : g * per_group;
    };
    k_tile = blockIdx.x / column_tiles;
    if (args.groups.offsets) {
      group = args.groups.count_while([&](int g) { return start(g) <= k_tile; }) - 1;
    } else {
      group = k_tile / per_group;
    }
    const int top = args.groups.end(group - 1) + (k_tile - start(group)) * kSide;
    starts_group = k_tile == start(group);
    last = args.groups.end(group);
    row = top + lane / kLanesAcross * kPatchRows;
    const unsigned tile_column = blockIdx.x % column_tiles * kSide;
    const unsigned patch_in_row = threadIdx.x / kWarpSize * kLanesAcross + lane % kLanesAcross;
    column = tile_column + patch_in_row * kPatchColumns;
    return top < last;
  }

  DEVICE void load(const CastArgs& args) {
#pragma unroll
    for (int r = 0; r < kPatchRows; r++) {
      if (row + r < last && column < args.columns) {
        reinterpret_cast<uint4&>(rows[r]) =
            __ldg(reinterpret_cast<const uint4*>(args.from + int64_t(row + r) * args.columns + column));
      }
    }
  }

  // amax_pair returns the largest magnitudes of a pair of columns, over the rows of `lanes` lanes.
  DEVICE uint32_t amax_pair(int pair, int lanes) const {
    uint32_t largest = 0;
#pragma unroll
    for (int r = 0; r < kPatchRows; r++) {
      largest = __vmaxu2(largest, magnitudes(rows[r].at[pair]));
    }
    return warp_reduce_max(largest, kLanesAcross, lanes * kLanesAcross);
  }

  // tile_amax returns the largest magnitude in the block's tile. Every thread must call it.
  DEVICE uint32_t tile_amax() const {
    __shared__ uint32_t warp_maxima[kThreads / kWarpSize];
    uint32_t largest = 0;
#pragma unroll
    for (int pair = 0; pair < kPatchColumns / 2; pair++) {
      largest = __vmaxu2(largest, amax_pair(pair, 1));
    }
    warp_maxima[threadIdx.x / kWarpSize] = __reduce_max_sync(kFullWarpMask, max_half(largest));
    __syncthreads();
    return max(max(warp_maxima[0], warp_maxima[1]), max(warp_maxima[2], warp_maxima[3]));
  }
};

// cast_columns quantises along columns and transposes. The block recipe scales weights, which have no offsets, by whole
// tiles.
template <Recipe R>
DEVICE void cast_columns(const CastArgs& args) {
  Patch patch;
  if (!patch.find(args)) {
    return;
  }
  patch.load(args);
  const bool in_bounds = patch.column < args.columns;
  const bool in_top_row = threadIdx.x % kWarpSize < kLanesAcross;
  const bool tiled = R == Recipe::kBlock && !args.groups.offsets;
  const int vector = patch.group * args.columns + patch.column;
  const int output_vector = patch.k_tile * args.columns + patch.column;
  Pack<uint16_t> column_amax = {};
  if (R != Recipe::kBlock && in_bounds) {
    column_amax = *reinterpret_cast<const Pack<uint16_t>*>(args.column_amax + vector);
  }
  const uint32_t tile_max = tiled ? patch.tile_amax() : 0;
  uint32_t pair_max = 0;
#pragma unroll
  for (int i = 0; i < kPatchColumns; i++) {
    if (R != Recipe::kRowwise && i % 2 == 0) {
      pair_max = patch.amax_pair(i / 2, (R == Recipe::kBlock ? kFP8TileDepth : 32) / kPatchRows);
    }
    const uint32_t block_max = i % 2 ? pair_max >> 16 : pair_max & 0xffff;
    const auto element = [&](int r) { return unpack_bf16(patch.rows[r].at[i / 2], i % 2); };
    Codes codes;
    if constexpr (R == Recipe::kBlock) {
      const BlockScaling scaling = block_scaling(max(block_max, tile_max), args.round_up);
      codes = encode(element, scaling.multiplier);
      if (in_bounds && in_top_row) {
        static_cast<float*>(args.scales)[output_vector + i] = scaling.scale;
      }
    } else {
      const int scale = vector_scale_for<R>(column_amax.at[i], args.round_up);
      if constexpr (R == Recipe::kRowwise) {
        codes = encode(element, inverse_scale(scale));
      } else {
        codes = encode_folded(element, block_max, column_amax.at[i], args.round_up, args.unfoldable);
      }
      if (in_bounds && in_top_row && patch.starts_group) {
        static_cast<uint16_t*>(args.scales)[vector + i] = scale_to_bf16(scale);
      }
    }
    if (in_bounds) {
      Codes* destination = reinterpret_cast<Codes*>(args.codes + int64_t(output_vector + i) * kFP8TileDepth);
      destination[threadIdx.x % kWarpSize / kLanesAcross] = codes;
    }
  }
}

// cast_tiles quantises weights by tiles, without transposing. The scales are [expert][k-tile][row].
DEVICE void cast_tiles(const CastArgs& args) {
  Patch patch;
  if (!patch.find(args)) {
    return;
  }
  patch.load(args);
  const BlockScaling scaling = block_scaling(patch.tile_amax(), args.round_up);
  const int per_group = args.groups.rows / args.groups.count;
  const int k_tiles = (args.columns + kSide - 1) / kSide;
#pragma unroll
  for (int r = 0; r < kPatchRows; r++) {
    if (patch.row + r >= patch.last || patch.column >= args.columns) {
      continue;
    }
    Pack<uint16_t, 4> codes;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const float low = unpack_bf16(patch.rows[r].at[i], 0) * scaling.multiplier;
      const float high = unpack_bf16(patch.rows[r].at[i], 1) * scaling.multiplier;
      codes.at[i] = to_e4m3x2(low, high);
    }
    *reinterpret_cast<Pack<uint16_t, 4>*>(args.codes + int64_t(patch.row + r) * args.columns + patch.column) = codes;
    if (patch.column % kSide == 0) {
      const int scale_row = patch.group * k_tiles + patch.column / kSide;
      static_cast<float*>(args.scales)[scale_row * per_group + patch.row + r - patch.group * per_group] = scaling.scale;
    }
  }
}

CAST_KERNEL(cast_columns_rowwise, (kThreads, 5), cast_columns<Recipe::kRowwise>)
CAST_KERNEL(cast_columns_folded, (kThreads, 4), cast_columns<Recipe::kFoldedMX>)
CAST_KERNEL(cast_columns_block, (kThreads, 4), cast_columns<Recipe::kBlock>)
CAST_KERNEL(cast_rows_tiled, (kThreads, 5), cast_tiles)
