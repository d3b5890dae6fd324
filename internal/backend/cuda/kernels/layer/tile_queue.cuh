// Hands out the tiles of an MoE layer's product, in order, to whichever cluster is free next.
//
// Tiles differ in width. With a fixed share each, clusters would drift apart, and tiles that have an operand in common
// would no longer meet in L2. A tile's result does not depend on the cluster that computes it.
#pragma once

#include "product_tiles.cuh"

// load_from_block reads 16 bytes at an address in the shared memory of a block of the cluster.
DEVICE Words load_from_block(uint32_t address, int block) {
  uint32_t remote;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(block));
  Words words;
  asm volatile("ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.at[0]), "=r"(words.at[1]), "=r"(words.at[2]), "=r"(words.at[3])
               : "r"(remote));
  return words;
}

// A TileQueue is in shared memory. One warp of each block fills it, and every other warp reads every tile.
//
// Tile n + 1 is added once both blocks have started to multiply tile n. The slowest readers, which apply the epilogue,
// have read tile n - 2 by then. So four entries never run out.
struct TileQueue {
  static constexpr int kEntries = 4;
  Tile tiles[kEntries];
  // The first word of `pair` is the number that block 0 has taken for the cluster.
  Words pair;
  Barrier added[kEntries];
  // `started` is used in block 0, and pair_taken in block 1.
  Barrier started, pair_taken;

  DEVICE void init() {
    for (Barrier& barrier : added) {
      barrier.init(1);
    }
    started.init(kClusterBlocks);
    pair_taken.init(1);
  }

  // at waits for the block's tile number n. The whole warp must call it.
  DEVICE Tile at(uint32_t n, Watchdog watchdog) {
    added[n % kEntries].wait(n / kEntries % 2, watchdog);
    return tiles[n % kEntries];
  }

  // note_started is called by one thread of each block, for each tile.
  DEVICE void note_started() { started.arrive_remote(0); }

  // take_pair returns the number of the pair that the cluster computes after its tile n.
  DEVICE int take_pair(uint32_t n, TileCounters* counters, Watchdog watchdog) {
    if (cluster_block_rank() != 0) {
      pair_taken.wait<kClusterScope>(n % 2, watchdog);
      return load_from_block(shared_address(&pair), 0).at[0];
    }
    started.wait(n % 2, watchdog);
    int taken = 0;
    if (threadIdx.x % kWarpSize == 0) {
      taken = cluster_count() + atomicAdd(&counters->taken_pairs, 1);
      pair.at[0] = taken;
      fence_cluster();
      pair_taken.arrive_remote(1);
    }
    return __shfl_sync(kFullWarpMask, taken, 0);
  }

  // fill adds all the block's tiles, and then an empty one. The last cluster to finish clears the counters.
  DEVICE void fill(const Product& product, Watchdog watchdog) {
    TileFinder finder{product};
    int number = cluster_id();
    for (uint32_t n = 0;; n++) {
      const Tile tile = finder.find(number);
      if (elect_one()) {
        tiles[n % kEntries] = tile;
        added[n % kEntries].arrive_expect_tx(0);
      }
      if (tile.is_empty()) {
        break;
      }
      number = take_pair(n, product.counters, watchdog);
    }
    if (cluster_block_rank() != 0 || threadIdx.x % kWarpSize != 0) {
      return;
    }
    if (atomicAdd(&product.counters->finished_clusters, 1) == cluster_count() - 1) {
      *product.counters = {};
    }
  }
};
