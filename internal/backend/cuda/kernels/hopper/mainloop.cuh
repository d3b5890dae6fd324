// The persistent main loop of a product on Hopper. It knows nothing of the problem: a Product hands out tiles, loads
// their slabs, and consumes them.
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
  // busy is for a dealer. Each of a kernel's clusters has a thread to fill it in.
  int busy[kBlockThreads];
};
static_assert(1024 + sizeof(Shared) <= 227 << 10);

DEVICE Shared& block_shared() {
  extern __shared__ uint8_t unaligned[];
  return *reinterpret_cast<Shared*>(unaligned + (-shared_address(unaligned) & 1023));
}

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

  // multiply takes at least one slab. Some work stays in flight, so that the tensor cores never wait for this thread.
  // It calls chore(0) to chore(Chores - 1) meanwhile, one to a slab, each with a constant that can index registers.
  template <typename Multiplier, int Chores, typename Chore>
  DEVICE void multiply(Sums& sums, int slabs, bool accumulate, Chore chore) {
    int previous = 0;
    const auto take_slab = [&](bool first) {
      const uint64_t left = Multiplier::Left::describe(a()), right = Multiplier::Right::describe(b());
      await_slab();
      wgmma_begin();
#pragma unroll
      for (int step = 0; step < kSlabSteps; step++) {
        Multiplier::step(sums, left + step * Multiplier::Left::kStep, right + step * Multiplier::Right::kStep, accumulate || !first || step > 0);
        // The last stage is free as soon as this one's first step has begun, and issuing the others takes most of a slab's time.
        if (step == 0) {
          wgmma_commit();
          wgmma_await<1>();
          if (!first) release(previous);
        }
      }
      wgmma_commit();
      previous = at.stage;
      at.advance();
    };
    take_slab(true);
#pragma unroll
    for (int i = 0; i < Chores; i++) {
      chore(i);
      if (i + 1 < slabs) take_slab(false);
    }
#pragma unroll 1
    for (int slab = Chores + 1; slab < slabs; slab++) take_slab(false);
    wgmma_await<0>();
    sums.settle();
    release(previous);
  }
};

// A SlabOrder is how a tile goes through its depth. Clusters all take slabs at one pace, so a count of them is a clock.
enum SlabOrder {
  kAscending,
  // Tiles of one depth go to and fro, and so start on what the last wave has left in L2.
  kAlternating,
  // Tiles of many depths start at many times. Each joins where the others of its depth have got to, and shares their loads.
  kInStep,
};

// A Producer is the view of the warp that feeds the ring.
struct Producer {
  Shared& shared;
  Watchdog watchdog;
  RingCursor at;
  uint32_t clock = 0;

  DEVICE void await_stage() { shared.drained[at.stage].wait(at.parity ^ 1, watchdog); }

  template <typename Product>
  DEVICE void feed(Product& product) {
    int stride = 1;
    for (typename Product::Tile tile; product.next(tile); clock += tile.slabs) {
      int slab = Product::kOrder == kInStep ? clock % tile.slabs : stride < 0 ? tile.slabs - 1 : 0;
      for (int taken = 0; taken < tile.slabs; taken++, at.advance()) {
        await_stage();
        if (elect_one()) {
          shared.filled[at.stage].arrive_expecting(sizeof(Stage));
          product.load(shared.stages[at.stage], tile, slab, shared.filled[at.stage]);
        }
        if (slab += stride; slab == tile.slabs) slab = 0;
      }
      if (Product::kOrder == kAlternating) stride = -stride;
    }
  }
};

// run_products does them in order, through one ring. It needs kBlockThreads threads, and 1024 + sizeof(Shared) bytes of shared memory.
template <typename... Products>
DEVICE void run_products(Watchdog watchdog, Products... products) {
  Shared& shared = block_shared();
  if (threadIdx.x < kStages) {
    shared.filled[threadIdx.x].init(1);
    shared.drained[threadIdx.x].init(kConsumerWarps * kClusterBlocks);
    publish_barriers();
  }
  if (threadIdx.x == kWarp) ((products.a.prefetch(), products.b.prefetch(), products.c.prefetch()), ...);
  meet_cluster();

  // The shuffle tells the compiler that a warp agrees on its number.
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarp, 0);
  if (warp >= kConsumerWarps) {
    shrink_registers<40>();
    if (warp > kConsumerWarps) return;
    Producer producer{shared, watchdog};
    (producer.feed(products), ...);
    // A block must outlive its partner's last arrival at its barriers.
    for (int stage = 0; stage < kStages; stage++, producer.at.advance()) producer.await_stage();
  } else {
    grow_registers<232>();
    Consumer consumer{shared, watchdog, warp};
    (products.consume(consumer), ...);
    if (threadIdx.x % kWarp == 0) tma_await_sources<0>();
  }
}
