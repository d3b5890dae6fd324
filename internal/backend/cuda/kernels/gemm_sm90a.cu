// C = A·Bᵀ in bf16 on Hopper. The tensor maps need n and k to be multiples of 8.
#include "hopper/tile_scheduler.cuh"
#include "hopper/epilogue.cuh"

// DenseGemm is the Gemm of mainloop.cuh for one dense product. A cluster takes pairs of tiles, one above the other. TMA
// pads and clips at the edges.
struct DenseGemm {
  static constexpr int kDepth = kSwizzleBytes / sizeof(bf16);
  static constexpr KOrder kOrder = kAlternating;
  struct Tile {
    int row, column, k_tiles;
  };

  const TensorMap &c, &a, &b;
  // rows and columns count pairs of tiles.
  int rows;
  int columns;
  int k_tiles;
  int index = cluster_id();

  DEVICE bool next(Tile& tile) {
    if (index >= rows * columns) {
      return false;
    }
    const TileCoord pair = rasterize_tile(index, rows, columns);
    tile.row = (pair.row * kClusterBlocks + cluster_block_rank()) * kTileRows;
    tile.column = pair.column * kTileColumns;
    tile.k_tiles = k_tiles;
    index += cluster_count();
    return true;
  }

  DEVICE void load(Stage& stage, const Tile& tile, int k_tile, Barrier& full) const {
    const int b_offset = cluster_block_rank() * (kTileColumns / kClusterBlocks);
    tma_load(stage.a, a, k_tile * kDepth, tile.row, full);
    tma_multicast(stage.b[b_offset], b, k_tile * kDepth, tile.column + b_offset, full, kClusterMask);
  }

  DEVICE auto box_storer(const Tile& tile) const {
    return
        [this, tile](int row, int column, const void* box) { tma_store(c, tile.column + column, tile.row + row, box); };
  }

  DEVICE void consume(Consumer& consumer) { consume_overlapped<BF16Mma<KMajor, KMajor>>(consumer, *this); }
};

KERNEL __launch_bounds__(kBlockThreads, 1) __cluster_dims__(kClusterBlocks, 1, 1)
    gemm_wgmma_bf16(const __grid_constant__ TensorMap c, const __grid_constant__ TensorMap a,
                    const __grid_constant__ TensorMap b, int m, int n, int k, Watchdog watchdog) {
  const int pair_rows = ceil_div(m, kClusterBlocks * kTileRows);
  const int pair_columns = ceil_div(n, kTileColumns);
  const int k_tiles = ceil_div(k, DenseGemm::kDepth);
  run_gemms(watchdog, DenseGemm{c, a, b, pair_rows, pair_columns, k_tiles});
}
