// C = A·Bᵀ in bf16 on Hopper. The tensor maps need n and k to be multiples of 8.
#include "hopper/dealers.cuh"
#include "hopper/epilogue.cuh"

// Dense deals the clusters pairs of tiles, one above the other. The copy engine pads and clips at the edges.
struct Dense {
  static constexpr int kDepth = kSwizzleBytes / sizeof(bf16);
  static constexpr SlabOrder kOrder = kAlternating;
  struct Tile {
    int row, column, slabs;
  };

  const TensorMap &c, &a, &b;
  int rows, columns, slabs, index = own_cluster();

  DEVICE bool next(Tile& tile) {
    if (index >= rows * columns) return false;
    const TilePlace pair = banded_tile(index, rows, columns);
    tile = {(pair.row * kClusterBlocks + block_in_cluster()) * kTileRows, pair.column * kTileColumns, slabs};
    index += clusters();
    return true;
  }

  DEVICE void load(Stage& stage, const Tile& tile, int slab, Barrier& filled) const {
    const int share = block_in_cluster() * (kTileColumns / kClusterBlocks);
    tma_load(stage.a, a, slab * kDepth, tile.row, filled);
    tma_multicast(stage.b[share], b, slab * kDepth, tile.column + share, filled, kWholeCluster);
  }

  DEVICE auto sender(const Tile& tile) const {
    return [this, tile](int row, int column, const void* box) { tma_store(c, tile.column + column, tile.row + row, box); };
  }

  DEVICE void consume(Consumer& consumer) { consume_overlapped<BF16Multiplier<AlongDepth, AlongDepth>>(consumer, *this); }
};

KERNEL __launch_bounds__(kBlockThreads, 1) __cluster_dims__(kClusterBlocks, 1, 1)
    gemm_wgmma_bf16(const __grid_constant__ TensorMap c, const __grid_constant__ TensorMap a,
                    const __grid_constant__ TensorMap b, int m, int n, int k, Watchdog watchdog) {
  run_products(watchdog, Dense{c, a, b, tiles_over(m, kClusterBlocks * kTileRows), tiles_over(n, kTileColumns), tiles_over(k, Dense::kDepth)});
}
