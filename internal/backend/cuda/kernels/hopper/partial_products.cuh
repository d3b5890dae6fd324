// The partial products of a dense GEMM whose depth is split among clusters. Each cluster writes its f32 sums to scratch,
// and gemm_join_sm90a.cu adds them up. That lets more blocks work on a tile than a cluster can hold.
#pragma once

#include "../tile_order.cuh"

// A fragment is 16 rows by 8 columns of sums, laid out as in a warp's accumulators: a float4 for each lane.
constexpr int kFragmentRows = 16;
constexpr int kFragmentColumns = 8;

// PartialProducts has the fragments of each split in turn, row by row.
struct PartialProducts {
  float4* sums;
  int rows, columns;

  DEVICE int fragments_down() const { return ceil_div(rows, kFragmentRows); }
  DEVICE int fragments_across() const { return ceil_div(columns, kFragmentColumns); }

  // lane_sums returns this lane's part of a fragment. The next fragment of its row is kWarpSize further on.
  DEVICE float4* lane_sums(int split, TileCoord fragment) const {
    const int index = (split * fragments_down() + fragment.row) * fragments_across() + fragment.column;
    return sums + index * kWarpSize + threadIdx.x % kWarpSize;
  }

  // write stores a warp's accumulators, which start at that row and column. It leaves out fragments past the edges.
  template <int Count>
  DEVICE void write(int split, int row, int column, const float (&acc)[Count]) const {
    if (row >= rows) {
      return;
    }
    float4* to = lane_sums(split, {row / kFragmentRows, column / kFragmentColumns});
#pragma unroll
    for (int i = 0; i < Count / 4; i++) {
      if (column + i * kFragmentColumns < columns) {
        to[i * kWarpSize] = {acc[4 * i], acc[4 * i + 1], acc[4 * i + 2], acc[4 * i + 3]};
      }
    }
  }
};
