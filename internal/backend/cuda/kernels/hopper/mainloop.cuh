// The persistent main loop of a product on Hopper. It knows nothing of the problem: a Product hands out tiles, loads
// their slabs, and multiplies and stores them.
//
// One warp feeds a ring of stages through the copy engine, and two warpgroups each multiply 64 rows from it.
// The two blocks of a cluster must get tiles of one depth, so that each can load half of a shared B for both.
#pragma once

#include "wgmma.cuh"

// A slab is kSwizzleBytes of depth: 64 elements of bf16, or 128 of FP8.
constexpr int kTileRows = 128, kTileColumns = 256, kConsumerRows = 64;
constexpr int kStages = 4, kClusterBlocks = 2, kConsumers = 2;
constexpr int kConsumerWarps = kConsumers * kWarpgroup / kWarp;
constexpr int kBlockThreads = (1 + kConsumers) * kWarpgroup;
constexpr uint16_t kWholeCluster = (1 << kClusterBlocks) - 1;

struct alignas(1024) Stage {
  uint8_t a[kTileRows][kSwizzleBytes], b[kTileColumns][kSwizzleBytes];
};

// Each warp stores through two boxes of its own, of 16 rows by 64 columns.
constexpr int kBoxRows = 16, kBoxColumns = kSwizzleBytes / sizeof(bf16);
using Boxes = uint8_t[2][kBoxRows * kSwizzleBytes];

struct Shared {
  Stage stages[kStages];
  Boxes boxes[kConsumerWarps];
  Barrier filled[kStages], drained[kStages];
};

struct RingCursor {
  int stage = 0, parity = 0;

  DEVICE void advance() {
    if (++stage == kStages) stage = 0, parity ^= 1;
  }
};

// A Consumer is one warp's view of the ring.
struct Consumer {
  Shared& shared;
  Watchdog watchdog;
  int warp;
  RingCursor at;

  DEVICE const void* a() const { return shared.stages[at.stage].a[warp / 4 * kConsumerRows]; }
  DEVICE const void* b() const { return shared.stages[at.stage].b; }
  DEVICE void await_slab() { shared.filled[at.stage].wait(at.parity, watchdog); }

  // Both blocks write into a stage, so both must hear that it is free.
  DEVICE void release(int stage) {
    const int lane = threadIdx.x % kWarp;
    if (lane < kClusterBlocks) shared.drained[stage].arrive_in(lane);
  }

  // multiply takes at least one slab. One stays in flight, so that the tensor cores never wait for this thread.
  template <typename Multiplier>
  DEVICE void multiply(Sums& sums, int slabs, bool accumulate) {
    int previous = 0;
    for (int slab = 0; slab < slabs; slab++, at.advance()) {
      const uint64_t left = Multiplier::Left::describe(a()), right = Multiplier::Right::describe(b());
      await_slab();
      wgmma_begin();
#pragma unroll
      for (int step = 0; step < kSlabSteps; step++) {
        Multiplier::step(sums, left + step * Multiplier::Left::kStep, right + step * Multiplier::Right::kStep,
                         accumulate || slab > 0 || step > 0);
      }
      wgmma_commit();
      wgmma_await<1>();
      if (slab > 0) release(previous);
      previous = at.stage;
    }
    wgmma_await<0>();
    sums.settle();
    release(previous);
  }
};

template <typename Product>
DEVICE void produce(Shared& shared, Product& product, Watchdog watchdog) {
  RingCursor at;
  for (typename Product::Tile tile; product.next(tile);) {
    for (int slab = 0; slab < tile.slabs; slab++, at.advance()) {
      shared.drained[at.stage].wait(at.parity ^ 1, watchdog);
      if (elect_one()) {
        shared.filled[at.stage].arrive_expecting(sizeof(Stage));
        product.load(shared.stages[at.stage], tile, slab, shared.filled[at.stage]);
      }
    }
  }
}

// run_product is a whole kernel's body. It needs kBlockThreads threads, and 1024 + sizeof(Shared) bytes of shared memory.
template <typename Product>
DEVICE void run_product(Product product, Watchdog watchdog) {
  extern __shared__ uint8_t unaligned[];
  Shared& shared = *reinterpret_cast<Shared*>(unaligned + (-shared_address(unaligned) & 1023));
  if (threadIdx.x < kStages) {
    shared.filled[threadIdx.x].init(1);
    shared.drained[threadIdx.x].init(kConsumerWarps * kClusterBlocks);
    publish_barriers();
  }
  cluster_sync();

  // The shuffle tells the compiler that a warp agrees on its number.
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarp, 0);
  if (warp >= kConsumerWarps) {
    shrink_registers<40>();
    if (warp == kConsumerWarps) produce(shared, product, watchdog);
    __syncwarp();
    // A block must outlive its partner's last arrival at its barriers.
    cluster_sync();
  } else {
    grow_registers<232>();
    Consumer consumer{shared, watchdog, warp};
    for (typename Product::Tile tile; product.next(tile);) product.compute(consumer, tile);
    if (threadIdx.x % kWarp == 0) tma_await_sources<0>();
    __syncwarp();
    cluster_sync();
  }
}
