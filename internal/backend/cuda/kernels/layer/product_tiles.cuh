// The arguments and the tiles of an MoE layer's product on Hopper.
#pragma once

#include "../hopper/divisor.cuh"
#include "../hopper/ragged.cuh"
#include "../hopper/tile_widths.cuh"
#include "../tile_order.cuh"
#include "epilogue.cuh"

// TileCounters are shared by all clusters, and are zero between launches. See tile_queue.cuh.
struct TileCounters {
  int taken_pairs, finished_clusters;
};

// A Product multiplies each expert's rows by its weights. It mirrors productArgument in layer_products.go.
struct Product {
  Epilogue epilogue;
  // offsets has the end of each expert's rows.
  const int* offsets;
  // Unless token_of_row is null, the rows are not in memory, and are gathered from the bf16 `tokens`.
  const int* token_of_row;
  const bf16* tokens;
  // In FP8, each row has scale_pitch scales, and so has each block of 128 rows of the weights. It is a multiple of 4.
  const float *row_scales, *weight_scales;
  int scale_pitch;
  int experts, depth, stages;
  // max_width is the most rows that a stage holds. An expert with more is cut into equal parts.
  Divisor max_width;
  // weights_policy is the L2 cache policy of the weights' loads.
  uint64_t weights_policy;
  TileCounters* counters;
};
static_assert(sizeof(Product) == 160);

// Each block of a cluster loads half of a tile's rows, in one box. There is a tensor map for each width's box.
struct RowMaps {
  TensorMap at[kTileColumns / kWidthStep];
};

// A Tile is the rows [first, end) of the output, and kTileRows of its columns. Those are rows of one matrix of weights.
// A tile with no rows marks the end.
struct alignas(16) Tile {
  int matrix, first, end, column;

  DEVICE int steps() const { return ceil_div(end - first, kWidthStep); }
  DEVICE int width() const { return steps() * kWidthStep; }
  DEVICE bool is_empty() const { return first == end; }
};

// A TileFinder numbers the pairs of tiles that clusters take. The two blocks of a cluster have the same rows. For SwiGLU
// they have the same columns too, one of up and one of gate, which count as two matrices. Otherwise they are side by side.
struct TileFinder {
  const Product& product;
  // The search goes on from `expert`, whose first pair is number first_pair.
  int expert = 0;
  int first_pair = 0;

  DEVICE bool is_swiglu() const { return product.epilogue.kind == kSwiGLU; }
  DEVICE int pair_columns() const { return is_swiglu() ? kTileRows : kClusterBlocks * kTileRows; }
  DEVICE int pairs_across() const {
    const int tiles = ceil_div(product.epilogue.columns, kTileRows);
    return is_swiglu() ? tiles : ceil_div(tiles, kClusterBlocks);
  }
  DEVICE int count_parts(int rows) const { return product.max_width.quotient(rows + product.max_width.value - 1); }
  DEVICE int first_row(int of) const { return of == 0 ? 0 : product.offsets[min(of, product.experts) - 1]; }

  // find_expert advances to the expert that holds a pair, and gives the tile all its rows. It looks at a warp's worth
  // of experts at a time.
  DEVICE bool find_expert(int pair, Tile& tile) {
    const int lane = threadIdx.x % kWarpSize;
    for (; expert < product.experts; expert += kWarpSize) {
      const int first = first_row(expert + lane);
      const int end = first_row(expert + lane + 1);
      const int pairs = count_parts(end - first) * pairs_across();
      const int pairs_before = warp_prefix_sum(pairs) - pairs;
      const unsigned beyond = __ballot_sync(kFullWarpMask, pair < first_pair + pairs_before + pairs);
      if (beyond) {
        const int found = __ffs(beyond) - 1;
        expert += found;
        first_pair += __shfl_sync(kFullWarpMask, pairs_before, found);
        tile.first = __shfl_sync(kFullWarpMask, first, found);
        tile.end = __shfl_sync(kFullWarpMask, end, found);
        return true;
      }
      first_pair += __shfl_sync(kFullWarpMask, pairs_before + pairs, kWarpSize - 1);
    }
    return false;
  }

  // find returns this block's tile of a pair, whose number is above those before. The whole warp must call it.
  DEVICE Tile find(int pair) {
    Tile tile = {};
    if (!find_expert(pair, tile)) {
      return tile;
    }
    const int index = pair - first_pair;
    TileCoord place = {0, index};
    const int parts = count_parts(tile.end - tile.first);
    if (parts > 1) {
      place = rasterize_tile(index, parts, pairs_across());
      // The parts are whole steps, and the first few have one more than the rest.
      const int steps = tile.steps() / parts;
      const int longer = tile.steps() - steps * parts;
      tile.first += (place.row * steps + min(place.row, longer)) * kWidthStep;
      tile.end = min(tile.first + (steps + (place.row < longer)) * kWidthStep, tile.end);
    }
    tile.matrix = is_swiglu() ? 2 * expert + cluster_block_rank() : expert;
    tile.column = place.column * pair_columns() + (is_swiglu() ? 0 : cluster_block_rank() * kTileRows);
    return tile;
  }
};
