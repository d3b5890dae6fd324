// The persistent, warp-specialised main loop of a GEMM on Hopper.
//
// One producer warp fills a pipeline of stages through TMA, and two consumer warpgroups each multiply 64 rows from it.
// A stage holds one k-tile: a slice of both operands along K. The two blocks of a cluster must get tiles of the same
// depth, so that each can load half of a shared B and multicast it.
//
// The loop knows nothing of the problem's shape. A Gemm type provides that: next(tile) yields its output tiles,
// load(...) starts the copies of one k-tile, and consume(consumer) multiplies and stores all tiles.
#pragma once

#include "wgmma.cuh"

// A k-tile is kSwizzleBytes deep: 64 elements of bf16, or 128 of FP8.
constexpr int kTileRows = 128;
constexpr int kTileColumns = 256;
constexpr int kConsumerRows = 64;
constexpr int kStages = 4;
constexpr int kClusterBlocks = 2;
constexpr int kConsumers = 2;
constexpr int kConsumerWarps = kConsumers * kWarpgroupSize / kWarpSize;
constexpr int kBlockThreads = (1 + kConsumers) * kWarpgroupSize;
constexpr uint16_t kClusterMask = (1 << kClusterBlocks) - 1;

struct alignas(1024) Stage {
  uint8_t a[kTileRows][kSwizzleBytes];
  uint8_t b[kTileColumns][kSwizzleBytes];
};

// Each consumer warp stages its output through two TMA boxes of its own, of 16 rows by 64 columns.
constexpr int kBoxRows = 16;
constexpr int kBoxColumns = kSwizzleBytes / sizeof(bf16);
using Boxes = uint8_t[2][kBoxRows * kSwizzleBytes];

struct SharedStorage {
  Stage stages[kStages];
  Boxes boxes[kConsumerWarps];
  Barrier full[kStages];
  Barrier empty[kStages];
  // assigned_k_tiles is BalancingScheduler's input, with an entry per cluster. Each entry is computed by one thread.
  int assigned_k_tiles[kBlockThreads];
};
static_assert(1024 + sizeof(SharedStorage) <= 227 << 10);

// shared_storage returns the block's dynamic shared memory, aligned up to 1024 bytes.
DEVICE SharedStorage& shared_storage() {
  extern __shared__ uint8_t unaligned[];
  return *reinterpret_cast<SharedStorage*>(unaligned + (-shared_address(unaligned) & 1023));
}

// A PipelineState is a position in the circular buffer of stages, with the parity of its barriers' phase.
struct PipelineState {
  int stage = 0;
  int parity = 0;

  DEVICE void advance() {
    ++stage;
    if (stage == kStages) {
      stage = 0;
      parity ^= 1;
    }
  }
};

// A Consumer is one consumer warp's view of the pipeline.
struct Consumer {
  SharedStorage& shared;
  Watchdog watchdog;
  int warp;
  PipelineState state;

  DEVICE const void* a() const { return shared.stages[state.stage].a[warp / 4 * kConsumerRows]; }
  DEVICE const void* b() const { return shared.stages[state.stage].b; }
  DEVICE void wait_full() { shared.full[state.stage].wait(state.parity, watchdog); }

  // release marks a stage as empty in both blocks of the cluster, since both write into it.
  DEVICE void release(int stage) {
    const int lane = threadIdx.x % kWarpSize;
    if (lane < kClusterBlocks) {
      shared.empty[stage].arrive_remote(lane);
    }
  }

  // multiply accumulates the next k_tiles stages, at least one. It keeps a wgmma in flight, so that the tensor cores
  // never wait for this thread. Between k-tiles it calls side_task(0) to side_task(SideTasks - 1), each with a
  // compile-time constant that can index registers.
  template <typename Mma, int SideTasks, typename SideTask>
  DEVICE void multiply(Accumulators& acc, int k_tiles, bool accumulate, SideTask side_task) {
    int previous = 0;
    const auto multiply_k_tile = [&](bool first) {
      const uint64_t left = Mma::Left::describe(a());
      const uint64_t right = Mma::Right::describe(b());
      wait_full();
      wgmma_fence();
#pragma unroll
      for (int step = 0; step < kStepsPerKTile; step++) {
        const uint64_t a_descriptor = left + step * Mma::Left::kStep;
        const uint64_t b_descriptor = right + step * Mma::Right::kStep;
        Mma::step(acc, a_descriptor, b_descriptor, accumulate || !first || step > 0);
        // Release the previous stage as soon as this one's first step has begun, because issuing the other steps takes
        // most of a k-tile's time.
        if (step == 0) {
          wgmma_commit();
          wgmma_wait<1>();
          if (!first) {
            release(previous);
          }
        }
      }
      wgmma_commit();
      previous = state.stage;
      state.advance();
    };
    multiply_k_tile(true);
#pragma unroll
    for (int i = 0; i < SideTasks; i++) {
      side_task(i);
      if (i + 1 < k_tiles) {
        multiply_k_tile(false);
      }
    }
#pragma unroll 1
    for (int k_tile = SideTasks + 1; k_tile < k_tiles; k_tile++) {
      multiply_k_tile(false);
    }
    wgmma_wait<0>();
    acc.compiler_fence();
    release(previous);
  }
};

// A KOrder is the order in which a tile visits its k-tiles. All clusters load k-tiles at the same pace, so the count of
// those loaded serves as a common clock.
enum KOrder {
  kAscending,
  // kAlternating reverses direction with each tile, and so starts on what the last wave left in L2. It is for tiles of
  // equal depth.
  kAlternating,
  // kAligned starts at the k-tile that other tiles of the same depth have reached, and so shares their loads in L2. It
  // is for tiles of many depths, which start at many times.
  kAligned,
};

// A Producer is the producer warp's view of the pipeline.
struct Producer {
  SharedStorage& shared;
  Watchdog watchdog;
  PipelineState state;
  uint32_t k_tiles_loaded = 0;

  DEVICE void wait_empty() { shared.empty[state.stage].wait(state.parity ^ 1, watchdog); }

  // produce loads every k-tile of every tile that this block computes.
  template <typename Gemm>
  DEVICE void produce(Gemm& gemm) {
    int direction = 1;
    typename Gemm::Tile tile;
    while (gemm.next(tile)) {
      int k_tile = 0;
      if (Gemm::kOrder == kAligned) {
        k_tile = k_tiles_loaded % tile.k_tiles;
      } else if (direction < 0) {
        k_tile = tile.k_tiles - 1;
      }
      for (int issued = 0; issued < tile.k_tiles; issued++) {
        wait_empty();
        if (elect_one()) {
          shared.full[state.stage].arrive_expect_tx(sizeof(Stage));
          gemm.load(shared.stages[state.stage], tile, k_tile, shared.full[state.stage]);
        }
        k_tile += direction;
        if (k_tile == tile.k_tiles) {
          k_tile = 0;
        }
        state.advance();
      }
      if (Gemm::kOrder == kAlternating) {
        direction = -direction;
      }
      k_tiles_loaded += tile.k_tiles;
    }
  }
};

template <typename Gemm>
DEVICE void prefetch_tensor_maps(const Gemm& gemm) {
  gemm.a.prefetch();
  gemm.b.prefetch();
  gemm.c.prefetch();
}

// run_gemms runs the GEMMs in order, through one pipeline. It needs kBlockThreads threads, and 1024 +
// sizeof(SharedStorage) bytes of dynamic shared memory.
template <typename... Gemms>
DEVICE void run_gemms(Watchdog watchdog, Gemms... gemms) {
  SharedStorage& shared = shared_storage();
  if (threadIdx.x < kStages) {
    shared.full[threadIdx.x].init(1);
    shared.empty[threadIdx.x].init(kConsumerWarps * kClusterBlocks);
    fence_barrier_init();
  }
  if (threadIdx.x == kWarpSize) {
    (prefetch_tensor_maps(gemms), ...);
  }
  cluster_sync();

  // The shuffle tells the compiler that the value is warp-uniform.
  const int warp = __shfl_sync(kFullWarpMask, threadIdx.x / kWarpSize, 0);
  if (warp >= kConsumerWarps) {
    release_registers<40>();
    if (warp > kConsumerWarps) {
      return;
    }
    Producer producer{shared, watchdog};
    (producer.produce(gemms), ...);
    // A block must not exit before the other block of its cluster has made its last arrival at this block's barriers.
    for (int stage = 0; stage < kStages; stage++) {
      producer.wait_empty();
      producer.state.advance();
    }
  } else {
    acquire_registers<232>();
    Consumer consumer{shared, watchdog, warp};
    (gemms.consume(consumer), ...);
    if (threadIdx.x % kWarpSize == 0) {
      tma_store_wait<0>();
    }
  }
}
