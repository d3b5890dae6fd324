// C = A·Bᵀ in bf16 on Hopper. The tensor maps need n and k to be multiples of 8.
#include "hopper/epilogue.cuh"
#include "tile_order.cuh"

// DenseSchedule deals pairs of tiles to the clusters in turn. The copy engine pads and clips at the edges.
struct DenseSchedule {
  int rows, columns, slabs, index;

  DEVICE DenseSchedule(int m, int n, int k)
      : rows(tiles_over(m, kClusterBlocks * kTileRows)),
        columns(tiles_over(n, kTileColumns)),
        slabs(tiles_over(k, kTileDepth)),
        index(blockIdx.x / kClusterBlocks) {}

  DEVICE bool next(Tile& tile) {
    if (index >= rows * columns) return false;
    const TilePlace pair = banded_tile(index, rows, columns);
    const int column = pair.column * kTileColumns;
    tile = {(pair.row * kClusterBlocks + block_in_cluster()) * kTileRows, column, column, slabs};
    index += gridDim.x / kClusterBlocks;
    return true;
  }
};

KERNEL __launch_bounds__(kBlockThreads, 1) __cluster_dims__(kClusterBlocks, 1, 1)
    gemm_wgmma_bf16(const __grid_constant__ TensorMap c, const __grid_constant__ TensorMap a,
                    const __grid_constant__ TensorMap b, int m, int n, int k, Watchdog watchdog) {
  run_product(a, b, DenseSchedule(m, n, k), BoxEpilogue{c}, watchdog);
}
