// The forward grouped GEMM in bf16 on Hopper, for groups with few rows.
//
// Tiles of 128 rows would be mostly padding there. So this kernel computes each group's transpose, W·Aᵀ. A tile is 64
// to 128 rows of the weights by as many of the group's rows as there are, rounded up to 16: each tile takes its own
// width from the family. The two blocks of a cluster share the group's rows.
//
// Only the GPU knows the offsets, so each block first counts the tiles and finds the widest. That decides how many
// stages fit, and whether the tiles of a last, partial wave are split along K.
#include "hopper/divisor.cuh"
#include "hopper/edge_maps.cuh"
#include "hopper/epilogue.cuh"
#include "hopper/ragged.cuh"
#include "hopper/split_sums.cuh"
#include "tile_order.cuh"

// Each block loads half of the shared rows, in one box. A box's height is fixed by its tensor map, so there is a map
// for each multiple of kWidthStep.
constexpr int kSharedRowsStep = kClusterBlocks * kWidthStep;
constexpr int kRowMaps = kTileColumns / kSharedRowsStep;

struct RowMaps {
  TensorMap at[kRowMaps];
};

// A TransposedPlan mirrors transposedArguments in grouped_hopper_transposed.go.
struct TransposedPlan {
  int groups, m, n, k;
  // weight_rows is a tile's rows of the weights, and column_pairs is how many pairs of such tiles cover N.
  int weight_rows, column_pairs;
  // max_width is the most of a group's rows in a tile. A longer group is cut into equal parts.
  Divisor max_width;
  // max_splits is the most clusters that may divide a tile's depth.
  int max_splits;
};

// A TileCount describes the tiles of all groups.
struct TileCount {
  int pairs, widest;
};

// TransposedGroupedGemm is the Gemm of mainloop.cuh for the tiles that one cluster sums whole.
struct TransposedGroupedGemm {
  static constexpr int kDepth = kSwizzleBytes / sizeof(bf16);
  static constexpr KOrder kOrder = kAlternating;
  struct Tile {
    // The tile has the rows [first, end) of the output, and weight_rows of its columns from `column` on.
    int group, first, end, column;
    int first_k_tile, k_tiles;
  };

  const TensorMap& y;
  // w is every expert's rows. Those of the group after the last lie outside it, and so read as zeros.
  const EdgeMaps& w;
  const RowMaps& a;
  const int* offsets;
  const TransposedPlan& plan;

  // The cluster's next pair of tiles is number `index`, counted from the first of `group`.
  int group = 0;
  int index = cluster_id();

  DEVICE void prefetch_tensor_maps() const {
    w.prefetch();
    y.prefetch();
    for (int i = 0; i < plan.max_width.value / kSharedRowsStep; i++) {
      a.at[i].prefetch();
    }
  }

  // group_start returns a group's first row. The rows after the last group count as one more, whose output is zero.
  DEVICE int group_start(int g) const {
    if (g > plan.groups) {
      return plan.m;
    }
    return g == 0 ? 0 : __ldg(offsets + g - 1);
  }

  DEVICE int count_parts(int rows) const { return plan.max_width.quotient(rows + plan.max_width.value - 1); }

  // count_tiles reads every offset. The whole warp must call it.
  DEVICE TileCount count_tiles() const {
    const int lane = threadIdx.x % kWarpSize;
    int parts = 0;
    int longest = 0;
#pragma unroll 4
    for (int g = 0; g <= plan.groups; g += kWarpSize) {
      const int rows = group_start(g + lane + 1) - group_start(g + lane);
      parts += count_parts(rows);
      longest = max(longest, rows);
    }
    parts = __reduce_add_sync(kFullWarpMask, parts);
    longest = __reduce_max_sync(kFullWarpMask, longest);
    return {parts * plan.column_pairs, min(longest, plan.max_width.value)};
  }

  // pairs_to_split returns the pairs of tiles in the last wave if they leave half of the clusters idle, or else 0.
  DEVICE int pairs_to_split(int pairs) const {
    if (plan.max_splits == 1) {
      return 0;
    }
    const int last_wave = pairs % cluster_count();
    return 2 * last_wave <= cluster_count() ? last_wave : 0;
  }

  // find_group advances to the group that holds `index`, and gives the tile all its rows. Each lane looks at one group,
  // since a cluster may pass over dozens between two of its tiles.
  DEVICE bool find_group(Tile& tile) {
    const int lane = threadIdx.x % kWarpSize;
    for (; group <= plan.groups; group += kWarpSize) {
      const int first = group_start(group + lane);
      const int end = group_start(group + lane + 1);
      const int pairs = count_parts(end - first) * plan.column_pairs;
      int pairs_so_far = pairs;
#pragma unroll
      for (int distance = 1; distance < kWarpSize; distance *= 2) {
        const int earlier = __shfl_up_sync(kFullWarpMask, pairs_so_far, distance);
        pairs_so_far += lane >= distance ? earlier : 0;
      }
      const int passed = __popc(__ballot_sync(kFullWarpMask, pairs_so_far <= index));
      if (passed < kWarpSize) {
        group += passed;
        index -= __shfl_sync(kFullWarpMask, pairs_so_far - pairs, passed);
        tile.group = group;
        tile.first = __shfl_sync(kFullWarpMask, first, passed);
        tile.end = __shfl_sync(kFullWarpMask, end, passed);
        return true;
      }
      index -= __shfl_sync(kFullWarpMask, pairs_so_far, kWarpSize - 1);
    }
    return false;
  }

  // cut narrows a tile to one of its group's parts. The parts are whole steps, and differ by at most one.
  static DEVICE void cut(Tile& tile, int part, int parts) {
    const int steps = ceil_div(tile.end - tile.first, kWidthStep);
    const int part_steps = steps / parts;
    const int longer_parts = steps % parts;
    tile.first += (part * part_steps + min(part, longer_parts)) * kWidthStep;
    tile.end = min(tile.first + (part_steps + (part < longer_parts)) * kWidthStep, tile.end);
  }

  DEVICE bool next(Tile& tile) {
    if (!find_group(tile)) {
      return false;
    }
    int column_pair = index;
    const int parts = count_parts(tile.end - tile.first);
    if (parts > 1) {
      const TileCoord place = rasterize_tile(index, parts, plan.column_pairs);
      cut(tile, place.row, parts);
      column_pair = place.column;
    }
    tile.column = (column_pair * kClusterBlocks + cluster_block_rank()) * plan.weight_rows;
    tile.first_k_tile = 0;
    tile.k_tiles = group == plan.groups ? 1 : ceil_div(plan.k, kDepth);
    index += cluster_count();
    return true;
  }

  DEVICE int width(const Tile& tile) const { return ceil_div(tile.end - tile.first, kWidthStep) * kWidthStep; }

  // loader has warp 0 load the weights, and warp 1 this block's half of the group's rows.
  DEVICE auto loader(const Tile& tile, int warp) const {
    const int box_steps = ceil_div(tile.end - tile.first, kSharedRowsStep);
    const int box_rows = box_steps * kWidthStep;
    const int offset = cluster_block_rank() * box_rows;
    const int columns_left = plan.n - tile.column;
    const TensorMap* map = warp == 0 ? w.for_box(plan.weight_rows, columns_left) : &a.at[box_steps - 1];
    const int bytes =
        warp == 0 ? loaded_bytes(plan.weight_rows, columns_left) : kClusterBlocks * box_rows * kSwizzleBytes;
    const int row = warp == 0 ? tile.group * plan.n + tile.column : tile.first + offset;
    const int end = tile.group < plan.groups ? tile.end : 0;
    const int first_k_tile = tile.first_k_tile;
    return [=](Stage stage, int k_tile, Barrier& full) {
      const int column = (first_k_tile + k_tile) * kDepth;
      full.arrive_expect_tx(bytes);
      if (warp == 1) {
        ragged_multicast(stage.b + offset, *map, {column, row, end}, full, kClusterMask);
      } else if (map) {
        tma_load(stage.a, *map, column, row, full);
      }
    };
  }

  template <typename Values>
  DEVICE void store_box(Consumer& consumer, const Tile& tile, int box, Values values) const {
    if (box * kBoxColumns >= width(tile)) {
      return;
    }
    store_transposed_box(consumer, box, values, [&](int row, const void* buffer) {
      ragged_store(y, {tile.column + row, tile.first + box_start(box, width(tile)), tile.end}, buffer);
    });
  }

  DEVICE void consume(Consumer& consumer) {
    consume_overlapped<WarpgroupMma<kBF16>, bf16, kWidthStep>(consumer, *this);
  }
};

// SplitGroupedGemm is the Gemm for a tile whose depth is split among neighbouring clusters. A cluster has at most one.
struct SplitGroupedGemm : TransposedGroupedGemm {
  SplitScratch scratch;
  // pairs_left is how many pairs of tiles the whole grid has still to split.
  int pairs_left;
  int splits = 1;

  DEVICE bool next(Tile& tile) {
    if (pairs_left == 0) {
      return false;
    }
    splits = min(cluster_count() / pairs_left, plan.max_splits);
    if (cluster_id() >= pairs_left * splits) {
      return false;
    }
    pairs_left = 0;
    index = cluster_id() / splits;
    TransposedGroupedGemm::next(tile);
    const int split = cluster_id() % splits;
    const int end = (split + 1) * tile.k_tiles / splits;
    tile.first_k_tile = split * tile.k_tiles / splits;
    // The rows after the last group have only one k-tile. It reads as zeros, so every split may sum it.
    tile.k_tiles = max(end - tile.first_k_tile, 1);
    return true;
  }

  DEVICE void consume(Consumer& consumer) {
    Tile tile;
    if (!next(tile)) {
      return;
    }
    with_width(width(tile), [&](auto columns) {
      constexpr int kColumns = decltype(columns)::value;
      AccumulatorsOf<kColumns> acc;
      consumer.multiply<WarpgroupMma<kBF16>, 0>(acc, tile.k_tiles, false, [](int) {});
      if (cluster_id() % splits < splits - 1) {
        scratch.leave(consumer, acc);
        return;
      }
      scratch.add(consumer, acc, splits - 1);
      constexpr int kBoxes = (kColumns + kBoxColumns - 1) / kBoxColumns;
      store_tile<kBoxes>(consumer, *this, tile, RoundedTile<bf16, kColumns>{acc});
    });
  }
};

KERNEL __launch_bounds__(kBlockThreads, 1) __cluster_dims__(kClusterBlocks, 1, 1)
    grouped_bf16_forward_transposed(const __grid_constant__ TensorMap y, const __grid_constant__ EdgeMaps w,
                                    const __grid_constant__ RowMaps a, const int* offsets,
                                    const __grid_constant__ TransposedPlan plan, SplitScratch scratch,
                                    Watchdog watchdog) {
  TransposedGroupedGemm whole{y, w, a, offsets, plan};
  PipelineLayout layout = standard_layout();
  layout.producer_warps = 2;
  const BlockWarp started = start_block(layout, whole);

  const TileCount count = whole.count_tiles();
  layout.a_rows = plan.weight_rows;
  layout.second_warpgroup_row = plan.weight_rows - kConsumerRows;
  layout.b_rows = ceil_div(count.widest, kSharedRowsStep) * kSharedRowsStep;
  layout.stages = min(kPipelineBytes / kSwizzleBytes / (layout.a_rows + layout.b_rows), kMaxStages);

  // The split tiles are the first by their index, and the last to be computed.
  SplitGroupedGemm split{whole, scratch, whole.pairs_to_split(count.pairs)};
  whole.index += split.pairs_left;
  run_warp(started, layout, watchdog, whole, split);
}
