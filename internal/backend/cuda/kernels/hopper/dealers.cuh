// Dealers give a cluster its share of a product's tiles, by their numbers, in rising order and with no word between clusters.
#pragma once

#include "../tile_order.cuh"
#include "mainloop.cuh"

DEVICE int own_cluster() { return blockIdx.x / kClusterBlocks; }
DEVICE int clusters() { return gridDim.x / kClusterBlocks; }

// A dealer's skip is how far its next tile is from its last, or from 0.
struct InTurn {
  int stride = own_cluster();

  DEVICE int skip() {
    const int result = stride;
    stride = clusters();
    return result;
  }
};

// WhenFree follows a product that has left the clusters unequal work. It deals tiles of one depth as a queue would,
// each to the cluster that is free first, so that all end together.
struct WhenFree {
  // busy has the slabs that each cluster has been given already.
  const int* busy;
  int slabs, taken = 0, last = 0;

  // A tile's number is the count of those that start before it. The whole warp must call this.
  DEVICE int skip() {
    const int start = busy[own_cluster()] + taken++ * slabs;
    int earlier = 0;
#pragma unroll 1
    for (int other = threadIdx.x % kWarp; other < clusters(); other += kWarp) {
      earlier += tiles_over(max(start + (other < own_cluster()) - busy[other], 0), slabs);
    }
    const int result = __reduce_add_sync(kAllLanes, earlier) - last;
    last += result;
    return result;
  }
};
