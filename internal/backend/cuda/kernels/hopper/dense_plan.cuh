// The host's plan for a dense GEMM. Each struct mirrors the one of the same name in gemm_hopper_arguments.go.
#pragma once

#include "../tile_order.cuh"
#include "divisor.cuh"
#include "mainloop.cuh"

// A TileOrder is the order of rasterize_tile, with its divisions prepared.
struct TileOrder {
  int tiles;
  int long_side, rows_are_short;
  int last_band;
  Divisor band_tiles, band_width, last_band_width;

  DEVICE TileCoord place(int index) const {
    const int band = band_tiles.quotient(index);
    const int index_in_band = index - band * band_tiles.value;
    const Divisor width = band == last_band ? last_band_width : band_width;
    const int step = width.quotient(index_in_band);
    const int short_coord = band * band_width.value + index_in_band - step * width.value;
    const int long_coord = band & 1 ? long_side - 1 - step : step;
    return rows_are_short ? TileCoord{short_coord, long_coord} : TileCoord{long_coord, short_coord};
  }
};

// An OperandPlan says how the rows of one operand are divided among tiles and loaded.
struct OperandPlan {
  int rows, tile_rows;
  // stage_rows is less than tile_rows if the whole operand has fewer.
  int stage_rows;
  // 2^slices_log2 blocks multiply the same rows, and each loads one slice for all of them. Their ranks in the cluster
  // are 2^step_log2 apart, and first_sharers has a bit for each if the first of them has rank 0.
  int slices_log2, step_log2;
  uint32_t first_sharers;

  DEVICE int slice_rows() const { return stage_rows >> slices_log2; }

  // slice returns which slice this block loads.
  DEVICE int slice() const { return cluster_block_rank() >> step_log2 & ((1 << slices_log2) - 1); }

  // sharers returns a bit for each block that multiplies the same rows as this one.
  DEVICE uint32_t sharers() const { return first_sharers << (cluster_block_rank() - (slice() << step_log2)); }

  // first_row returns where this block's tile starts, given its cluster's coordinate. The blocks that share the other
  // operand take neighbouring tiles of this one.
  DEVICE int first_row(int coord, const OperandPlan& other) const {
    return ((coord << other.slices_log2) + other.slice()) * tile_rows;
  }
};

// An Epilogue is how tiles are stored.
enum Epilogue {
  // kOverlapped stores each tile while the next is multiplied.
  kOverlapped,
  // kInTurn stores each tile before it starts the next, and so needs no registers to hold one.
  kInTurn,
  // kPartialSums is split_k.cuh. Each block computes one tile.
  kPartialSums,
  // kPartialProducts is partial_products.cuh. Each block computes one tile, and the grid has a row for each split.
  kPartialProducts,
};

struct DensePlan {
  // A tile's rows are a's, and its columns are b's rows. In a transposed plan the host has exchanged the operands, and
  // the tiles cover Cᵀ = B·Aᵀ. Their widths then divide M, which suits a short or an awkward M.
  OperandPlan a, b;
  int transposed;
  TileOrder order;
  // The depth is divided among `splits` blocks. Each has split_k_tiles k-tiles, and the first longer_splits one more.
  int splits, split_k_tiles, longer_splits;
  int stages, consumer_warps;
  Epilogue epilogue;

  // A group is the blocks that share operands. The splits are a cluster's groups, or else the grid's rows.
  DEVICE int group_log2() const { return a.slices_log2 + b.slices_log2; }
  DEVICE int group_in_cluster() const { return cluster_block_rank() >> group_log2(); }
  DEVICE int split() const { return group_in_cluster() + blockIdx.y; }

  // has_one_tile reports whether each block computes a single tile, and so is not persistent.
  DEVICE bool has_one_tile() const { return epilogue >= kPartialSums; }

  DEVICE PipelineLayout layout() const {
    constexpr int kProducerWarps = 2;
    const int group_blocks = 1 << group_log2();
    const int first_block = group_in_cluster() << group_log2();
    const uint32_t related = (a.sharers() | b.sharers()) >> first_block;
    const uint32_t unrelated = ((1 << group_blocks) - 1) & ~related;
    return {stages, a.stage_rows, b.stage_rows, consumer_warps, kProducerWarps, group_blocks, first_block, unrelated};
  }
};
