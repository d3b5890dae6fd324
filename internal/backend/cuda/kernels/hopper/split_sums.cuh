// Adds up a tile whose depth is split among clusters, through global memory.
//
// Every split but the last leaves its sums in scratch, laid out as in its registers. The last one adds them to its own,
// in a fixed order, and stores the tile. Each warp exchanges sums only with the same warp of the other clusters. A
// cluster may compute only one split in a launch.
#pragma once

#include "mainloop.cuh"

// A SplitScratch has a slot for each consumer warp of the grid. It mirrors splitScratch in
// grouped_hopper_transposed.go.
struct SplitScratch {
  float4* sums;
  // ready is 1 for a slot whose sums are written. It is 0 between launches.
  uint32_t* ready;
  // slot_packs is the room in each slot.
  int slot_packs;

  static DEVICE int slot(const Consumer& consumer, int cluster) {
    return (cluster * kClusterBlocks + cluster_block_rank()) * kConsumerWarps + consumer.warp;
  }

  DEVICE float4* lane_sums(int slot) const { return sums + slot * slot_packs + threadIdx.x % kWarpSize; }

  // leave writes this warp's sums for a later cluster.
  template <int Columns>
  DEVICE void leave(const Consumer& consumer, const AccumulatorsOf<Columns>& acc) const {
    const int own = slot(consumer, cluster_id());
    float4* to = lane_sums(own);
#pragma unroll
    for (int i = 0; i < Columns / 8; i++) {
      __stcg(to + i * kWarpSize, {acc.at[4 * i], acc.at[4 * i + 1], acc.at[4 * i + 2], acc.at[4 * i + 3]});
    }
    __syncwarp();
    if (threadIdx.x % kWarpSize == 0) {
      asm volatile("st.release.gpu.global.u32 [%0], 1;" ::"l"(ready + own) : "memory");
    }
  }

  // wait returns once the `count` clusters before this one have left their sums. The grid is sized to run all at
  // once. If it cannot, GPUs still start clusters in order, though CUDA does not promise it. The watchdog covers that.
  DEVICE void wait(const Consumer& consumer, int count) const {
    const int lane = threadIdx.x % kWarpSize;
    uint32_t* flag = ready + slot(consumer, cluster_id() - 1 - lane);
    const uint64_t deadline = now_ns() + Watchdog::kTimeoutNs;
    while (__any_sync(kFullWarpMask, lane < count && load_acquire(flag) == 0)) {
      if (now_ns() > deadline) {
        consumer.watchdog.abort_kernel();
      }
    }
    if (lane < count) {
      *flag = 0;
    }
    __syncwarp();
  }

  // add adds the sums of the `count` clusters before this one.
  template <int Columns>
  DEVICE void add(const Consumer& consumer, AccumulatorsOf<Columns>& acc, int count) const {
    wait(consumer, count);
#pragma unroll 1
    for (int cluster = cluster_id() - count; cluster < cluster_id(); cluster++) {
      const float4* from = lane_sums(slot(consumer, cluster));
#pragma unroll
      for (int i = 0; i < Columns / 8; i++) {
        const float4 other = __ldcg(from + i * kWarpSize);
        acc.at[4 * i] += other.x;
        acc.at[4 * i + 1] += other.y;
        acc.at[4 * i + 2] += other.z;
        acc.at[4 * i + 3] += other.w;
      }
    }
  }
};
