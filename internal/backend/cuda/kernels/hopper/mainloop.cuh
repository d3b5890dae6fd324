// The persistent, warp-specialised main loop of a GEMM on Hopper.
//
// Producer warps fill a pipeline of stages through TMA, and one or two consumer warpgroups each multiply 64 rows
// from it. A stage holds one k-tile: a slice of both operands along K. Blocks of a cluster may share an operand, of
// which each loads a slice and multicasts it. They must then get tiles of the same depth.
//
// The loop knows nothing of the problem's shape. A Gemm type provides that: next(tile) yields its output tiles,
// loader(tile, warp) returns a function that starts a producer warp's copies of one k-tile, and consume(consumer)
// multiplies and stores all tiles.
#pragma once

#include "wgmma.cuh"

// The standard tile. A k-tile is kSwizzleBytes deep: 64 elements of bf16, or 128 of FP8.
constexpr int kTileRows = 128;
constexpr int kTileColumns = 256;
constexpr int kConsumerRows = 64;
constexpr int kConsumers = 2;
constexpr int kWarpgroupWarps = kWarpgroupSize / kWarpSize;
constexpr int kConsumerWarps = kConsumers * kWarpgroupWarps;
constexpr int kBlockThreads = (1 + kConsumers) * kWarpgroupSize;
constexpr int kMaxStages = 16;
constexpr int kPipelineBytes = 192 << 10;

// A PipelineLayout is how a kernel divides the pipeline's memory, and who works on it. Where its fields are constants,
// the compiler folds them into the loop.
struct PipelineLayout {
  int stages;
  // a_rows and b_rows are a stage's rows of each operand, in multiples of 8. A warpgroup always reads 64 rows of A. If
  // the stage has fewer, it gets garbage in rows of the output that are never stored.
  int a_rows, b_rows;
  // consumer_warps is 4 for tiles of 64 rows, and 8 for taller ones.
  int consumer_warps;
  // producer_warps is 1, or 2 where each loads one operand. One warp cannot start a small tile's copies as fast as they
  // are used.
  int producer_warps;
  // sharing_blocks is the size of each group of blocks that share operands, or 1. This block's group starts at the
  // cluster's block first_sharing_block.
  int sharing_blocks, first_sharing_block;
  // unrelated_blocks has a bit for each block of the group that shares neither operand with this one.
  uint32_t unrelated_blocks = 0;
  // second_warpgroup_row is where the second warpgroup's rows start. Under 64, both compute the rows in between.
  int second_warpgroup_row = kConsumerRows;

  // related_blocks counts the blocks that read what this one loads, itself included.
  DEVICE int related_blocks() const { return sharing_blocks - __popc(unrelated_blocks); }

  // descriptor_step moves a Descriptor on by one stage.
  DEVICE int descriptor_step() const { return (a_rows + b_rows) * (kSwizzleBytes >> 4); }
};

// Most kernels run the standard tile, in clusters of two blocks that share an operand.
constexpr int kClusterBlocks = 2;
constexpr uint16_t kClusterMask = (1 << kClusterBlocks) - 1;
constexpr int kStandardStageBytes = (kTileRows + kTileColumns) * kSwizzleBytes;

DEVICE PipelineLayout standard_layout() {
  return {kPipelineBytes / kStandardStageBytes, kTileRows, kTileColumns, kConsumerWarps, 1, kClusterBlocks, 0};
}

using SwizzledRow = uint8_t[kSwizzleBytes];

// A Stage points to the rows of one k-tile's operands.
struct Stage {
  SwizzledRow *a, *b;
};

// Each consumer warp stages its output through two TMA boxes, of 16 rows by 64 columns.
constexpr int kBoxRows = 16;
constexpr int kBoxColumns = kSwizzleBytes / sizeof(bf16);
using Boxes = uint8_t[2][kBoxRows * kSwizzleBytes];

struct alignas(1024) SharedStorage {
  SwizzledRow pipeline[kPipelineBytes / kSwizzleBytes];
  Boxes boxes[kConsumerWarps];
  Barrier full[kMaxStages];
  Barrier empty[kMaxStages];
  // The blocks that split a tile's depth wait for each other at these two. See split_k.cuh.
  Barrier partials_written, partials_read;
  // assigned_k_tiles is BalancingScheduler's input, with an entry per cluster. Each entry is computed by one thread.
  int assigned_k_tiles[kBlockThreads];

  DEVICE Stage stage(const PipelineLayout& layout, int index) {
    SwizzledRow* a = pipeline + index * (layout.a_rows + layout.b_rows);
    return {a, a + layout.a_rows};
  }
};
static_assert(sizeof(SharedStorage) <= 227 << 10);

DEVICE SharedStorage& shared_storage() {
  extern __shared__ __align__(1024) uint8_t dynamic_shared[];
  return *reinterpret_cast<SharedStorage*>(dynamic_shared);
}

// hoisted_shared_storage is shared_storage for use in loops. The whole warp must call it. The shuffle makes the
// compiler keep the address in a register, where it would read a slow special register at each use.
DEVICE SharedStorage& hoisted_shared_storage() {
  const uint32_t address = __shfl_sync(kFullWarpMask, shared_address(&shared_storage()), 0);
  return *static_cast<SharedStorage*>(__cvta_shared_to_generic(address));
}

// A PipelineState is a position in the circular buffer of stages, with the parity of its barriers' phase.
struct PipelineState {
  int stage = 0;
  int parity = 0;

  DEVICE void advance(const PipelineLayout& layout) {
    ++stage;
    if (stage == layout.stages) {
      stage = 0;
      parity ^= 1;
    }
  }
};

// A Release is when a consumer hands a stage back to the producer.
enum Release {
  // kReleaseEarly is as soon as the next stage's first step has begun. It keeps more loads in flight, for wide tiles,
  // of which few stages fit.
  kReleaseEarly,
  // kReleaseLate is after all of the next stage's steps are issued. It lets one warpgroup keep the tensor cores busy.
  kReleaseLate,
};

// kReleaseFor is the Release that suits a thread's accumulators. A tile of 192 columns has 96.
template <typename Sums>
constexpr Release kReleaseFor = sizeof(Sums) > 96 * sizeof(float) ? kReleaseEarly : kReleaseLate;

// A Consumer is one consumer warp's view of the pipeline.
struct Consumer {
  SharedStorage& shared;
  PipelineLayout layout;
  Watchdog watchdog;
  int warp;
  PipelineState state;
  // box_buffer is which of its two output boxes the warp fills next.
  int box_buffer = 0;

  DEVICE int warpgroup() const { return warp / kWarpgroupWarps; }
  DEVICE int first_row() const { return warpgroup() * layout.second_warpgroup_row; }
  DEVICE const void* a(int stage) const { return shared.stage(layout, stage).a[first_row()]; }
  DEVICE const void* b(int stage) const { return shared.stage(layout, stage).b; }
  DEVICE void wait_full() { shared.full[state.stage].wait(state.parity, watchdog); }

  // release marks a stage as empty in every block that writes into it.
  DEVICE void release(int stage) {
    const int lane = threadIdx.x % kWarpSize;
    if (lane < layout.sharing_blocks && (layout.unrelated_blocks >> lane & 1) == 0) {
      shared.empty[stage].arrive_remote(layout.first_sharing_block + lane);
    }
  }

  // multiply accumulates the next k_tiles stages, at least one. It keeps a wgmma in flight, so that the tensor cores
  // never wait for this thread. Between k-tiles it calls side_task(0) to side_task(SideTasks - 1), each with a
  // compile-time constant that can index registers.
  template <typename Mma, int SideTasks, typename Sums, typename SideTask>
  DEVICE void multiply(Sums& acc, int k_tiles, bool accumulate, SideTask side_task) {
    constexpr int kReleaseStep = kReleaseFor<Sums> == kReleaseEarly ? 0 : kStepsPerKTile - 1;
    int previous = 0;
    const Descriptor first_left = Mma::Left::describe(a(0));
    const Descriptor first_right = Mma::Right::describe(b(0));
    const int stage_step = layout.descriptor_step();
    const auto multiply_k_tile = [&](bool first) {
      const Descriptor left = first_left + state.stage * stage_step;
      const Descriptor right = first_right + state.stage * stage_step;
      wait_full();
      wgmma_fence();
#pragma unroll
      for (int step = 0; step < kStepsPerKTile; step++) {
        const Descriptor a_descriptor = left + step * Mma::Left::kStep;
        const Descriptor b_descriptor = right + step * Mma::Right::kStep;
        Mma::step(acc, a_descriptor, b_descriptor, accumulate || !first || step > 0);
        if (step == kReleaseStep) {
          wgmma_commit();
          wgmma_wait<1>();
          if (!first) {
            release(previous);
          }
        }
      }
      if (kReleaseStep < kStepsPerKTile - 1) {
        wgmma_commit();
      }
      previous = state.stage;
      state.advance(layout);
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

// A Producer is one producer warp's view of the pipeline.
struct Producer {
  SharedStorage& shared;
  PipelineLayout layout;
  Watchdog watchdog;
  int warp;
  PipelineState state;
  uint32_t k_tiles_loaded = 0;

  DEVICE void wait_empty() { shared.empty[state.stage].wait(state.parity ^ 1, watchdog); }

  // produce loads every k-tile of every tile that this block computes.
  template <typename Gemm>
  DEVICE void produce(Gemm& gemm) {
    int direction = 1;
    typename Gemm::Tile tile;
    while (gemm.next(tile)) {
      const auto load = gemm.loader(tile, warp);
      int k_tile = 0;
      if (Gemm::kOrder == kAligned) {
        k_tile = k_tiles_loaded % tile.k_tiles;
      } else if (direction < 0) {
        k_tile = tile.k_tiles - 1;
      }
#pragma unroll 1
      for (int issued = 0; issued < tile.k_tiles; issued++) {
        wait_empty();
        if (elect_one()) {
          load(shared.stage(layout, state.stage), k_tile, shared.full[state.stage]);
        }
        k_tile += direction;
        if (k_tile == tile.k_tiles) {
          k_tile = 0;
        }
        state.advance(layout);
      }
      if (Gemm::kOrder == kAlternating) {
        direction = -direction;
      }
      k_tiles_loaded += tile.k_tiles;
    }
  }
};

// init_pipeline is called by the consumer warps. Each takes a share of the barriers, since a warp initialises only one
// at a time.
DEVICE void init_pipeline(SharedStorage& shared, const PipelineLayout& layout, int warp) {
  if (!elect_one()) {
    return;
  }
#pragma unroll
  for (int first = 0; first < kMaxStages; first += kConsumerWarps) {
    shared.full[first + warp].init(layout.producer_warps);
    shared.empty[first + warp].init(layout.consumer_warps * layout.related_blocks());
  }
  fence_barrier_init();
}

// A BlockWarp is a warp of a block whose barriers are ready.
struct BlockWarp {
  SharedStorage& shared;
  int warp;
};

// start_block prepares the barriers and the tensor maps. It reads none of the layout's sizes.
template <typename... Gemms>
DEVICE BlockWarp start_block(const PipelineLayout& layout, const Gemms&... gemms) {
  // The shuffle tells the compiler that the value is warp-uniform.
  const int warp = __shfl_sync(kFullWarpMask, threadIdx.x / kWarpSize, 0);
  SharedStorage& shared = hoisted_shared_storage();
  if (warp < kConsumerWarps) {
    init_pipeline(shared, layout, warp);
  } else if (warp == kConsumerWarps && elect_one()) {
    (gemms.prefetch_tensor_maps(), ...);
  }
  cluster_sync();
  wait_for_previous_kernel();
  return {shared, warp};
}

// run_warp is a producer's or a consumer's whole work, after start_block.
template <typename... Gemms>
DEVICE void run_warp(BlockWarp started, const PipelineLayout& layout, Watchdog watchdog, Gemms&... gemms) {
  SharedStorage& shared = started.shared;
  const int warp = started.warp;
  if (warp >= kConsumerWarps) {
    release_registers<40>();
    if (warp >= kConsumerWarps + layout.producer_warps) {
      return;
    }
    Producer producer{shared, layout, watchdog, layout.producer_warps == 1 ? 0 : warp - kConsumerWarps};
    (producer.produce(gemms), ...);
    if (layout.sharing_blocks == 1) {
      return;
    }
    // A block must not exit before the others of its group have made their last arrivals at this block's barriers.
    for (int stage = 0; stage < layout.stages; stage++) {
      producer.wait_empty();
      producer.state.advance(layout);
    }
  } else {
    acquire_registers<232>();
    if (warp >= layout.consumer_warps) {
      return;
    }
    Consumer consumer{shared, layout, watchdog, warp};
    (gemms.consume(consumer), ...);
    if (threadIdx.x % kWarpSize == 0) {
      tma_store_wait<0>();
    }
  }
}

// run_gemms runs the GEMMs in order, through one pipeline. It needs kBlockThreads threads, and sizeof(SharedStorage)
// bytes of dynamic shared memory.
template <typename... Gemms>
DEVICE void run_gemms(PipelineLayout layout, Watchdog watchdog, Gemms... gemms) {
  run_warp(start_block(layout, gemms...), layout, watchdog, gemms...);
}
