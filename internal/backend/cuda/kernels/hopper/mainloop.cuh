// The persistent main loop of a bf16 product on Hopper. It knows nothing of the problem's shape: a Schedule hands it
// tiles and an Epilogue takes their sums, so a dense product and a grouped one differ only in those two.
//
// One thread feeds a ring of stages through the copy engine, and two warpgroups each multiply 64 rows from it.
// The two blocks of a cluster work on tiles one above the other, and each loads half of their B for both.
#pragma once

#include "wgmma.cuh"

constexpr int kTileRows = 128, kTileColumns = 256, kTileDepth = 64;
constexpr int kStages = 4, kClusterBlocks = 2, kConsumers = 2;
constexpr int kConsumerWarps = kConsumers * kWarpgroup / kWarp;
constexpr int kBlockThreads = (1 + kConsumers) * kWarpgroup;

// A Tile is one block's piece of work. The blocks of a cluster must get tiles that differ in a_row alone.
struct Tile {
  int a_row, b_row;  // where the operands start, in their tensor maps
  int c_column;      // the sums belong at (a_row, c_column)
  int slabs;         // the depth in units of kTileDepth, at least 1
};

struct Ring {
  struct alignas(1024) Stage {
    bf16 a[kTileRows][kTileDepth], b[kTileColumns][kTileDepth];
  } stages[kStages];
};

struct RingBarriers {
  Barrier filled[kStages], drained[kStages];
};

struct RingCursor {
  int stage = 0, parity = 0;

  DEVICE void advance() {
    if (++stage == kStages) stage = 0, parity ^= 1;
  }
};

template <typename Schedule>
DEVICE void produce(Ring& ring, RingBarriers& barriers, Schedule schedule, const TensorMap& a, const TensorMap& b,
                    Watchdog watchdog) {
  const int b_share = block_in_cluster() * (kTileColumns / kClusterBlocks);
  RingCursor at;
  for (Tile tile; schedule.next(tile);) {
    for (int slab = 0; slab < tile.slabs; slab++, at.advance()) {
      Ring::Stage& stage = ring.stages[at.stage];
      Barrier& filled = barriers.filled[at.stage];
      barriers.drained[at.stage].wait(at.parity ^ 1, watchdog);
      filled.arrive_expecting(sizeof(stage));
      tma_load(stage.a, a, slab * kTileDepth, tile.a_row, filled);
      tma_multicast(stage.b[b_share], b, slab * kTileDepth, tile.b_row + b_share, filled, (1 << kClusterBlocks) - 1);
    }
  }
}

template <typename Schedule, typename Epilogue>
DEVICE void consume(Ring& ring, RingBarriers& barriers, Schedule schedule, Epilogue epilogue, int warp,
                    Watchdog watchdog) {
  const int lane = threadIdx.x % kWarp;
  // Both blocks write into a stage, so both must hear that it is free.
  const auto release = [&](int stage) {
    if (lane < kClusterBlocks) barriers.drained[stage].arrive_in(lane);
  };
  RingCursor at;
  Sums sums;
  for (Tile tile; schedule.next(tile);) {
    int previous = 0;
    for (int slab = 0; slab < tile.slabs; slab++, at.advance()) {
      const uint64_t a = describe(ring.stages[at.stage].a[warp / 4 * 64]), b = describe(ring.stages[at.stage].b);
      barriers.filled[at.stage].wait(at.parity, watchdog);
      wgmma_begin();
#pragma unroll
      for (int step = 0; step < kTileDepth / 16; step++) {
        wgmma_bf16_m64n256k16(sums, a + step * kDescriptorStep, b + step * kDescriptorStep, slab > 0 || step > 0);
      }
      wgmma_commit();
      // One slab stays in flight, so that the tensor cores never wait for this thread.
      wgmma_await<1>();
      if (slab > 0) release(previous);
      previous = at.stage;
    }
    wgmma_await<0>();
    sums.settle();
    release(previous);
    epilogue.store(sums, tile, warp);
  }
  epilogue.finish();
}

// run_product is a whole kernel's body. It needs kBlockThreads threads, and 1024 + sizeof(Shared) bytes of shared memory.
template <typename Schedule, typename Epilogue>
DEVICE void run_product(const TensorMap& a, const TensorMap& b, Schedule schedule, Epilogue epilogue, Watchdog watchdog) {
  struct Shared {
    Ring ring;
    typename Epilogue::Staging staging;
    RingBarriers barriers;
  };
  extern __shared__ uint8_t unaligned[];
  Shared& shared = *reinterpret_cast<Shared*>(unaligned + (-shared_address(unaligned) & 1023));
  if (threadIdx.x < kStages) {
    shared.barriers.filled[threadIdx.x].init(1);
    shared.barriers.drained[threadIdx.x].init(kConsumerWarps * kClusterBlocks);
    publish_barriers();
  }
  cluster_sync();

  // The shuffle tells the compiler that a warp agrees on its number.
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarp, 0);
  if (warp >= kConsumerWarps) {
    shrink_registers<40>();
    if (threadIdx.x == kConsumerWarps * kWarp) produce(shared.ring, shared.barriers, schedule, a, b, watchdog);
    __syncwarp();
    // A block must outlive its partner's last arrival at its barriers.
    cluster_sync();
  } else {
    grow_registers<232>();
    epilogue.staging = &shared.staging;
    consume(shared.ring, shared.barriers, schedule, epilogue, warp, watchdog);
    cluster_sync();
  }
}
