// Casts that take 128 × 128 elements at a time: along columns, into slabs, and the block recipe's tiles of weights.
// A thread holds 16 rows of 8 columns and transposes them in its registers. Eight lanes, one above the other, make a slab.
#include "hopper/quantise.cuh"

constexpr int kSide = 128, kThreads = 128, kPatchRows = 16, kPatchColumns = 8, kLanesAcross = 4;

struct Patch {
  int group, slab, row, last, column;
  bool opens_group;
  Pack<uint32_t> rows[kPatchRows] = {};

  // find reports false for a slab that no group uses.
  DEVICE bool find(const Cast& c) {
    const int across = (c.columns + kSide - 1) / kSide, lane = threadIdx.x % kWarp;
    const int each = (c.groups.rows / c.groups.count + kSide - 1) / kSide;
    const auto start = [&](int g) { return c.groups.offsets ? first_slab(g, c.groups.end(g - 1)) : g * each; };
    slab = blockIdx.x / across;
    group = c.groups.offsets ? c.groups.count_while([&](int g) { return start(g) <= slab; }) - 1 : slab / each;
    const int top = c.groups.end(group - 1) + (slab - start(group)) * kSide;
    opens_group = slab == start(group), last = c.groups.end(group), row = top + lane / kLanesAcross * kPatchRows;
    column = blockIdx.x % across * kSide + (threadIdx.x / kWarp * kLanesAcross + lane % kLanesAcross) * kPatchColumns;
    return top < last;
  }

  DEVICE void load(const Cast& c) {
#pragma unroll
    for (int r = 0; r < kPatchRows; r++) {
      if (row + r < last && column < c.columns) {
        reinterpret_cast<uint4&>(rows[r]) = __ldg(reinterpret_cast<const uint4*>(c.from + int64_t(row + r) * c.columns + column));
      }
    }
  }

  // amax_pair is of two columns, over so many lanes' rows.
  DEVICE uint32_t amax_pair(int pair, int lanes) const {
    uint32_t most = 0;
#pragma unroll
    for (int r = 0; r < kPatchRows; r++) most = __vmaxu2(most, magnitudes(rows[r].at[pair]));
    return lane_max(most, kLanesAcross, lanes * kLanesAcross);
  }

  DEVICE uint32_t tile_amax() const {
    __shared__ uint32_t of_warps[kThreads / kWarp];
    uint32_t most = 0;
#pragma unroll
    for (int pair = 0; pair < kPatchColumns / 2; pair++) most = __vmaxu2(most, amax_pair(pair, 1));
    of_warps[threadIdx.x / kWarp] = __reduce_max_sync(kAllLanes, larger_half(most));
    __syncthreads();
    return max(max(of_warps[0], of_warps[1]), max(of_warps[2], of_warps[3]));
  }
};

// The block recipe scales an expert's matrix, whose groups are even, by tiles.
template <Recipe R>
DEVICE void cast_columns(const Cast& c) {
  Patch p;
  if (!p.find(c)) return;
  p.load(c);
  const bool inside = p.column < c.columns, on_top = threadIdx.x % kWarp < kLanesAcross, tiled = R == Recipe::kBlock && !c.groups.offsets;
  const int vector = p.group * c.columns + p.column, in_slabs = p.slab * c.columns + p.column;
  Pack<uint16_t> whole = {};
  if (R != Recipe::kBlock && inside) whole = *reinterpret_cast<const Pack<uint16_t>*>(c.column_amax + vector);
  const uint32_t of_tile = tiled ? p.tile_amax() : 0;
  uint32_t of_pair = 0;
#pragma unroll
  for (int i = 0; i < kPatchColumns; i++) {
    if (R != Recipe::kRowwise && i % 2 == 0) of_pair = p.amax_pair(i / 2, (R == Recipe::kBlock ? kSlabCodes : 32) / kPatchRows);
    const uint32_t own = i % 2 ? of_pair >> 16 : of_pair & 0xffff;
    const auto element = [&](int r) { return half_of(p.rows[r].at[i / 2], i % 2); };
    Codes codes;
    if constexpr (R == Recipe::kBlock) {
      const BlockScaling scaling = block_scaling(max(own, of_tile), c.round_up);
      codes = encode(element, scaling.multiplier);
      if (inside && on_top) static_cast<float*>(c.scales)[in_slabs + i] = scaling.scale;
    } else {
      const int scale = vector_scale_for<R>(whole.at[i], c.round_up);
      codes = R == Recipe::kRowwise ? encode(element, inverse_of(scale)) : encode_folded(element, own, whole.at[i], c.round_up, c.unfoldable);
      if (inside && on_top && p.opens_group) static_cast<uint16_t*>(c.scales)[vector + i] = as_bf16(scale);
    }
    if (inside) reinterpret_cast<Codes*>(c.codes + int64_t(in_slabs + i) * kSlabCodes)[threadIdx.x % kWarp / kLanesAcross] = codes;
  }
}

// cast_tiles leaves the experts' matrices in rows, with their scales as [expert][slab][row].
DEVICE void cast_tiles(const Cast& c) {
  Patch p;
  if (!p.find(c)) return;
  p.load(c);
  const BlockScaling scaling = block_scaling(p.tile_amax(), c.round_up);
  const int each = c.groups.rows / c.groups.count, slabs = (c.columns + kSide - 1) / kSide;
#pragma unroll
  for (int r = 0; r < kPatchRows; r++) {
    if (p.row + r >= p.last || p.column >= c.columns) continue;
    Pack<uint16_t, 4> codes;
#pragma unroll
    for (int i = 0; i < 4; i++) codes.at[i] = to_codes(half_of(p.rows[r].at[i], 0) * scaling.multiplier, half_of(p.rows[r].at[i], 1) * scaling.multiplier);
    *reinterpret_cast<Pack<uint16_t, 4>*>(c.codes + int64_t(p.row + r) * c.columns + p.column) = codes;
    if (p.column % kSide == 0) static_cast<float*>(c.scales)[(p.group * slabs + p.column / kSide) * each + p.row + r - p.group * each] = scaling.scale;
  }
}

CAST_KERNEL(cast_columns_rowwise, (kThreads, 5), cast_columns<Recipe::kRowwise>)
CAST_KERNEL(cast_columns_folded, (kThreads, 4), cast_columns<Recipe::kFoldedMX>)
CAST_KERNEL(cast_columns_block, (kThreads, 4), cast_columns<Recipe::kBlock>)
CAST_KERNEL(cast_rows_tiled, (kThreads, 5), cast_tiles)
